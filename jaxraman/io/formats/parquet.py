"""Parquet tables."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import parquet, types

from jaxraman.errors import ReadError
from jaxraman.io.arrays import array_blocks
from jaxraman.io.axes import is_index
from jaxraman.io.block import MAX_VALUES, Block, check_size
from jaxraman.io.escaping import literal
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import is_number, number
from jaxraman.io.tables.layouts import table_blocks
from jaxraman.io.tables.table import Table

_FEWEST_POINTS = 32


def read(path: Path, options: Options) -> list[Block]:
    with parquet.ParquetFile(path) as file:
        count, schema = file.metadata.num_rows, file.schema_arrow
        check_size(count * file.metadata.num_columns, MAX_VALUES, "values")
        if not count:
            raise ReadError("it has no rows.")
        if any(map(_is_list_of_numbers, schema.types)):
            return array_blocks({name: _array(file.read([name])[name]) for name in schema.names}, options)
        # pandas stores its index last, or only its ends, but the other columns are read against it.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        ranged = [
            each for each in index if isinstance(each, dict) and _says_something(each, count, schema.names)
        ]
        names = sorted(schema.names, key=lambda name: name not in index)
        values = np.full((count, len(ranged) + len(names)), np.nan, order="F")
        for position, each in enumerate(ranged):
            values[:, position] = range(each["start"], each["stop"], each["step"])
        words: dict[int, Sequence[int]] = {}
        kept = {}
        for position, column in enumerate(_columns(file, names), len(ranged)):
            if types.is_floating(column.type) or types.is_integer(column.type):
                values[:, position] = column.to_numpy()
            else:
                words[position] = range(count)
            if not types.is_floating(column.type):
                kept[position] = column

    def text(position: int) -> list[str]:
        cells = kept[position].to_pylist() if position in kept else values[:, position].tolist()
        return ["" if cell is None or cell != cell else literal(str(cell)) for cell in cells]

    head = [str(each["name"] or "") for each in ranged]
    head += ["" if name.startswith("__index_level_") else name for name in names]
    return table_blocks(Table([head], values, words, text, [""] * len(head), range(1, count + 1)), options)


def _is_list_of_numbers(kind: Any) -> bool:
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    return is_list and (types.is_floating(kind.value_type) or types.is_integer(kind.value_type))


def _array(column: Any) -> Any:
    """A column as a vector; or its lists as a matrix, or as one vector if all are the same, as an axis is."""
    cells = column.to_numpy()
    if not _is_list_of_numbers(column.type):
        return (
            np.array(["" if cell is None else cell for cell in cells], object)
            if cells.dtype == object
            else cells
        )
    if len({np.shape(cell) for cell in cells}) > 1:
        raise ReadError("its lists of numbers differ in length; save the spectra on one axis.")
    rows = np.stack(cells)
    return rows[0] if (rows == rows[0]).all() else rows


def _says_something(index: dict[str, Any], count: int, headings: list[str]) -> bool:
    """Whether a RangeIndex is more than the numbers of some rows, which a table with an axis on top has."""
    numbers = np.array([value for value in map(number, headings) if is_number(value)], float)
    has_axis = len(numbers) >= _FEWEST_POINTS and not is_index(numbers)
    is_axis = index["start"] not in (0, 1) and count >= max(_FEWEST_POINTS, len(numbers)) and not has_axis
    return (
        bool(is_axis or index["name"]) and len(range(index["start"], index["stop"], index["step"])) == count
    )


def _columns(file: parquet.ParquetFile, names: list[str]) -> Iterator[Any]:
    """A few at a time, so that memory never holds the table twice."""
    if len(set(names)) < len(names):
        raise ReadError("several of its columns have one name.")
    for some in batched(names, max(len(names) // 8, 1)):
        yield from file.read(some, use_pandas_metadata=False).select(some).columns

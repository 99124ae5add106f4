"""Parquet tables."""

from pathlib import Path

import numpy as np
from pyarrow import parquet, types

from jaxraman.errors import ReadError
from jaxraman.io.block import MAX_VALUES, Block, check_size
from jaxraman.io.escaping import literal
from jaxraman.io.options import Options
from jaxraman.io.tables.layouts import table_blocks
from jaxraman.io.tables.table import Table


def read(path: Path, options: Options) -> list[Block]:
    with parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows * file.metadata.num_columns, MAX_VALUES, "values")
        stored = file.read()
    if not stored.num_rows:
        raise ReadError("it has no rows.")
    # pandas stores its index last, but an index is what the other columns are read against.
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    stored = stored.select(sorted(range(stored.num_columns), key=lambda c: stored.field(c).name not in index))
    values = np.full((stored.num_rows, stored.num_columns), np.nan, order="F")
    words = {}
    for position, column in enumerate(stored.columns):
        if types.is_floating(column.type) or types.is_integer(column.type):
            values[:, position] = column.to_numpy()
        else:
            words[position] = list(range(stored.num_rows))

    def text(position: int) -> list[str]:
        cells = stored.column(position).to_pylist()
        return ["" if cell is None or cell != cell else literal(str(cell)) for cell in cells]

    head = ["" if name.startswith("__index_level_") else name for name in stored.column_names]
    table = Table([head], values, words, text, [""] * len(head), range(1, len(values) + 1))
    return table_blocks(table, options)

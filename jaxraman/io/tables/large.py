"""Large, regular text tables, which Arrow parses from the file without its passing through Python."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from jaxraman._runtime.threads import workers
from jaxraman.io.options import Options
from jaxraman.io.tables.bulk import filled_in
from jaxraman.io.tables.cells import is_number, number, text_of
from jaxraman.io.tables.delimited import delimited_table
from jaxraman.io.tables.table import Table

# From this size on, Arrow's faster parser repays the time it takes to import.
_LARGE_BYTES = 2**22
_OPENING_BYTES = 2**18
_MOST_DESCRIBING_COLUMNS = 32
# Each column of each block has a fixed cost, which small blocks of a wide table do not repay.
_BLOCK_BYTES_A_COLUMN = 2**14


def large_table(path: Path, options: Options) -> Table | None:
    """A table whose rows are all like its opening ones; otherwise None, for the general reader."""
    if path.stat().st_size < _LARGE_BYTES or options.encoding:
        return None
    try:
        with path.open("rb") as file:
            opening = text_of(b"".join(file.readlines(_OPENING_BYTES)))
        start = delimited_table(opening, options)
        is_plain = start.delimiter not in (" ", start.decimal) and "##JCAMP" not in opening.upper()
        return _continued(start, path) if is_plain else None
    except ValueError:
        return None


def _continued(start: Table, path: Path) -> Table:
    # What could be a label is kept as written, since 007 is not 7.
    rows = [start.first, *start.head[-1:]]
    worded = {
        c for cells in rows for c, cell in enumerate(cells) if not is_number(number(cell, start.decimal))
    }
    kept = sorted({*start.words, *np.flatnonzero(np.isnan(start.values).any(0)).tolist()})
    if len(worded) < min(_MOST_DESCRIBING_COLUMNS, start.width / 2):
        kept = sorted({*kept, *worded})
    if len(kept) == start.width:
        raise ValueError("every column has gaps")

    parsed = _parsed(start, path, range(start.width), kept)
    seen = {column: _cells(start.first[column], parsed.column(column)) for column in kept}
    values = np.empty((len(parsed) + 1, start.width), order="F")
    # A column of numbers stands in for each of the others, so that a batch converts in one piece.
    numeric = sorted(set(range(start.width)) - set(kept))
    batches = parsed.select([numeric[0] if c in seen else c for c in range(start.width)]).to_batches()

    def fill(batch: Any, end: int) -> None:
        values[1 + end - len(batch) : 1 + end] = batch.to_tensor(row_major=False).to_numpy()

    with workers(len(batches)) as each:
        list(each(fill, batches, accumulate(map(len, batches))))
    words = filled_in(values, seen, start.between(0, 1), start.decimal)
    if not np.allclose(values[: len(start.values)], start.values, rtol=1e-12, atol=0, equal_nan=True):
        raise ValueError("Arrow counts the lines differently")

    def text(column: int) -> list[str]:
        if column in seen:
            return seen[column]
        return _cells(start.first[column], _parsed(start, path, [column], [column]).column(0))

    lines = range(start.lines[0], start.lines[0] + len(values))
    return replace(start, values=values, words=words, text=text, lines=lines)


def _parsed(start: Table, path: Path, columns: Iterable[int], worded: Collection[int]) -> Any:
    """Some columns of the rows below the body's first; raises ValueError if any row is irregular."""
    import pyarrow
    from pyarrow import csv

    text = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    block = min(max(start.width * _BLOCK_BYTES_A_COLUMN, 2**21), 2**26)
    types = {str(c): text if c in worded else pyarrow.float64() for c in columns}
    names = list(map(str, range(start.width)))
    with pyarrow.memory_map(str(path)) as file:
        return csv.read_csv(
            file,
            csv.ReadOptions(block_size=block, skip_rows=start.lines[0], column_names=names),
            csv.ParseOptions(delimiter=start.delimiter),
            csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[], decimal_point=start.decimal
            ),
        )


def _cells(first: str, column: Any) -> list[str]:
    """A column as text, in which equal cells are one object: a long table repeats a few very often."""
    cells = [first]
    for chunk in column.chunks:
        cells += np.array(chunk.dictionary.to_pylist(), object)[chunk.indices.to_numpy()].tolist()
    return cells

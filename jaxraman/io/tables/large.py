"""Large, regular text tables, parsed a chunk at a time so that memory holds little but the numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.threads import cores, workers
from jaxraman.io.options import Options
from jaxraman.io.tables.bulk import Parsed, by_numpy, filled_in
from jaxraman.io.tables.cells import is_number, number, text_of
from jaxraman.io.tables.delimited import delimited_table
from jaxraman.io.tables.headings import role
from jaxraman.io.tables.table import Table

# From these sizes on, Arrow's faster parser, and then threads, repay the time they take to import.
_LARGE_BYTES = 2**22
_THREADED_BYTES = 2**25
_OPENING_BYTES = 2**18
_MOST_DESCRIBING_COLUMNS = 32
# Each column of each chunk can have a fixed cost, which small chunks of a wide table do not repay.
_CHUNK_BYTES_A_COLUMN = 2**12
_LEAST_CHUNK_BYTES = 2**20
_CHUNKS_A_THREAD = 8
_WIDE = 256
_GAPS = ["", "NA", "N/A", "#N/A", "n/a"]


def large_table(path: Path, options: Options) -> Table | None:
    """A table whose rows are all like its opening ones; otherwise None, for the general reader."""
    if path.stat().st_size < _LARGE_BYTES or options.encoding:
        return None
    try:
        with path.open("rb") as file:
            lines = file.readlines(_OPENING_BYTES)
            lines += [file.readline() for _ in range(8 - len(lines))]
        opening = text_of(b"".join(lines))
        start = delimited_table(opening, options)
        if start.delimiter == start.decimal or "##JCAMP" in opening.upper() or b"\0" in lines[0]:
            return None
        likely_rows = path.stat().st_size * len(lines) // sum(map(len, lines))
        return _continued(start, path, sum(map(len, lines[: start.lines[1] - 1])), likely_rows)
    except (ValueError, IndexError):
        return None


def _continued(start: Table, path: Path, offset: int, likely_rows: int) -> Table:
    """The whole table, given its opening rows and the `offset` of its body's second line."""
    # What could be a label is kept as written, since 007 is not 7.
    rows = [start.first, *start.head[-1:]]
    worded = {c for row in rows for c, cell in enumerate(row) if not is_number(number(cell, start.decimal))}
    is_few = len(worded) < min(_MOST_DESCRIBING_COLUMNS, start.width / 2)
    kept = sorted({*start.words, *(c for c in worded if is_few or role(start.heading(c)))})
    if len(kept) == start.width:
        raise ValueError("every column has text")

    # Room that is never written to costs no memory. A long table is used by column, a wide one by row.
    order: Any = "F" if start.width < _MOST_DESCRIBING_COLUMNS else "C"
    values = np.empty((likely_rows + likely_rows // 4 + 2, start.width), order=order)
    seen = {column: [start.first[column]] for column in kept}
    places, end = [np.array(start.lines[:1])], 1
    for (numbers, cells), lines in _parsed(start, path, offset, kept):
        if end + len(numbers) > len(values):
            values, full = np.empty((2 * (end + len(numbers)), start.width), order=order), values[:end]
            values[:end] = full
            del full
        values[end : end + len(numbers)] = numbers
        end += len(numbers)
        places.append(lines)
        for column in kept:
            seen[column] += cells[column]
    values = values[:end]
    words = filled_in(values, seen, start.between(0, 1), start.decimal)
    if not np.allclose(values[: len(start.values)], start.values, rtol=1e-12, atol=0, equal_nan=True):
        raise ValueError("the parsers count the lines differently")

    def text(column: int) -> list[str]:
        if column in seen:
            return seen[column]
        again = _parsed(start, path, offset, sorted({*kept, column}))
        return [start.first[column], *chain.from_iterable(cells[column] for (_, cells), _ in again)]

    return replace(start, values=values, words=words, text=text, lines=np.concatenate(places))


def _spans(path: Path, offset: int, size: int) -> list[tuple[int, int]]:
    """Where each chunk starts and stops: after about `size` bytes, at the end of a line."""
    ends, whole = [offset], path.stat().st_size
    with path.open("rb") as file:
        while ends[-1] < whole:
            file.seek(min(ends[-1] + size, whole))
            file.readline()
            ends.append(file.tell())
    return list(pairwise(ends))


def _parsed(start: Table, path: Path, offset: int, kept: list[int]) -> Iterator[tuple[Parsed, NDArray[Any]]]:
    """Each chunk, and the line of each of its rows; raises ValueError if any row is irregular."""
    share = path.stat().st_size // _CHUNKS_A_THREAD
    size = max(min(start.width * _CHUNK_BYTES_A_COLUMN, share // 2), _LEAST_CHUNK_BYTES)
    threads = max(min(cores(), share // size), 1) if path.stat().st_size > _THREADED_BYTES else 1
    line = start.lines[1]
    with workers(threads) as each:
        # Each thread reads its own chunks. Storing one is quicker than parsing it, so none pile up.
        for parsed, rows, count in each(
            partial(_parsed_chunk, start, kept, path), _spans(path, offset, size)
        ):
            if parsed is not None:
                yield parsed, line + np.asarray(rows, np.int32)
            line += count


def _parsed_chunk(
    start: Table, kept: list[int], path: Path, span: tuple[int, int]
) -> tuple[Parsed | None, Any, int]:
    """Its numbers and text, which of its lines are rows, and how many lines it has."""
    with path.open("rb") as file:
        file.seek(span[0])
        chunk = file.read(span[1] - span[0])
    count = int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))) + (not chunk.endswith(b"\n"))
    try:
        parsed = _by_arrow(start, kept, chunk)
        if len(parsed[0]) == count and not _has_an_empty_row(parsed[0], kept):
            return parsed, np.arange(count), count
    except ValueError:
        pass
    lines = chunk.split(b"\n")
    rows = [row for row, line in enumerate(lines) if line.strip(b' \t\r,;|"')]
    if not rows:
        return None, rows, count
    chunk = b"\n".join(lines[row] for row in rows)
    try:
        parsed = _by_arrow(start, kept, chunk)
    except ValueError:  # Such as columns lined up with spaces.
        if start.decimal != ".":
            raise
        parsed = by_numpy(chunk.decode().split("\n"), start.delimiter, kept)
    if parsed[0].shape != (len(rows), start.width):
        raise ValueError("the rows differ from the opening ones")
    return parsed, rows, count


def _has_an_empty_row(values: NDArray[Any], kept: Sequence[int]) -> bool:
    first = next(column for column in range(values.shape[1]) if column not in kept)
    return bool(np.isnan(values[np.isnan(values[:, first])]).all(1).any())


def _by_arrow(start: Table, kept: list[int], chunk: bytes) -> Parsed:
    import pyarrow
    from pyarrow import csv

    is_text_first = max(kept, default=0) < min(_MOST_DESCRIBING_COLUMNS, start.width - 1)
    if start.width >= _WIDE and is_text_first and start.delimiter.isascii() and b'"' not in chunk:
        return _as_one_column(start, kept, chunk)
    text, real = pyarrow.dictionary(pyarrow.int32(), pyarrow.string()), pyarrow.float64()
    types = dict.fromkeys(map(str, range(start.width)), real) | dict.fromkeys(map(str, kept), text)
    table = csv.read_csv(
        pyarrow.py_buffer(chunk),
        csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1, column_names=list(types)),
        csv.ParseOptions(delimiter=start.delimiter),
        csv.ConvertOptions(column_types=types, null_values=_GAPS, decimal_point=start.decimal),
    )
    if not len(table):
        raise ValueError("it has only empty lines")
    (batch,) = table.combine_chunks().to_batches()
    # Equal cells are one object, since a long table repeats a few very often. `to_numpy` would load pandas.
    columns = {column: batch.column(column) for column in kept}
    cells = {
        c: np.array(a.dictionary.to_pylist(), object)[np.from_dlpack(a.indices).astype(int)].tolist()
        for c, a in columns.items()
    }
    # A column of numbers stands in for each of the others, so that the batch converts in one piece.
    numeric = next(column for column in range(start.width) if column not in cells)
    numbers = batch.select([numeric if column in cells else column for column in range(start.width)])
    return numbers.to_tensor(null_to_nan=True, row_major=False).to_numpy(), cells


def _as_one_column(start: Table, kept: list[int], chunk: bytes) -> Parsed:
    """A wide table with a line for each cell, which spares the fixed cost of each column."""
    import pyarrow
    from pyarrow import csv

    mark, chunk = start.delimiter.encode(), chunk if chunk.endswith(b"\n") else chunk + b"\n"
    given = np.frombuffer(chunk, np.uint8)
    is_mark = given == ord(mark)
    lined = is_mark.view(np.uint8) * np.uint8(ord(mark) ^ ord("\n"))
    lined ^= given
    cells: dict[int, list[str]] = {column: [] for column in kept}
    at = rows = 0
    while at < len(chunk):
        end = chunk.index(b"\n", at) + 1
        if np.count_nonzero(is_mark[at:end]) != start.width - 1:
            raise ValueError("the rows differ in length")
        for column in range(max(kept, default=-1) + 1):
            stop = chunk.index(mark, at)
            if column in cells:  # taken as text, and then parsed as 0
                cells[column].append(chunk[at:stop].decode())
                lined[at:stop] = ord("0")
            at = stop + 1
        at, rows = end, rows + 1
    table = csv.read_csv(
        pyarrow.py_buffer(lined),
        csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1, column_names=["cell"]),
        csv.ParseOptions(delimiter=start.delimiter, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types={"cell": pyarrow.float64()}, null_values=_GAPS, decimal_point=start.decimal
        ),
    )
    (batch,) = table.combine_chunks().to_batches()
    return batch.to_tensor(null_to_nan=True).to_numpy().reshape(rows, start.width), cells

"""A regular body of delimited text, by the compiled parsers of NumPy and pandas."""

import io
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from jaxraman.io.tables.cells import number, split
from jaxraman.io.tables.table import Table, numeric_columns, parsed_body

_POINT_GROUPS = re.compile(r"\.\d{3}")
# From this size on, pandas's faster parser repays the time it takes to import.
_LARGE_CHARACTERS = 2**24
_CHUNK_CHARACTERS = 2**24
Parsed = tuple[NDArray[np.float64], dict[int, list[str]]]


def loaded_body(
    body: list[str], lines: Sequence[int], model: list[str], delimiter: str, decimal: str
) -> Table:
    """The table of `body`; raises ValueError for anything irregular, which `parsed_body` then handles."""
    if decimal == "," and (delimiter == "," or any(map(_POINT_GROUPS.search, body))):
        raise ValueError("commas cannot simply be replaced with points")
    head = parsed_body([split(body[0], delimiter)], lines[:1], model, decimal)
    width = len(model)
    other = sorted(set(range(width)) - set(numeric_columns(model, decimal)))
    # The first row may be a header with gaps, so it is read apart and the last row stands in for it.
    plain = [body[-1], *body[1:]]
    plain = plain if decimal == "." else [line.replace(",", ".") for line in plain]
    parser = _by_pandas if len(body) * len(body[-1]) >= _LARGE_CHARACTERS else _by_numpy
    values, seen = parser(plain, delimiter, width, other)
    if values.shape != (len(body), width):
        raise ValueError("the rows differ from the model row")
    words = {column: [0] for column in head.words}
    for column, cells in seen.items():
        if any(cell.startswith(' "') for cell in set(cells)):
            raise ValueError("the parsers do not see a quote that follows a space")
        parsed = list(map(cache(number), cells))
        values[:, column] = parsed
        if rows := [row for row, value in enumerate(parsed) if value is None and row]:
            words[column] = words.get(column, []) + rows
    values[0] = head.values[0]

    def cell(line: str, column: int) -> str:
        if delimiter == " " or '"' in line:
            return split(line, delimiter)[column]
        if 2 * column < width:
            return line.split(delimiter, column + 1)[column]
        return line.rsplit(delimiter, width - column)[1]

    def text(column: int) -> list[str]:
        if column in seen and decimal == ".":
            return [head.first[column], *seen[column][1:]]
        return [head.first[column], *(cell(line, column) for line in body[1:])]

    return replace(head, values=values, words=words, text=text, lines=lines)


def _by_numpy(lines: list[str], delimiter: str, width: int, other: list[int]) -> Parsed:
    seen: dict[int, list[str]] = {column: [] for column in other}

    def keeper(cells: list[str]) -> Callable[[str], float]:
        def keep(cell: str) -> float:
            cells.append(cell)
            return 0.0

        return keep

    converters = {column: keeper(cells) for column, cells in seen.items()}
    mark = None if delimiter == " " else delimiter
    return np.loadtxt(
        lines, delimiter=mark, comments=None, quotechar='"', converters=converters, ndmin=2
    ), seen


def _by_pandas(lines: list[str], delimiter: str, width: int, other: list[int]) -> Parsed:
    import pandas as pd

    values = np.empty((len(lines), width))
    step = max(_CHUNK_CHARACTERS // len(lines[0]), 1)

    def parse(start: int) -> list[list[str]]:
        frame = pd.read_csv(
            io.BytesIO("\n".join(lines[start : start + step]).encode()),
            sep=r"\s+" if delimiter == " " else delimiter,
            header=None,
            dtype=dict.fromkeys(other, object),
            na_filter=False,
            low_memory=False,
        )
        if frame.shape != values[start : start + step].shape:
            raise ValueError("the rows differ from the model row")
        texts = [frame[column].tolist() for column in other]
        frame[other] = 0.0
        if any(dtype.kind not in "fiu" for dtype in frame.dtypes):
            raise ValueError("there is text among the numbers")
        values[start : start + step] = frame.to_numpy(float)
        return texts

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:  # The parser releases the GIL.
        chunks = list(pool.map(parse, range(0, len(lines), step)))
    return values, {column: [cell for each in chunks for cell in each[i]] for i, column in enumerate(other)}

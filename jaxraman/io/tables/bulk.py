"""A regular body of delimited text, by the compiled parser of NumPy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.io.tables.cells import number, split
from jaxraman.io.tables.table import Table, numeric_columns, parsed_body

_POINT_GROUPS = re.compile(r"\.\d{3}")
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
    values, seen = by_numpy(plain, delimiter, other)
    if values.shape != (len(body), width):
        raise ValueError("the rows differ from the model row")
    words = filled_in(values, seen, head)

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


def filled_in(
    values: NDArray[np.float64], seen: dict[int, list[str]], first: Table, decimal: str = "."
) -> dict[int, Sequence[int]]:
    """Complete `values` from the columns kept as text and the `first` row; return where the words are."""
    words: dict[int, Sequence[int]] = {column: [0] for column in first.words}
    for column, cells in seen.items():
        numbers = {cell: number(cell, decimal) for cell in set(cells)}
        if any(cell.startswith(' "') for cell in numbers):
            raise ValueError("the parsers do not see a quote that follows a space")
        if column in words and set(numbers.values()) == {None}:
            values[:, column], words[column] = np.nan, range(len(cells))
            continue
        parsed = list(map(numbers.__getitem__, cells))
        values[:, column] = parsed
        if rows := [row for row, value in enumerate(parsed) if value is None and row]:
            words[column] = [*words.get(column, []), *rows]
    values[0] = first.values[0]
    return words


def by_numpy(lines: list[str], delimiter: str, other: list[int]) -> Parsed:
    seen: dict[int, list[str]] = {column: [] for column in other}

    def keeper(cells: list[str]) -> Callable[[str], float]:
        def keep(cell: str) -> float:
            cells.append(cell)
            return 0.0

        return keep

    converters: Any = {column: keeper(cells) for column, cells in seen.items()}
    mark = None if delimiter == " " else delimiter
    return np.loadtxt(
        lines, delimiter=mark, comments=None, quotechar='"', converters=converters, ndmin=2
    ), seen

"""A table cut out of its surroundings: header rows, then a body of numbers and text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.tables.cells import is_number, number
from jaxraman.io.tables.headings import axis_rank, role


@dataclass(frozen=True)
class Table:
    """A table whose rows all have the same number of cells.

    Attributes:
        head: the rows above the body.
        values: the body as numbers, NaN where a cell is missing or is text.
        words: for each column that holds text, the rows that do.
        text: gives a column of the body as written.
        first: the body's first row as written, since numbers can head columns too.
        lines: where each row of the body stands in the file, counting from 1.
        notes: everything above the body, where instruments put their settings.
    """

    head: list[list[str]]
    values: NDArray[np.float64]
    words: dict[int, list[int]]
    text: Callable[[int], list[str]]
    first: list[str]
    lines: Sequence[int]
    decimal: str = "."
    notes: str = ""

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def heading(self, column: int) -> str:
        """The lowest header cell above `column` that is not blank."""
        return next((row[column] for row in reversed(self.head) if row[column].strip()), "")

    def is_text(self, column: int) -> bool:
        return 2 * len(self.words.get(column, ())) >= len(self.values)

    def is_blank(self, column: int) -> bool:
        values = self.values[:, column]
        return bool(np.isnan(values[0])) and column not in self.words and bool(np.isnan(values).all())

    def with_first_row_as_head(self) -> Self:
        later = {column: [row - 1 for row in rows if row] for column, rows in self.words.items()}
        return replace(
            self,
            head=[*self.head, self.first],
            values=self.values[1:],
            words={column: rows for column, rows in later.items() if rows},
            text=lambda column: self.text(column)[1:],
            lines=self.lines[1:],
        )

    def check_numeric(self, columns: Sequence[int]) -> None:
        """Refuse text among the numbers of `columns`."""
        for column in sorted(self.words.keys() & set(columns)):
            row = self.words[column][0]
            cell = self.text(column)[row].strip()[:40]
            raise ReadError(f"line {self.lines[row]}, column {column + 1} has {cell!r} in place of a number.")


def numeric_columns(cells: list[str], decimal: str) -> list[int]:
    """The columns in which a row has numbers."""
    return [column for column, cell in enumerate(cells) if is_number(number(cell, decimal))]


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def body_span(row: Callable[[int], list[str]], count: int, model: list[str], decimal: str) -> range:
    """The rows from the first to the last that look like `model`, a row known to hold data."""
    numeric, least = numeric_columns(model, decimal), filled(model) // 2

    def is_data(cells: list[str]) -> bool:
        if len(cells) <= numeric[-1] or filled(cells) <= least:
            return False
        values = [number(cells[column], decimal) for column in numeric]
        return None not in values and any(map(is_number, values))

    def starts_as_data(cells: list[str]) -> bool:
        """A damaged last row must be reported, not passed over as a footer."""
        if len(cells) > numeric[0] and is_number(number(cells[numeric[0]], decimal)):
            return True
        return numeric[0] > 0 and len(numeric_columns(cells, decimal)) > len(numeric) // 2

    start = next(index for index in range(count) if is_data(row(index)))
    last = next(i for i in reversed(range(count)) if is_data(row(i)) or starts_as_data(row(i)))
    return range(start, last + 1)


def header_rows(above: list[list[str]], model: list[str], decimal: str) -> list[list[str]]:
    """Those of the rows `above` the body that head its columns, lined up with them."""
    width, used = len(model), numeric_columns(model, decimal)[-1] + 1
    head: list[list[str]] = []
    for cells in reversed(above):
        if len(cells) > width and filled(cells) == filled(model) and filled(cells[width:]):
            cells = [cell for cell in cells if cell.strip()]  # Renishaw doubles the tabs between headings.
        named = bool(cells) and (axis_rank(cells[0]) is not None or role(cells[0]) is not None)
        is_setting = used == 2 and len(cells) > 1 and is_number(number(cells[1], decimal))
        is_sparse = 2 * filled(cells) <= filled(model) and not (named and len(cells) >= used)
        if is_setting or filled(cells[width:]) or (used == 2 and len(head) == 2):
            break
        if is_sparse:
            continue
        if len(cells) < used and not named:  # R, and space-separated files, leave out the corner cell.
            cells = [""] * (used - len(cells)) + cells
        head.insert(0, (cells + [""] * width)[:width])
    return head


def parsed_body(rows: list[list[str]], lines: Sequence[int], model: list[str], decimal: str) -> Table:
    """A table of `rows`, read cell by cell: the slow way, which copes with gaps and finds the faults."""
    width, used = len(model), numeric_columns(model, decimal)[-1] + 1
    for cells, line in zip(rows, lines, strict=True):
        if len(cells) < used or filled(cells[width:]):
            raise ReadError(f"line {line} has {len(cells)} cells, where other lines have {width}.")
    rows = [(cells + [""] * (width - len(cells)))[:width] for cells in rows]
    values = np.empty((len(rows), width))
    words: dict[int, list[int]] = {}
    for index, cells in enumerate(rows):
        parsed: list[Any] = [number(cell, decimal) for cell in cells]
        values[index] = parsed
        if None in parsed:
            for column in (column for column, value in enumerate(parsed) if value is None):
                words.setdefault(column, []).append(index)
    return Table([], values, words, lambda column: [cells[column] for cells in rows], rows[0], lines, decimal)


def samples(count: int) -> list[int]:
    """A few rows from which to learn a table's shape, spread so that some miss its header and footer."""
    return sorted({*(count * part // 6 for part in range(1, 6)), *range(max(count - 2, 0), count)})


def model_row(rows: list[list[str]], decimal: str) -> list[str] | None:
    """Of some sampled rows, one that is typical of the data; None if none has numbers."""
    counts = [len(numeric_columns(cells, decimal)) for cells in rows]
    shapes = [(len(cells), count) for cells, count in zip(rows, counts, strict=True)]
    if not any(counts):
        return None
    # The commonest shape among the fuller rows, and its last instance, since a header can be numbers too.
    best = max(range(len(rows)), key=lambda i: (2 * counts[i] > max(counts), shapes.count(shapes[i]), i))
    return rows[best]

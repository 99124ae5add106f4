"""A table cut out of its surroundings: header rows, then a body of numbers and text."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.tables.cells import is_number, number
from jaxraman.io.tables.headings import axis_rank, role

_FEWEST_POINTS = 32
_MOST_DESCRIBING = 8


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
        above: the row just above the body, whether or not it heads it.
        notes: everything above the body, where instruments put their settings.
        roles: what the file itself says that some columns hold.
    """

    head: list[list[str]]
    values: NDArray[np.float64]
    words: Mapping[int, Sequence[int]]
    text: Callable[[int], list[str]]
    first: list[str]
    lines: Sequence[int] | NDArray[Any]
    decimal: str = "."
    delimiter: str = ","
    above: Sequence[str] = ()
    notes: str = ""
    roles: Mapping[int, str] = field(default_factory=dict)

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

    @cached_property
    def data_columns(self) -> list[int]:
        return [c for c in range(self.width) if not self.is_text(c) and not self.is_blank(c)]

    @cached_property
    def named_axes(self) -> dict[int, int]:
        """The rank of each numeric column whose heading names an axis."""
        ranks = {
            c: rank
            for row in self.head
            for c, cell in enumerate(row)
            if (rank := axis_rank(cell)) is not None
        }
        return {c: rank for c, rank in sorted(ranks.items()) if not self.is_text(c) and not self.is_blank(c)}

    def of_columns(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """The values of some ascending columns, which are not copied if they stand together."""
        is_run = columns[-1] - columns[0] == len(columns) - 1
        return self.values[:, columns[0] : columns[-1] + 1] if is_run else self.values[:, list(columns)]

    def with_first_row_as_head(self) -> Self:
        return replace(self.between(1, len(self.values)), head=[*self.head, self.first], above=())

    def between(self, start: int, stop: int) -> Self:
        """This table with only some rows of its body."""
        kept = {c: [row - start for row in rows if start <= row < stop] for c, rows in self.words.items()}
        return replace(
            self,
            values=self.values[start:stop],
            words={column: rows for column, rows in kept.items() if rows},
            text=lambda column: self.text(column)[start:stop],
            lines=self.lines[start:stop],
        )

    def check_numeric(self, columns: Sequence[int]) -> None:
        """Refuse text among the numbers of `columns`."""
        for column in sorted(self.words.keys() & set(columns)):
            row = self.words[column][0]
            cell = self.text(column)[row].strip()[:40]
            raise ReadError(f"line {self.lines[row]}, column {column + 1} has {cell!r} in place of a number.")


def numeric_columns(cells: list[str], decimal: str) -> list[int]:
    """The columns in which a row has numbers."""
    if decimal == "." and "_" not in "".join(cells):
        with suppress(ValueError):  # Most rows of a wide table hold nothing else.
            return [column for column, value in enumerate(map(float, cells)) if value == value]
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

    def is_nearly_data(cells: list[str]) -> bool:
        """True where only a label among numbered ones, or a typing error, keeps it from being data."""
        return len(set(numeric_columns(cells, decimal)) & set(numeric)) > max(len(numeric) / 2 - 1, 1)

    def is_header(cells: list[str]) -> bool:
        """Text that `write` has escaped with an apostrophe is a name, whatever word it holds."""
        headings = [cells[c] for c in numeric if c < len(cells) and not cells[c].startswith("'")]
        return any(role(cell) or axis_rank(cell) is not None for cell in headings)

    def is_axis_name(cells: list[str]) -> bool:
        """A column of units has one in every row, which says nothing."""
        pairs = zip(cells[:_MOST_DESCRIBING], model, strict=False)
        return any(axis_rank(cell) is not None and cell != usual for cell, usual in pairs)

    def is_above_an_axis(index: int) -> bool:
        """Whether the first column runs one way from here on, as no list of labels or of names does."""
        values = [number(row(i)[0], decimal) for i in range(index, min(index + _FEWEST_POINTS, count))]
        steps = np.diff(np.array(values, float))
        return len(values) == _FEWEST_POINTS and bool((steps > 0).all() or (steps < 0).all())

    def ends_data(cells: list[str]) -> bool:
        """A damaged last row must be reported, not passed over as a footer."""
        starts_well = len(cells) > numeric[0] and is_number(number(cells[numeric[0]], decimal))
        return starts_well or is_data(cells) or (len(cells) >= len(model) and is_nearly_data(cells))

    sure = start = next(index for index in range(count) if is_data(row(index)))
    while (
        start
        and len(above := row(start - 1)) == len(model)
        and is_nearly_data(above)
        and (
            not is_header(above) or (start > 1 and is_nearly_data(row(start - 2)) and not is_axis_name(above))
        )
    ):
        start -= 1
    above = row(start - 1) if start else []
    is_headed = is_nearly_data(above) or (is_header(above) and len(numeric_columns(above, decimal)) > 1)
    if start < sure and numeric[0] == 0 and count > len(model) and is_above_an_axis(sure):
        start = sure  # Rows of sample numbers or amounts, each with its word in the corner.
    elif start < sure and not is_headed and numeric[0] == 0 and row(start)[0] != row(start + 1)[0]:
        start += number(row(start)[0], decimal) is None  # A word in the corner makes it a header of numbers.
    return range(start, next(index for index in reversed(range(count)) if ends_data(row(index))) + 1)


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
    spread = {*(count * part // 6 for part in range(1, 6)), *range(max(count - 2, 0), count)}
    return sorted(spread) if count else []


def model_row(rows: list[list[str]], decimal: str) -> list[str] | None:
    """Of some sampled rows, one that is typical of the data; None if none has numbers."""
    counts = [len(numeric_columns(cells, decimal)) for cells in rows]
    shapes = [(len(cells), count) for cells, count in zip(rows, counts, strict=True)]
    if not any(counts):
        return None
    # The commonest shape among the fuller rows, and its last instance, since a header can be numbers too.
    best = max(range(len(rows)), key=lambda i: (2 * counts[i] > max(counts), shapes.count(shapes[i]), i))
    return rows[best]

"""Tables with a spectrum in each row."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import is_axis, is_index, unit_in
from jaxraman.io.block import Block
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import is_number, number, spoilt
from jaxraman.io.tables.fields import Field, described, is_chosen
from jaxraman.io.tables.headings import axis_rank, role
from jaxraman.io.tables.table import Table

_WORDED_NUMBER = re.compile(r"([^\d+-]{0,20}?)(-?\d+(?:[.,]\d+)?)(\D{0,10}(?:1\)?|1/cm\)?)?)")


@dataclass(frozen=True)
class AxisRow:
    """A row of axis values that heads `columns`; `table` has it among its header rows."""

    table: Table
    columns: range
    axis: NDArray[np.float64]
    wording: str
    cells: list[str]
    in_body: bool


def find_axis_row(table: Table) -> AxisRow | None:
    """The header row, or first row, that holds an axis, also as "400 cm-1" or "X400"."""
    for cells, in_body in [*((row, False) for row in reversed(table.head)), (table.first, True)]:
        parts = [_axis_cell(cell, table.decimal, in_body) for cell in cells]
        wordings = [wording for wording, _ in parts]
        runs = [list(run) for key, run in groupby(range(len(cells)), wordings.__getitem__) if key is not None]
        run = max(runs, key=len, default=[])
        axis = np.array([parts[column][1] for column in run])
        wording = str(parts[run[0]][0]) if run else ""
        if len(run) < 2 or not is_axis(axis) or (wording and is_index(axis) and len(run) < 8):
            continue
        headed = table.with_first_row_as_head() if in_body else table
        return AxisRow(headed, range(run[0], run[-1] + 1), axis, wording, cells, in_body)
    return None


def _axis_cell(cell: str, decimal: str, in_body: bool) -> tuple[str | None, Any]:
    """The words around a cell's number, and the number."""
    value = number(cell, decimal)
    if is_number(value):
        return "", value
    match = None if in_body else _WORDED_NUMBER.fullmatch(cell.strip())
    if match is None or role(cell):
        return None, None
    return f"{match[1]} {match[3]}", float(match[2].replace(",", "."))


def _check_no_spectrum_below(table: Table, axis_row: list[str], columns: list[int]) -> None:
    """One bad cell makes the first spectrum look like a header row."""
    for cells in table.head[table.head.index(axis_row) + 1 :]:
        bad = [cells[column] for column in columns if number(cells[column], table.decimal) is None]
        if 2 * len(bad) < len(columns):
            fault = repr(bad[0].strip()[:40]) if bad else "a gap"
            raise ReadError(f"its first spectrum has {fault} in place of a number.")


def _check_axis_is_whole(found: AxisRow) -> None:
    """One bad cell in the axis row would otherwise cut the spectra short."""
    table, cells, columns = found.table, found.cells, found.columns
    for column in sorted(set(range(table.width)) - set(columns)):
        cell = cells[column].strip()
        if table.is_text(column) or table.is_blank(column) or role(cell):
            continue
        is_cut_off = _axis_cell(cell, table.decimal, in_body=False)[0] == found.wording
        edge = {columns.start - 1: found.axis, columns.stop: found.axis[::-1]}.get(column)
        is_spoilt = edge is not None and (cell or any(map(str.strip, cells[:column]))) and spoilt(cell, edge)
        if is_cut_off or is_spoilt:
            raise ReadError(f"its row of axis values is broken by text or a gap near column {column + 1}.")


def read_rows(table: Table, found: AxisRow | None, options: Options) -> list[Block]:
    """The spectra under an axis row or, without one, in every numeric column that has no other part."""
    if found:
        table, columns = found.table, list(found.columns)
        _check_no_spectrum_below(table, found.cells, columns)
        _check_axis_is_whole(found)
    else:
        columns = [
            column
            for column in range(table.width)
            if not (table.is_text(column) or table.is_blank(column) or role(table.heading(column)))
            and not is_chosen(table.heading(column), column + 1, options)
        ]
    if not columns or not len(table.values):
        raise ReadError("it has no rows of intensities.")
    table.check_numeric(columns)
    others = sorted(set(range(table.width)) - set(columns))
    fields = [Field(table.heading(c), c + 1, table.text(c), table.decimal) for c in others]
    known = described(fields, options)
    if not found:
        return [Block(table.values[:, columns], None, **known)]
    corner = table.heading(0) if axis_rank(table.heading(0)) is not None else ""
    known.setdefault("unit", unit_in(f"{found.wording} {corner}"))
    intensity = table.values[:, found.columns.start : found.columns.stop]
    return [Block(intensity, found.axis, **known)]

"""Tables with a spectrum in each row."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import Block
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import is_number, number, spoilt
from jaxraman.io.tables.fields import Field, described, is_called, is_chosen
from jaxraman.io.tables.headings import axis_rank, role
from jaxraman.io.tables.orange import unmarked
from jaxraman.io.tables.readings import results, true_axis, without_summaries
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


def axis_cell(cell: str, decimal: str, in_body: bool) -> tuple[str | None, Any]:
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
        if 2 * len(bad) < len(columns) and (bad or not any(axis_rank(cell) is not None for cell in cells)):
            fault = repr(bad[0].strip()[:40]) if bad else "a gap"
            raise ReadError(f"its first spectrum has {fault} in place of a number.")


def _check_axis_is_whole(found: AxisRow, options: Options) -> None:
    """One bad cell in the axis row would otherwise cut the spectra short."""
    table, cells, columns = found.table, found.cells, found.columns
    for column in sorted(set(range(table.width)) - set(columns)):
        cell = cells[column].strip()
        if (
            table.is_text(column)
            or table.is_blank(column)
            or role(cell)
            or is_chosen(cell, column + 1, options)
        ):
            continue
        is_cut_off = axis_cell(cell, table.decimal, in_body=False)[0] == found.wording
        edge = {columns.start - 1: found.axis, columns.stop: found.axis[::-1]}.get(column)
        is_spoilt = edge is not None and (cell or any(map(str.strip, cells[:column]))) and spoilt(cell, edge)
        if is_cut_off or is_spoilt:
            raise ReadError(f"its row of axis values is broken by text or a gap near column {column + 1}.")


def read_rows(table: Table, found: AxisRow | None, options: Options) -> list[Block]:
    """The spectra under an axis row or, without one, in every numeric column that has no other part."""
    if found:
        table, columns = found.table, list(found.columns)
        _check_no_spectrum_below(table, found.cells, columns)
        _check_axis_is_whole(found, options)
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
    fields = [
        Field(unmarked(table.heading(c)), c + 1, table.text(c), table.decimal, role=table.roles.get(c))
        for c in others
    ]
    intensity = table.of_columns(columns)
    if not found:
        return [Block(intensity, None, **described(fields, options))]
    side = next((field for field in fields if not field.is_numeric), None)
    corner = found.cells[side.position - 1 if side else 0]
    names = [corner, *(side.cells if side else [""] * len(intensity))]

    def line(index: int) -> NDArray[Any]:
        return intensity[index - 1] if index else found.axis

    best, count = true_axis(names, line)
    rows = list(range(count - 1, len(intensity)))
    if options.dataset is not None and side:
        rows = [row for row in rows if is_called(options.dataset, side.cells[row], -1)] or rows
    elif side:
        named = names[count:], lambda index: line(count + index)
        if side.role in (None, "x", "aside"):
            kept = results(*named, axis_rank(names[best]) == 0)
        else:
            kept = without_summaries(*named) or list(range(len(rows)))
        rows = [rows[index] for index in kept]
    axis = line(best)
    if len(rows) < len(intensity):
        intensity, fields = intensity[rows], [field.at(rows) for field in fields]
    known = described(fields, options)
    known.setdefault(
        "unit", unit_in(f"{found.wording} {names[best] if axis_rank(names[best]) is not None else ''}")
    )
    return [Block(intensity, axis, **known)]

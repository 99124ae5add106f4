"""Tables with an axis column and a spectrum in each other column."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import is_index, unit_in
from jaxraman.io.block import Block
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import is_number, number, spoilt
from jaxraman.io.tables.fields import Field, described, is_called, is_chosen, of_rows
from jaxraman.io.tables.headings import names_intensity, role
from jaxraman.io.tables.readings import results, true_axis
from jaxraman.io.tables.table import Table

_UNIT = re.compile(r"(?i)[(\[].*[)\]]|counts?|cts|a\.? ?u\.?|%|nm|cm\W*1|1/cm|-")


def column_unit(table: Table, column: int) -> str | None:
    return next(filter(None, (unit_in(row[column]) for row in reversed(table.head))), None)


def read_columns(table: Table, axes: list[int], options: Options) -> list[Block]:
    """The spectra beside `axes`; with no axis, every numeric column is one."""
    if axes and not table.head and not table.first[axes[0]].strip():
        table = table.with_first_row_as_head()
    axes, columns = _axes_and_spectra(table, axes, options.dataset)
    table.check_numeric(columns)
    known = described(_header_fields(table, columns, axes, options), options)
    if not axes:
        return [Block(table.of_columns(columns).T, None, **known)]
    table.check_numeric(axes)
    check_first_line(table, axes[0])
    owners = np.maximum(np.searchsorted(axes, columns) - 1, 0)
    stated_unit = known.pop("unit", None)
    blocks = []
    for owner in sorted(set(owners.tolist())):
        own = np.flatnonzero(owners == owner)
        axis, unit = table.values[:, axes[owner]], stated_unit or column_unit(table, axes[owner])
        intensity = table.of_columns([columns[index] for index in own]).T
        for rows, span in _measured_spans(axis, intensity, table):
            blocks.append(
                Block(intensity[rows, span], axis[span], unit, **of_rows(known, own[rows].tolist()))
            )
    return blocks


def _axes_and_spectra(table: Table, axes: list[int], dataset: str | None) -> tuple[list[int], list[int]]:
    skipped = {*axes, *table.named_axes}
    columns = [column for column in table.data_columns if column not in skipped]
    if axes:
        columns = [c for c in columns if c > axes[0] or not is_index(table.values[:, c])]
    if not columns:
        raise ReadError("it has an axis but no column of intensities.")
    if dataset is not None:
        rows = table.head or [[""] * table.width]
        chosen = [c for c in columns if any(is_called(dataset, row[c], c + 1) for row in rows)]
        if not chosen:
            there = listed(_name(table, c) or c + 1 for c in columns)
            raise ReadError(f"it has no column for {option('dataset', dataset)}; it has {there}.")
        return axes, chosen
    names = {c: _name(table, c) for c in (*axes, *columns)}
    if len(axes) == 1 < len(columns):
        lines = [*axes, *columns]
        best, count = true_axis([names[c] for c in lines], lambda i: table.values[:, lines[i]])
        axes, columns = (axes if axes[0] in table.named_axes else [lines[best]]), lines[count:]
    is_raman = bool(axes) and table.named_axes.get(axes[0]) == 0
    kept = results([names[c] for c in columns], lambda i: table.values[:, columns[i]], is_raman)
    return axes, [columns[index] for index in kept]


def _name(table: Table, column: int) -> str:
    """The lowest heading of a column that is more than a unit."""
    cells = (row[column].strip() for row in reversed(table.head))
    return next((cell for cell in cells if cell and not _UNIT.fullmatch(cell)), "")


def _header_fields(table: Table, columns: list[int], axes: list[int], options: Options) -> list[Field]:
    fields = []
    for position, row in enumerate(table.head, 1):
        cells = [row[column] for column in columns]
        # A heading over each pair of columns stands above the axis.
        if len(axes) == len(columns) > 1 and not any(map(str.strip, cells)):
            cells = [row[column] for column in axes]
        corner = row[0] if 0 not in columns and len(axes) < 2 else ""
        if len(table.head) == 1 and role(corner) in ("x", "name", "sample", "time"):
            corner = ""  # It heads the axis, not the row.
        if len(columns) > 1 or (
            table.width == 2 and (role(corner) in ("label", "group") or is_chosen(corner, -1, options))
        ):
            seen = {cell.strip() for cell in cells}
            # pandas numbers repeated headings: a, a.1, a.2.
            cells = [base if (base := re.sub(r"(?<=\D)\.\d+$", "", c)) in seen else c for c in cells]
            if not all(names_intensity(cell) or _UNIT.fullmatch(cell.strip()) for cell in cells):
                origin = f"the header row {corner.strip()!r}" if corner.strip() else f"header row {position}"
                fields.append(Field(corner, position, cells, table.decimal, origin=origin))
    return fields


def check_first_line(table: Table, axis_column: int) -> None:
    """One bad cell makes the first line of data look like a header row."""
    above = table.above[axis_column:]
    if len(above) > 1 and above[0].strip() and spoilt(above[0], table.values[:, axis_column]):
        values = [number(cell, table.decimal) for cell in above]
        if any(map(is_number, values)):
            raise ReadError(f"the line before line {table.lines[0]} has text or a gap in place of a number.")


def _measured_spans(axis: NDArray[Any], intensity: NDArray[Any], table: Table) -> list[tuple[slice, slice]]:
    """Each run of spectra that start and end alike, with its points: a short column cuts no other."""
    known = ~np.isnan(intensity)
    known &= ~np.isnan(axis)
    if known.all():
        return [(slice(None), slice(None))]
    if not known.any(1).all():
        raise ReadError("one of its columns has no intensity at any axis value.")
    ends = np.column_stack([known.argmax(1), len(axis) - known[:, ::-1].argmax(1)])
    if len(gaps := np.flatnonzero(np.isnan(axis[ends.min() : ends.max()]))):
        raise ReadError(f"line {table.lines[ends.min() + gaps[0]]} has no axis value.")
    starts = [0, *(np.flatnonzero(np.diff(ends, axis=0).any(1)) + 1), len(ends)]
    return [(slice(first, last), slice(*ends[first])) for first, last in pairwise(starts)]

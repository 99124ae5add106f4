"""Tables with an axis column and a spectrum in each other column."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import is_axis, is_index, is_regular, unit_in
from jaxraman.io.block import Block, tell
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import is_number, number, spoilt
from jaxraman.io.tables.fields import Field, described, is_called, of_rows
from jaxraman.io.tables.headings import axis_rank, names_intensity, plain, role
from jaxraman.io.tables.table import Table

# B&W Tek and Wasatch save the dark, reference and raw readings beside the result.
_RESULTS = (r"darksubtracted\d*", r"processed\d*", r"corrected\d*")


def named_axes(table: Table) -> dict[int, int]:
    """The rank of each numeric column whose heading names an axis."""
    ranks = {
        c: rank for row in table.head for c, cell in enumerate(row) if (rank := axis_rank(cell)) is not None
    }
    return {c: rank for c, rank in sorted(ranks.items()) if not table.is_text(c) and not table.is_blank(c)}


def data_columns(table: Table) -> list[int]:
    return [
        column for column in range(table.width) if not table.is_text(column) and not table.is_blank(column)
    ]


def find_axis_columns(table: Table) -> list[int]:
    """The axis column, or one for each spectrum where they alternate; empty if there is none."""
    values, columns = table.values, data_columns(table)
    if ranks := named_axes(table):
        usable = {column: rank for column, rank in ranks.items() if is_axis(values[:, column])}
        return [column for column, rank in usable.items() if rank == min(usable.values())]
    if len(columns) < 2:
        return []
    first, second = values[:, columns[0]], values[:, columns[1]]
    if len(columns) > 2 and is_index(first) and is_axis(second) and is_regular(second):
        return [columns[1]]
    if not is_axis(first):
        return [columns[1]] if len(columns) == 2 and is_regular(second) and is_axis(second) else []
    pairs = columns[::2]
    alternate = len(columns) % 2 == 0 and all(_is_another_axis(values[:, c], first) for c in pairs[1:])
    return pairs if alternate else columns[:1]


def _is_another_axis(values: NDArray[Any], first: NDArray[Any]) -> bool:
    overlaps = np.nanmin(values) < np.nanmax(first) and np.nanmax(values) > np.nanmin(first)
    return np.array_equal(values, first) or bool(overlaps and is_axis(values) and is_regular(values))


def column_unit(table: Table, column: int) -> str | None:
    return next(filter(None, (unit_in(row[column]) for row in reversed(table.head))), None)


def read_columns(table: Table, axes: list[int], options: Options) -> list[Block]:
    """The spectra beside `axes`; with no axis, every numeric column is one."""
    if axes and not table.head and not table.first[axes[0]].strip():
        table = table.with_first_row_as_head()
    columns = _spectrum_columns(table, axes, options.dataset)
    table.check_numeric(columns)
    known = described(_header_fields(table, columns, axes), options)
    if not axes:
        return [Block(table.values[:, columns].T, None, **known)]
    table.check_numeric(axes)
    check_first_line(table, axes[0])
    owners = np.maximum(np.searchsorted(axes, columns) - 1, 0)
    stated_unit = known.pop("unit", None)
    blocks = []
    for owner in sorted(set(owners.tolist())):
        own = np.flatnonzero(owners == owner)
        axis, intensity = table.values[:, axes[owner]], table.values[:, np.array(columns)[own]].T
        inside = _measured_span(axis, intensity, table)
        unit = stated_unit or column_unit(table, axes[owner])
        blocks.append(Block(intensity[:, inside], axis[inside], unit, **of_rows(known, own.tolist())))
    return blocks


def _spectrum_columns(table: Table, axes: list[int], dataset: str | None) -> list[int]:
    skipped = {*axes, *named_axes(table)}
    columns = [column for column in data_columns(table) if column not in skipped]
    if axes:
        columns = [c for c in columns if c > axes[0] or not is_index(table.values[:, c])]
    if not columns:
        raise ReadError("it has an axis but no column of intensities.")
    if dataset is not None:
        rows = table.head or [[""] * table.width]
        chosen = [c for c in columns if any(is_called(dataset, row[c], c + 1) for row in rows)]
        if not chosen:
            there = listed(table.heading(c).strip() or c + 1 for c in columns)
            raise ReadError(f"it has no column for {option('dataset', dataset)}; it has {there}.")
        return chosen
    if len(columns) > 1 and table.head:
        for pattern in _RESULTS:
            if results := [c for c in columns if re.fullmatch(pattern, plain(table.heading(c)))]:
                return results
        headings = [row[c].strip() for row in table.head for c in columns]
        if len(columns) < 6 and {"dark", "reference"} <= set(map(plain, headings)):
            there = listed(headings[: len(columns)])
            raise ReadError(
                f"its columns {there} are stages of one reading; choose with {option('dataset')}."
            )
    return columns


def _header_fields(table: Table, columns: list[int], axes: list[int]) -> list[Field]:
    fields = []
    for position, row in enumerate(table.head, 1):
        cells = [row[column] for column in columns]
        # A heading over each pair of columns stands above the axis.
        if len(axes) == len(columns) > 1 and not any(map(str.strip, cells)):
            cells = [row[column] for column in axes]
        corner = row[0] if 0 not in columns and len(axes) < 2 else ""
        if len(table.head) == 1 and role(corner) in ("x", "name", "sample", "time"):
            corner = ""  # It heads the axis, not the row.
        if len(columns) > 1 or (role(corner) in ("label", "group") and table.width == 2):
            seen = {cell.strip() for cell in cells}
            # pandas numbers repeated headings: a, a.1, a.2.
            cells = [base if (base := re.sub(r"(?<=\D)\.\d+$", "", c)) in seen else c for c in cells]
            if not all(map(names_intensity, cells)):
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


def _measured_span(axis: NDArray[Any], intensity: NDArray[Any], table: Table) -> slice:
    """The rows between the first and the last that have every value."""
    missing = np.isnan(intensity)
    whole = np.flatnonzero(~(np.isnan(axis) | missing.any(0)))
    if not len(whole):
        raise ReadError("no row has both an axis value and every intensity.")
    span = slice(whole[0], whole[-1] + 1)
    if len(gaps := np.flatnonzero(np.isnan(axis[span]))):
        raise ReadError(f"line {table.lines[span.start + gaps[0]]} has no axis value.")
    if len(intensity) > 1 and (~np.isnan(axis) & ~missing.all(0)).sum() > span.stop - span.start:
        tell(f"Columns of unequal length were cut to their overlap, {axis[whole[0]]:g}-{axis[whole[-1]]:g}.")
    return span

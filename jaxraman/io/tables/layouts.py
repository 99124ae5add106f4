"""Deciding whether a table has its spectra in rows, in columns or in long form."""

import re

import numpy as np

from jaxraman.errors import ReadError
from jaxraman.io.axes import is_index, is_regular
from jaxraman.io.block import Block, NotSpectraError, tell
from jaxraman.io.options import Options, option
from jaxraman.io.tables.columns import data_columns, find_axis_columns, named_axes, read_columns
from jaxraman.io.tables.headings import role
from jaxraman.io.tables.long import looks_long, read_long
from jaxraman.io.tables.rows import AxisRow, find_axis_row, read_rows
from jaxraman.io.tables.table import Table

_FEWEST_LIKELY_POINTS = 32


def table_blocks(table: Table, options: Options) -> list[Block]:
    """The spectra in `table`, in the layout given or the one that fits."""
    table, layout = _without_totals(table), options.layout
    row = find_axis_row(table) if layout in (None, "rows") else None
    axes = find_axis_columns(table) if layout in (None, "columns") else []
    layout = layout or _layout(table, row, axes, options)
    if layout == "long":
        blocks = read_long(table, options)
    elif layout == "rows":
        blocks = read_rows(table, row, options)
    else:
        blocks = read_columns(table, axes, options)
    if any(np.isnan(block.intensity.sum()) for block in blocks):
        blocks = [_without_empty_edges(block) for block in blocks]
        if any(np.isnan(block.intensity).any() for block in blocks):
            tell("Some spectra have missing values inside their range; these were read as NaN.")
    return blocks


def _without_totals(table: Table) -> Table:
    """A spreadsheet's last row, called Total and holding sums, is no spectrum."""
    last = len(table.values) - 1
    worded = [column for column, rows in table.words.items() if rows[-1] == last]
    # A row with any other word in it, such as a unit or a class, is a spectrum that happens to be so named.
    if last < 2 or not worded or not all(re.match(r"(?i)\W*(total|sum)", table.text(c)[-1]) for c in worded):
        return table
    sums = [np.nansum(table.values[first:last], axis=0) for first in (0, 1)]  # Row 0 may be the axis.
    given = ~np.isnan(table.values[last])
    totals = table.values[last, given]
    is_sum = any(np.allclose(each[given], totals, 1e-3, 1e-9 * abs(totals).max(initial=0)) for each in sums)
    return table.between(0, last) if is_sum and totals.any() else table


def _layout(table: Table, row: AxisRow | None, axes: list[int], options: Options) -> str:
    if row and 0 not in row.columns and not named_axes(table):
        corner = role(row.cells[0])
        if corner == "name" or ((corner or len(row.axis) > _FEWEST_LIKELY_POINTS) and 0 not in axes):
            return "rows"
    stated = row is not None and (not row.in_body or any(map(role, table.first)))
    if (named_axes(table) or not stated) and looks_long(table):
        return "long"
    if row and axes:
        return _either(table, row, axes[0])
    if axes:
        return "columns"
    if row and (stated or len(row.axis) >= 8 or len(row.columns) < len(data_columns(table)) or table.words):
        return "rows"
    if options.axis is not None:
        down = not isinstance(options.axis, tuple) and len(options.axis) == len(table.values) != table.width
        return "columns" if down or table.width == 1 else "rows"
    is_sheet = table.width < _FEWEST_LIKELY_POINTS and any(role(c) == "name" for r in table.head for c in r)
    raise (NotSpectraError if is_sheet else ReadError)(
        f"no row or column of it is an axis; give one with {option('axis')}, "
        f"or read it without by {option('layout')} as rows or columns."
    )


def _either(table: Table, row: AxisRow, column: int) -> str:
    """The layout of a table whose top row and first column could each be the axis."""
    down = table.values[:, column]
    counts_down, counts_across = is_index(down[row.in_body :]), is_index(row.axis)
    if counts_down > counts_across:
        return "columns" if column in row.columns and len(row.axis) < 8 else "rows"
    if column in named_axes(table) or counts_across > counts_down:
        return "columns"
    if role(row.cells[column]) not in (None, "x", "sample") or column in row.table.words:
        return "rows"
    across, tall = len(row.axis) >= _FEWEST_LIKELY_POINTS, len(down) >= _FEWEST_LIKELY_POINTS
    if across != tall:
        return "rows" if across else "columns"
    if column in row.columns and (len(row.axis) < 8 or is_regular(down) != is_regular(row.axis)):
        return "rows" if is_regular(row.axis) else "columns"
    if row.wording and not across:
        return "columns"
    raise ReadError(
        f"its top row and its first column could each be the axis; set {option('layout')} to rows or columns."
    )


def _without_empty_edges(block: Block) -> Block:
    measured = np.flatnonzero(~np.isnan(block.intensity).all(0))
    if len(measured) and block.axis is not None:
        span = slice(measured[0], measured[-1] + 1)
        block.intensity, block.axis = block.intensity[:, span], block.axis[span]
    return block

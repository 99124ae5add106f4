"""Where a table has its axis, and so whether its spectra are in rows, in columns or in long form."""

import re
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import is_axis, is_index, is_regular, repeats_often
from jaxraman.io.axis_like import is_axis_like
from jaxraman.io.block import Block, NotSpectraError, tell
from jaxraman.io.options import Options, option
from jaxraman.io.tables.columns import read_columns
from jaxraman.io.tables.fields import is_chosen
from jaxraman.io.tables.headings import axis_rank, role
from jaxraman.io.tables.long import rarely_changes, read_long
from jaxraman.io.tables.peaks import check_not_peaks
from jaxraman.io.tables.rows import AxisRow, axis_cell, read_rows
from jaxraman.io.tables.table import Table

_FEWEST_LIKELY_POINTS = 32
_MOST_LONG_COLUMNS = 32


def table_blocks(table: Table, options: Options) -> list[Block]:
    """The spectra in `table`, in the layout given or the one that fits."""
    table, layout = _without_totals(table), options.layout
    if layout is None:
        check_not_peaks(table)
    row = _axis_row(table) if layout in (None, "rows") else None
    axes = _axis_columns(table) if layout in (None, "columns") else []
    is_chance = not row or (row.in_body and len(row.axis) < 8)  # A few numbers often happen to rise.
    if not axes and is_chance and layout in (None, "columns") and options.axis is None:
        axes = _last_column_if_axis(table)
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


def _axis_row(table: Table) -> AxisRow | None:
    """The header row, or first row, that holds an axis, also as "400 cm-1" or "X400"."""
    heads = table.head[::-1]
    heads.sort(key=lambda row: 9 if (rank := axis_rank(row[0])) is None else rank)
    for cells, in_body in [*((row, False) for row in heads), (table.first, True)]:
        parts = [axis_cell(cell, table.decimal, in_body) for cell in cells]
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


def _axis_columns(table: Table) -> list[int]:
    """The axis column, or one for each spectrum where they alternate; empty if there is none."""
    values, columns = table.values, table.data_columns
    if ranks := table.named_axes:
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


def _last_column_if_axis(table: Table) -> list[int]:
    last = table.data_columns[-1:] if len(table.values) >= _FEWEST_LIKELY_POINTS else []
    return [c for c in last if c and is_axis_like(table.values[:, c]) and _is_spectral(table.values[:, c])]


def _is_another_axis(values: NDArray[Any], first: NDArray[Any]) -> bool:
    overlaps = np.nanmin(values) < np.nanmax(first) and np.nanmax(values) > np.nanmin(first)
    return np.array_equal(values, first) or bool(overlaps and is_axis(values) and is_regular(values))


def _looks_long(table: Table) -> bool:
    """Whether columns tell spectra apart that follow one another, or the axis starts again."""
    columns, values = table.data_columns, table.values
    if table.width > _MOST_LONG_COLUMNS or len(columns) < 2:
        return False
    ranks = table.named_axes
    axis = min(ranks, key=ranks.__getitem__) if ranks else columns[-2]
    before = [column for column in columns if column < axis and column not in ranks]
    has_text = any(map(table.is_text, range(table.width)))
    if has_text and (len(columns) <= max(len(ranks), 1) + 1 or (ranks and not is_axis(values[:, axis]))):
        return True
    if ranks:
        return repeats_often(values[:, axis]) or any(rarely_changes(values[:, c]) for c in before)
    if not before:
        _, counts = np.unique(values[:, axis], return_counts=True)
        return bool(counts.min() > 1) and is_axis(values[: len(counts), axis])
    keys = values[:, before]
    changes = np.flatnonzero((keys != keys[0]).any(1))
    first = values[: changes[0] if len(changes) else None, axis]
    return all(map(rarely_changes, keys.T)) and is_axis(first)


def _layout(table: Table, row: AxisRow | None, axes: list[int], options: Options) -> str:
    if row and 0 not in row.columns and not table.named_axes:
        corner = role(row.cells[0])
        if corner == "name" or ((corner or len(row.axis) > _FEWEST_LIKELY_POINTS) and 0 not in axes):
            return "rows"
    stated = row is not None and (not row.in_body or any(map(role, table.first)))
    if (table.named_axes or not stated) and _looks_long(table):
        return "long"
    # Amounts that rise along a header row are no axis; nor are those that rise down the first column.
    if row and axes and is_chosen(row.cells[0], -1, options):
        is_even = is_regular(table.values[:, 0]) and len(table.values) > len(row.axis)
        return "columns" if is_even or len(table.head) > 1 else "rows"
    if row and axes:
        return _either(table, row, axes[0])
    if axes:
        return "columns"
    if row and (stated or len(row.axis) >= 8 or len(row.columns) < len(table.data_columns) or table.words):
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
    across, tall = len(row.axis) >= _FEWEST_LIKELY_POINTS, len(down) >= _FEWEST_LIKELY_POINTS
    if across and not tall and not counts_across and column in row.table.words:
        return "rows"
    if column in table.named_axes or counts_across > counts_down:
        return "columns"
    if role(row.cells[column]) not in (None, "x", "sample") or column in row.table.words:
        return "rows"
    if across != tall:
        return "rows" if across else "columns"
    if column in row.columns and (len(row.axis) < 8 or is_regular(down) != is_regular(row.axis)):
        return "rows" if is_regular(row.axis) else "columns"
    if across and _is_spectral(row.axis) != _is_spectral(down[row.in_body :]):
        return "rows" if _is_spectral(row.axis) else "columns"
    if row.wording and not across:
        return "columns"
    raise ReadError(
        f"its top row and its first column could each be the axis; set {option('layout')} to rows or columns."
    )


def _is_spectral(values: NDArray[Any]) -> bool:
    """Whether the values could be nm or cm-1, and do not start from nothing as times and depths do."""
    values = np.sort(values[np.isfinite(values)])
    return bool(values[-1] > 200 and np.ptp(values) > 20 and abs(values[0]) > 1.01 * (values[1] - values[0]))


def _without_empty_edges(block: Block) -> Block:
    measured = np.flatnonzero(~np.isnan(block.intensity).all(0))
    if len(measured) and block.axis is not None:
        span = slice(measured[0], measured[-1] + 1)
        block.intensity, block.axis = block.intensity[:, span], block.axis[span]
    return block

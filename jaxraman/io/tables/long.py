"""Tables with one value in each row: what the spectrum is, then an axis value and an intensity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import is_axis, repeats_often
from jaxraman.io.block import Block
from jaxraman.io.options import Options, option
from jaxraman.io.tables.columns import check_first_line, column_unit, data_columns, named_axes
from jaxraman.io.tables.fields import Field, described, is_called, is_chosen, of_rows
from jaxraman.io.tables.headings import names_intensity, role
from jaxraman.io.tables.table import Table

_MOST_COLUMNS = 32


def _rarely_changes(values: NDArray[Any]) -> bool:
    return 3 * int(np.count_nonzero(np.diff(np.nan_to_num(values)))) < len(values)


def looks_long(table: Table) -> bool:
    """Whether columns tell spectra apart that follow one another, or the axis starts again."""
    columns, values = data_columns(table), table.values
    if table.width > _MOST_COLUMNS or len(columns) < 2:
        return False
    ranks = named_axes(table)
    axis = min(ranks, key=ranks.__getitem__) if ranks else columns[-2]
    before = [column for column in columns if column < axis and column not in ranks]
    has_text = any(map(table.is_text, range(table.width)))
    if has_text and (len(columns) <= max(len(ranks), 1) + 1 or (ranks and not is_axis(values[:, axis]))):
        return True
    if ranks:
        return repeats_often(values[:, axis]) or any(_rarely_changes(values[:, c]) for c in before)
    if not before:
        _, counts = np.unique(values[:, axis], return_counts=True)
        return counts.min() > 1 and is_axis(values[: len(counts), axis])
    keys = values[:, before]
    changes = np.flatnonzero((keys != keys[0]).any(1))
    first = values[: changes[0] if len(changes) else None, axis]
    return all(map(_rarely_changes, keys.T)) and is_axis(first)


def read_long(table: Table, options: Options) -> list[Block]:
    """A spectrum for each combination of the other columns, in order of first appearance."""
    chosen = [c for c in range(table.width) if is_chosen(table.heading(c), c + 1, options)]
    columns, ranks = [c for c in data_columns(table) if c not in chosen], named_axes(table)
    if len(columns) < 2:
        raise ReadError("the long layout needs a column of axis values and one of intensities.")
    axis_column = min(ranks, key=ranks.__getitem__) if ranks else columns[-2]
    value_column = _value_column(table, [c for c in columns if c != axis_column and c not in ranks], options)
    table.check_numeric([axis_column, value_column])
    check_first_line(table, axis_column)
    axis, values = table.values[:, axis_column], table.values[:, value_column]
    if len(gaps := np.flatnonzero(np.isnan(axis))):
        raise ReadError(f"line {table.lines[gaps[0]]} has no axis value.")
    keys = [
        column
        for column in range(table.width)
        if column not in (axis_column, value_column, *ranks)
        and (column in chosen or _tells_spectra_apart(table, column, axis))
    ]
    texts = {column: table.text(column) for column in keys}
    members = _members(list(texts.values()), axis)
    lengths = [len(rows) for rows in members]
    if min(lengths) == 1:
        line = table.lines[members[lengths.index(1)][0]]
        raise ReadError(f"line {line} matches no other line's name, label or position, so is a lone point.")
    if len(set(lengths[:-1])) == 1 and lengths[-1] < lengths[0] and len(lengths) > 2:
        raise ReadError(f"its last spectrum has {lengths[-1]} of {lengths[0]} points, so it is cut short.")
    fields = [
        Field(table.heading(c), c + 1, [cells[rows[0]] for rows in members], table.decimal)
        for c, cells in texts.items()
    ]
    known = described(fields, options)
    unit = known.pop("unit", None) or column_unit(table, axis_column)
    first = axis[members[0]]
    if all(np.array_equal(axis[rows], first) for rows in members):
        return [Block(values[np.array(members)], first, unit, **known)]
    return [
        Block(values[None, rows], axis[rows], unit, **of_rows(known, [index]))
        for index, rows in enumerate(members)
    ]


def _value_column(table: Table, columns: list[int], options: Options) -> int:
    if options.dataset is not None:
        found = [c for c in columns if is_called(options.dataset, table.heading(c), c + 1)]
    elif not table.head:
        found = columns[-1:]
    else:
        varied = [c for c in columns if not _rarely_changes(table.values[:, c])]
        found = [c for c in columns if names_intensity(table.heading(c))]
        found = found or [c for c in varied if role(table.heading(c)) is None] or varied or columns[-1:]
    if len(found) != 1:
        there = listed(table.heading(c).strip() or c + 1 for c in found or columns)
        raise ReadError(f"its intensities could be any of {there}; choose with {option('dataset')}.")
    return found[0]


def _tells_spectra_apart(table: Table, column: int, axis: NDArray[Any]) -> bool:
    if role(table.heading(column)) == "aside":
        return False
    if table.is_text(column) or role(table.heading(column)):
        return True
    values = table.values[:, column]
    return _rarely_changes(values) or (_rarely_changes(axis) and repeats_often(values))


def _members(keys: list[list[str]], axis: NDArray[Any]) -> list[NDArray[Any]]:
    """The rows of each spectrum. Rows that share their keys and go over the axis twice are two spectra."""
    # Keys seldom change from one row to the next, so only the first of each run is looked up.
    changed = np.arange(len(axis)) == 0
    for cells in keys:
        column = np.fromiter(cells, object, len(cells))
        changed[1:] |= column[1:] != column[:-1]
    starts, known = np.flatnonzero(changed), dict[tuple[str, ...], int]()
    runs = [
        known.setdefault(tuple(cells[row].strip() for cells in keys), len(known)) for row in starts.tolist()
    ]
    owners = np.repeat(runs, np.diff(starts, append=len(axis)))
    members = []
    for rows in np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1]):
        rows = rows[np.argsort(axis[rows], kind="stable")]
        _, counts = np.unique(axis[rows], return_counts=True)
        members += list(rows.reshape(-1, counts[0]).T) if (counts == counts[0]).all() else [rows]
    return sorted(members, key=np.min)

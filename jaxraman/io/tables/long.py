"""Tables with one value in each row: what the spectrum is, then an axis value and an intensity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import repeats_often
from jaxraman.io.block import Block
from jaxraman.io.options import Options, option
from jaxraman.io.tables.columns import check_first_line, column_unit
from jaxraman.io.tables.fields import Field, described, is_called, is_chosen, of_rows
from jaxraman.io.tables.headings import names_intensity, role
from jaxraman.io.tables.readings import results
from jaxraman.io.tables.table import Table


def rarely_changes(values: NDArray[Any]) -> bool:
    return 3 * int(np.count_nonzero(np.diff(np.nan_to_num(values)))) < len(values)


def read_long(table: Table, options: Options) -> list[Block]:
    """A spectrum for each combination of the other columns, in order of first appearance."""
    chosen = [c for c in range(table.width) if is_chosen(table.heading(c), c + 1, options)]
    columns, ranks = [c for c in table.data_columns if c not in chosen], table.named_axes
    if len(columns) < 2:
        raise ReadError("the long layout needs a column of axis values and one of intensities.")
    axis_column = min(ranks, key=ranks.__getitem__) if ranks else columns[-2]
    is_raman = ranks.get(axis_column) == 0
    others = [column for column in columns if column != axis_column and column not in ranks]
    value_column = _value_column(table, others, options, is_raman)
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
    if (
        len(texts) == 1
        and fields[0].role in (None, "kind")
        and options.dataset is None
        and len(set(lengths)) == 1
    ):
        kept = results(fields[0].cells, lambda index: values[members[index]], is_raman)
        members, fields = [members[index] for index in kept], [fields[0].at(kept)]
    known = described(fields, options)
    unit = known.pop("unit", None) or column_unit(table, axis_column)
    first = axis[members[0]]
    if all(np.array_equal(axis[rows], first) for rows in members):
        return [Block(values[np.array(members)], first, unit, **known)]
    return [
        Block(values[None, rows], axis[rows], unit, **of_rows(known, [index]))
        for index, rows in enumerate(members)
    ]


def _value_column(table: Table, columns: list[int], options: Options, is_raman: bool) -> int:
    if options.dataset is not None:
        found = [c for c in columns if is_called(options.dataset, table.heading(c), c + 1)]
    elif not table.head:
        found = columns[-1:]
    else:
        varied = [c for c in columns if not rarely_changes(table.values[:, c])]
        plain = [c for c in varied if role(table.heading(c)) is None]
        kept = results([table.heading(c) for c in plain], lambda i: table.values[:, plain[i]], is_raman)
        found = [plain[index] for index in kept] if len(kept) < len(plain) else []
        found = (
            found
            or [c for c in columns if names_intensity(table.heading(c))]
            or plain
            or varied
            or columns[-1:]
        )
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
    return rarely_changes(values) or (rarely_changes(axis) and repeats_often(values))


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

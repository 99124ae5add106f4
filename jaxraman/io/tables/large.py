"""Large, regular text tables, which pandas parses from the file without its passing through Python."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from jaxraman.io.options import Options
from jaxraman.io.tables.bulk import filled_in
from jaxraman.io.tables.cells import is_number, number
from jaxraman.io.tables.delimited import delimited_table
from jaxraman.io.tables.table import Table

# From this size on, pandas's faster parser repays the time it takes to import.
_LARGE_BYTES = 2**24
_OPENING_BYTES = 2**18
_FEWEST_COLUMNS = 32


def large_table(path: Path, options: Options) -> Table | None:
    """A wide UTF-8 table whose rows are all like its opening ones; otherwise None, for the general reader."""
    if path.stat().st_size < _LARGE_BYTES or options.encoding:
        return None
    try:
        with path.open("rb") as file:
            opening = b"".join(file.readlines(_OPENING_BYTES)).decode("utf-8-sig")
        start = delimited_table(opening, options)
        is_plain = start.decimal == "." and start.delimiter != " " and "##JCAMP" not in opening.upper()
        return _continued(start, path) if is_plain and start.width >= _FEWEST_COLUMNS else None
    except ValueError:
        return None


def _continued(start: Table, path: Path) -> Table:
    import pandas as pd

    # What could be a label is kept as written, since 007 is not 7.
    rows = [start.first, *start.head[-1:]]
    worded = {c for cells in rows for c, cell in enumerate(cells) if not is_number(number(cell))}
    kept = sorted({*start.words, *np.flatnonzero(np.isnan(start.values).any(0)).tolist()})
    kept = sorted({*kept, *worded}) if len(worded) < _FEWEST_COLUMNS else kept

    parse = partial(
        pd.read_csv, path, sep=start.delimiter, header=None, skiprows=start.lines[0], na_filter=False
    )
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = parse(dtype=dict.fromkeys(kept, object))
    numeric = sorted(set(range(start.width)) - set(kept))
    if frame.shape[1] != start.width or any(dtype.kind not in "fiu" for dtype in frame.dtypes.iloc[numeric]):
        raise ValueError("the rows are not regular")
    values = np.empty((len(frame) + 1, start.width), order="F")
    seen = {}
    for column, cells in frame.items():
        if column in kept:
            seen[column] = [start.first[column], *cells.tolist()]
        else:
            values[1:, column] = cells.to_numpy()
    words = filled_in(values, seen, start.between(0, 1))
    if not np.allclose(values[: len(start.values)], start.values, rtol=1e-12, atol=0, equal_nan=True):
        raise ValueError("pandas counts the lines differently")

    def text(column: int) -> list[str]:
        return seen.get(column) or [
            start.first[column],
            *parse(dtype=object, usecols=[column])[column].tolist(),
        ]

    lines = range(start.lines[0], start.lines[0] + len(values))
    return replace(start, values=values, words=words, text=text, lines=lines)

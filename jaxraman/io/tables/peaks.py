"""Lists of peaks, which have the shape of a spectrum and are not one."""

import re

import numpy as np

from jaxraman.io.axes import is_index
from jaxraman.io.block import NotSpectraError
from jaxraman.io.options import option
from jaxraman.io.tables.headings import plain
from jaxraman.io.tables.table import Table

_POSITION = re.compile(
    r"(peak|band)s?(pos|cent|loc|wave|shift|freq|max|no|num|id|cm|x|$)|cent(er|re|roid)|xc$"
)
_SHAPE = re.compile(r"(peak|band|rel)?(height|fwhm|hwhm|width|area|amplitude|prominence|assignment)")
_TITLE = re.compile(r"(?i)(peak|band)[ _-]?(table|list|pick|find|fit|report|search)|find peaks")
_MOST_PEAKS = 300
_MOST_COLUMNS = 16


def check_not_peaks(table: Table) -> None:
    """Refuse a table whose headings, or whose few and scattered positions, are those of peaks."""
    if len(table.values) > _MOST_PEAKS or table.width > _MOST_COLUMNS:
        return
    down = table.text(0) if table.is_text(0) else []
    headings = set(map(plain, [*(cell for row in table.head for cell in row), *down]))
    shapes = sum(bool(_SHAPE.match(heading)) for heading in headings)
    is_named = shapes or any(map(_POSITION.match, headings)) or _TITLE.search(table.notes)
    columns = table.data_columns
    is_numbered = (
        len(columns) > 2 and not table.named_axes.get(columns[0]) and is_index(table.values[:, columns[0]])
    )
    columns = columns[is_numbered:]
    position = next(iter(table.named_axes or columns), None)
    if position is None or len(columns) < 2:
        return
    steps = np.diff(np.unique(values := table.values[:, position]))
    steps = steps[np.isfinite(steps)]
    is_scattered = len(steps) > 1 and np.median(np.abs(np.diff(steps))) > 0.25 * np.median(steps)
    if is_named:
        is_peaks = is_scattered or shapes > 1 or len(steps) < 16 or (is_numbered and not table.named_axes)
    else:
        is_sparse = len(values) > len(steps) >= max(4, len(values) - 2) and np.median(steps) > 8
        # Peaks are listed by position, or else by height.
        rises = (np.diff(table.values[:, columns], axis=0) > 0).mean(0) if is_sparse else np.empty(0)
        is_sorted = np.isin(rises, (0, 1)).any() and (not is_numbered or values.min() > 50)
        is_peaks = is_scattered and is_sorted and len(columns) <= 3
    if is_peaks:
        raise NotSpectraError(
            "it is a list of peaks, not a spectrum; export the spectrum itself, "
            f"or read the list as one by {option('layout', 'columns')}."
        )

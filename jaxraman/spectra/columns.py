"""Which column of a table or a plain array is which point of the axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError

_SKETCHED_ROWS = 32
_FEWEST_BINS = 96
# Headings that count up in ones from below this are what is left of a table's column numbers.
_LAST_FIRST_COLUMN = 10


def axis_in_headings(headings: Any) -> NDArray[np.float64] | None:
    """The headings of a table as an axis in their own order, if they are distinct numbers, or text of such.

    >>> axis_in_headings(["900", "800.5"]), axis_in_headings(["a", "b"]), axis_in_headings(range(3))
    (array([900. , 800.5]), None, None)
    """
    try:
        axis = np.array(headings, float)
    except (TypeError, ValueError):
        return None
    if axis.ndim != 1 or len(axis) < 2 or not np.isfinite(axis).all():
        return None
    steps = np.diff(np.sort(axis))
    are_column_numbers = axis.min() in range(_LAST_FIRST_COLUMN) and (steps == 1).all()
    return None if are_column_numbers or not steps.all() else axis


def ascending(axis: NDArray[Any]) -> Any:
    """The index that sorts columns by `axis`: a slice, which copies nothing, wherever one will do."""
    steps = np.diff(axis)
    if (steps > 0).all():
        return slice(None)
    return slice(None, None, -1) if (steps < 0).all() else np.argsort(axis)


def sketch(intensity: Any, order: Any = slice(None)) -> NDArray[np.float32]:
    """Where a few of the spectra bend, coarsely: enough to tell which way round other spectra lie."""
    step = -(-len(intensity) // _SKETCHED_ROWS)
    rows = np.asarray(intensity[::step])[:, order]
    width = max(rows.shape[1] // _FEWEST_BINS, 1)
    bins = rows[:, : rows.shape[1] // width * width].reshape(len(rows), -1, width)
    with np.errstate(invalid="ignore"):
        bends = np.diff(np.einsum("rbw->rb", bins, dtype=float), 2)
    bends[~np.isfinite(bends)] = 0
    bends = np.copysign(np.sqrt(np.abs(bends)), bends)  # or one spike or tall band would decide alone
    return (bends / (np.linalg.norm(bends, axis=1, keepdims=True) + 1e-100)).astype(np.float32)


def likest_order(intensity: Any, known: NDArray[Any], orders: list[Any], presumed: int | None) -> Any:
    """The one of `orders` in which the columns clearly match the `known` sketch best, or the one presumed."""
    sketches = [sketch(intensity, order) for order in orders]
    matches = np.array([(each @ known.T).max(1).mean() for each in sketches])
    second, best = np.sort(matches)[-2:]
    rows, bins = sketches[0].shape
    # Overruling what is presumed takes far more than chance gives; where nothing is, less will do.
    chance = (1 + rows**-0.5) / np.sqrt(max(bins, 1))
    if best - second > (1 if presumed is None else 2) * chance:
        return orders[matches.argmax()]
    if presumed is None:
        raise InputError(
            "The model was fitted on spectra whose axis descended, and these values do not show which way "
            "their columns run; pass Spectra(intensity, axis), or a DataFrame headed by the axis."
        )
    return orders[presumed]


def mended(rows: Any, start: Any, stop: Any) -> Any:
    """NumPy or JAX rows whose missing values before `start`, or from `stop` on, hold the nearest between."""
    xp = rows.__array_namespace__()
    columns = xp.arange(rows.shape[1])
    return xp.where(xp.isfinite(rows), rows, rows[:, xp.clip(columns, start, stop - 1)])

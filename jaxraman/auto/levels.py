"""How a model's held-out errors depend on the amount that it predicts: their mean, and their size.

The mean is taken off, which straightens a response that saturates, and draws answers towards a floor of
zero or towards the levels at which samples cluster. That is done only if it helps on held-out
units. The size scales the intervals.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.methods.kernel_blending import dealt

_KNOTS = 48
# How many units' worth of belief that the mean is zero, and that the size is the same everywhere.
_PRIOR_UNITS = 4


def learn(
    predicted: NDArray[Any], y: NDArray[Any], weights: NDArray[Any], units: NDArray[Any]
) -> tuple[dict[str, NDArray[np.float32]], NDArray[np.float64]]:
    """Tables of ``(targets, knots)``; and the held-out predictions, each corrected without its own unit."""
    tables, corrected = [], np.full(y.shape, np.nan)
    for target, known in enumerate(~np.isnan(y.T)):
        rows = np.flatnonzero(known)
        at, errors, own = predicted[rows, target], (y - predicted)[rows, target], weights[rows]
        own = own / own.sum() * len(np.unique(units[rows]))
        width = max(np.sqrt(np.average(errors**2, weights=own)), np.ptp(at) / _KNOTS, 1e-6)
        knots = np.linspace(at.min() - 3 * width, at.max() + 3 * width, _KNOTS)
        near = np.exp(-(((knots[:, None] - at) / width) ** 2) / 2) * own
        for held in dealt(units[rows], 10):
            others = np.delete(near, held, axis=1)
            mean = _local_mean(others, np.delete(errors, held), 0)
            corrected[rows[held], target] = at[held] + np.interp(at[held], knots, mean)
        helps = own @ (y - corrected)[rows, target] ** 2 < own @ errors**2
        if not helps:
            corrected[rows, target] = at
        sizes = np.abs(y - corrected)[rows, target] + 1e-9
        around = np.exp(-(((knots[:, None] - at) / max(width, at.std() / 2)) ** 2) / 2) * own
        size = _local_mean(around, sizes / np.average(sizes, weights=own), 1, 3 * _PRIOR_UNITS)
        tables.append((knots, helps * _local_mean(near, errors, 0), size))
    knots, means, sizes = np.array(tables, np.float32).transpose(1, 0, 2)
    return {"knots": knots, "means": means, "sizes": sizes}, corrected


def looked_up(tables: dict[str, Any], name: str, predicted: Any, xp: Any) -> Any:
    """The "means" or "sizes" of the errors at ``(n, targets)`` uncorrected predictions."""
    pairs = enumerate(zip(tables["knots"], tables[name], strict=True))
    return xp.stack([xp.interp(predicted[:, target], *pair) for target, pair in pairs], axis=1)


def _local_mean(near: NDArray[Any], values: NDArray[Any], prior: float, units: float = _PRIOR_UNITS) -> Any:
    return (near @ values + units * prior) / (near.sum(axis=1) + units)

"""Moving a model to another instrument, for amounts or one-hot classes.

A model keeps some hundreds of its training spectra. `carry_over` redraws them as the new instrument would
have measured them, and joins them to the standards; the model is then fitted again on those.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from jaxraman._runtime.blocks import sample_rows
from jaxraman.errors import InputError
from jaxraman.spectra import interpolate

type Memory = dict[str, Any]

MOST_REMEMBERED = 512
_LEAST_OVERLAP = 0.25
# The standards' weight beside the remembered spectra's: in the fit, and in choosing among fits.
_WEIGHT_IN_FIT = 0.1
_WEIGHT_IN_CHOICE = 1.0
_SHIFTS = np.arange(-4, 4.1, 0.5)
_BLURS = (0, 1, 2, 3)


class Carried(NamedTuple):
    """Remembered spectra, then the standards, on the part of the new axis that both cover.

    Attributes:
        x: the spectra.
        y: their targets.
        units: what to hold out together.
        is_standard: for `kernel.candidates` as `apart`.
        weights: of the rows in a fit.
        votes: of the rows in choosing among fits.
        window: the start and stop of that part, in points.
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    units: NDArray[np.intp]
    is_standard: NDArray[np.bool_]
    weights: NDArray[np.float64]
    votes: NDArray[np.float64]
    window: tuple[int, int]


def remember(
    model: Any, x: NDArray[Any], y: NDArray[Any], units: NDArray[Any], instruments: NDArray[Any]
) -> Memory:
    """Up to `MOST_REMEMBERED` rows on the `model`'s axis, to save. `units` and `instruments` are numbers."""
    rows = sample_rows(len(x), MOST_REMEMBERED)
    # A target that is seldom known must not be forgotten.
    rare = [np.flatnonzero(known) for known in ~np.isnan(y.T) if known[rows].sum() < 16]
    rows = np.unique(np.concatenate([rows, *(own[sample_rows(len(own), 16)] for own in rare)]))
    return {
        "axis": model.axis_,
        "unit": model.unit_,
        "x": np.asarray(x[rows], np.float32),
        "y": y[rows],
        "units": units[rows],
        "instruments": instruments[rows],
    }


def carry_over(
    memory: Memory, moved: Any, standards: NDArray[Any], y: NDArray[Any], units: NDArray[Any]
) -> Carried:
    """The training set of the adapted model.

    Args:
        memory: from `remember`.
        moved: the new model, which has the standards' `axis_` and `unit_`.
        standards: their intensities.
        y: their ``(n, targets)`` targets, on the scale of the remembered ones.
        units: their samples, numbered from 0.
    """
    old = memory["x"].astype(float)
    if memory["axis"] is not None and moved.axis_ is not None:
        window = _shared_window(memory, moved.axis_, moved.unit_)
        old = interpolate(old, memory["axis"], moved.axis_[slice(*window)])
    elif old.shape[1] == standards.shape[1]:
        window = 0, old.shape[1]
    else:
        raise InputError(
            f"The standards have {standards.shape[1]} points, and the training spectra had {old.shape[1]}; "
            "to change the axis, both must be given as Spectra."
        )
    standards = np.asarray(standards[:, slice(*window)], float)
    for instrument in np.unique(memory["instruments"]):
        own = memory["instruments"] == instrument
        old[own] = _redrawn(old[own], filled(memory["y"])[own], standards, filled(y), units)
    is_standard = np.arange(len(old) + len(standards)) >= len(old)

    def weighted(share: float) -> NDArray[Any]:
        weights = np.where(is_standard, max(share * len(old) / len(standards), 1), 1.0)
        return weights / weights.mean()

    return Carried(
        np.vstack([old, standards]),
        np.vstack([memory["y"], y]),
        np.concatenate([memory["units"], memory["units"].max() + 1 + units]),
        is_standard,
        weighted(_WEIGHT_IN_FIT),
        weighted(_WEIGHT_IN_CHOICE),
        window,
    )


def filled(y: NDArray[Any]) -> NDArray[Any]:
    """Targets with each column's mean where one is missing."""
    return np.where(np.isnan(y), np.nanmean(y, axis=0), y)


def _shared_window(memory: Memory, axis: NDArray[Any], unit: str) -> tuple[int, int]:
    if unit != memory["unit"]:
        raise InputError(f"The standards' axis is in {unit}, but the model's is in {memory['unit']}.")
    low, high = memory["axis"][[0, -1]]
    start, stop = int(np.searchsorted(axis, low)), int(np.searchsorted(axis, high, "right"))
    if stop == start or axis[stop - 1] - axis[start] < _LEAST_OVERLAP * (high - low):
        raise InputError(
            f"The standards' axis, {axis[0]:g}-{axis[-1]:g} {unit}, covers less than a quarter of the "
            f"training spectra's, {low:g}-{high:g}; fit a new model instead."
        )
    return start, stop


def _redrawn(
    x: NDArray[Any], y: NDArray[Any], standards: NDArray[Any], known: NDArray[Any], units: NDArray[Any]
) -> NDArray[Any]:
    """One instrument's spectra on the standards' background, with their bands' place, width and strength."""
    sizes, new_sizes = (np.abs(each).mean(axis=1, keepdims=True) + 1e-38 for each in (x, standards))
    x, standards = x / sizes, standards / new_sizes
    spread = np.where(y.std(axis=0) > 0, y.std(axis=0), 1)
    design, new_design = ((each - y.mean(axis=0)) / spread for each in (y, known))
    effects = np.linalg.solve(design.T @ design + np.eye(y.shape[1]), design.T @ (x - x.mean(axis=0)))
    departures = x - x.mean(axis=0) - new_design.mean(axis=0) @ effects

    # The standards differ from one another by the targets' bands, as the new instrument draws them.
    new_design = new_design - new_design.mean(axis=0)
    observed, points = standards - standards.mean(axis=0), x.shape[1]
    shift, blur = _alignment(effects, new_design, observed)
    expected, observed = (
        _bands(each, points / 200) for each in (new_design @ _moved(effects, shift, blur), observed)
    )
    strength = 1.0
    if (total := np.vdot(expected, expected)) > 1e-20:
        strength = max(np.vdot(expected, observed) / total, 0.05)
        misfit = np.bincount(units, (expected * (observed - strength * expected)).sum(axis=1))
        strength **= 1 / (1 + 16 * (misfit @ misfit) / (total * strength) ** 2)  # towards 1, if unsure
    redrawn = standards.mean(axis=0) + strength * _moved(departures, shift, blur)
    return redrawn * sizes / sizes.mean() * new_sizes.mean()


def _alignment(effects: NDArray[Any], design: NDArray[Any], observed: NDArray[Any]) -> tuple[float, float]:
    """The shift and blur, in points, that make the targets' bands most like the standards'."""
    effects, seen, overlap = _bands(effects, 1), design.T @ _bands(observed, 1), design.T @ design

    def likeness(trial: tuple[float, float]) -> float:
        moved = _moved(effects, *trial)
        return np.vdot(moved, seen) / np.sqrt(np.vdot(moved, overlap @ moved) + 1e-30)

    return max([(0.0, 0.0), *((shift, blur) for shift in _SHIFTS for blur in _BLURS)], key=likeness)


def _moved(x: NDArray[Any], shift: float, blur: float) -> NDArray[Any]:
    points = np.arange(x.shape[1], dtype=float)
    x = interpolate(x, points, points - shift)
    return gaussian_filter1d(x, blur, axis=1) if blur else x


def _bands(x: NDArray[Any], narrowest: float) -> NDArray[Any]:
    """Without the noise and the background."""
    broad = max(x.shape[1] / 50, 3)
    return gaussian_filter1d(x, narrowest, axis=1) - gaussian_filter1d(x, broad, axis=1)

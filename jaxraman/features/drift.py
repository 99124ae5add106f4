"""How spectra change when their instrument drifts, simulated so that features can learn to undo it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.features.algebra import fixed_normal, scipy_for, signed

DRAWS = 128
# Standard deviations. A fingerprint region spans about 1,700 cm-1, which links the first two.
_WAVENUMBERS = 2.5
_SHARE_OF_AXIS = 0.0015
_STRETCH = 0.5
_TILT = 0.04
_DIRECTIONS = 16
# A spectrum has had no drift or, at these log odds, one of so many times the usual variance.
_LOG_ODDS = -2.0
_STRENGTH = 2.0


def usual_shift(points: int, axis: NDArray[Any] | None = None, unit: str | None = None) -> float:
    """How many points a calibration is commonly out by."""
    if axis is None or unit != "cm-1" or points < 2:
        return _SHARE_OF_AXIS * points
    # An axis of few wavenumbers is more likely one of arbitrary numbers than a real one.
    return min(_WAVENUMBERS / float(np.median(np.abs(np.diff(axis)))), 4 * _SHARE_OF_AXIS * points)


def drifted(x: Any, shift: Any) -> Any:
    """Each spectrum after its own random shift, stretch, loss of resolution and tilt and bow of the response.

    It keeps its mean and spread, as it would under a normalisation.
    """
    xp, fft, points = x.__array_namespace__(), scipy_for(x, "fft"), x.shape[1]
    offset, stretch, blur, tilt, bow = fixed_normal(len(x), 5).T[:, :, None]
    index, across = np.arange(points, dtype=np.float32), np.linspace(-1, 1, points, dtype=np.float32)
    level = x.mean(axis=1, keepdims=True)
    x = x - level
    waves = fft.dct(x, norm="ortho", axis=1) * xp.exp(-((shift * blur * np.pi / points * index) ** 2) / 2)
    places = xp.clip(index + shift * (offset + _STRETCH * stretch * across), 0, points - 1)
    moved = _cubic(fft.idct(waves, norm="ortho", axis=1), places)
    moved += (moved - x.min(axis=1, keepdims=True)) * _TILT * (tilt * across + bow * across**2)
    moved -= moved.mean(axis=1, keepdims=True)
    return level + moved * x.std(axis=1, keepdims=True) / (moved.std(axis=1, keepdims=True) + 1e-20)


def learn_undoing(variance: Any, changes: Any) -> dict[str, Any]:
    """What `undone` needs, for uncorrelated components of this `variance` and what drifts add to them."""
    xp = variance.__array_namespace__()
    spread = (variance + 1e-4 * variance.max() + 1e-12) ** 0.5
    changes = changes / spread
    sizes, axes = xp.linalg.eigh(changes.T @ changes / len(changes))
    added, axes = _STRENGTH * xp.maximum(sizes[-_DIRECTIONS:], 0), signed(axes[:, -_DIRECTIONS:])
    axes = axes * (added / (1 + added)) ** 0.5
    return {
        "precision": spread**-2,
        "dimensions": (variance > 0).sum(),
        "to_drift": axes / spread[:, None],
        "from_drift": axes.T * spread,
        "drift_odds": _LOG_ODDS - xp.log1p(added).sum() / 2,
    }


def undone(learnt: dict[str, Any], z: Any, xp: Any) -> Any:
    """The expected components of each spectrum before its drift, if it has had one.

    Components and drifts are taken as normal. Whether there was a drift is judged by the spectrum's
    direction alone, so one that is like the training spectra, or only noisier, stays as it is.
    """
    along = z @ learnt["to_drift"]
    explained = (along * along).sum(axis=1) / ((z * z) @ learnt["precision"] + 1e-6)
    # The floor is above what single precision loses in the difference.
    odds = learnt["drift_odds"] - learnt["dimensions"] / 2 * xp.log(xp.maximum(1 - explained, 1e-4))
    chance = (1 + xp.tanh(odds / 2)) / 2
    return z - (along * chance[:, None]) @ learnt["from_drift"]


def _cubic(x: Any, places: Any) -> Any:
    """Catmull-Rom interpolation of each row at its own places; a linear one would blur as well."""
    xp = x.__array_namespace__()
    whole, padded = xp.floor(places), xp.pad(x, [(0, 0), (1, 2)], mode="edge")
    t, first = places - whole, whole.astype(np.int32) + padded.shape[1] * np.arange(len(x))[:, None]
    a, b, c, d = (xp.take(padded, first + tap) for tap in range(4))
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))

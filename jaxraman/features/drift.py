"""How spectra change when their instrument drifts, simulated so that features can learn to ignore it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.features.algebra import fixed_normal, scipy_for

DRAWS = 128
# Standard deviations. A fingerprint region spans about 1,700 cm-1, which links the first two.
_WAVENUMBERS = 2.5
_SHARE_OF_AXIS = 0.0015
_STRETCH = 0.5
_TILT = 0.04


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


def _cubic(x: Any, places: Any) -> Any:
    """Catmull-Rom interpolation of each row at its own places; a linear one would blur as well."""
    xp = x.__array_namespace__()
    whole, padded = xp.floor(places), xp.pad(x, [(0, 0), (1, 2)], mode="edge")
    t, first = places - whole, whole.astype(np.int32) + padded.shape[1] * np.arange(len(x))[:, None]
    a, b, c, d = (xp.take(padded, first + tap) for tap in range(4))
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))

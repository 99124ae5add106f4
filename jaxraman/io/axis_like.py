"""Whether a row or column of numbers that has no heading is an axis rather than a spectrum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_POINTS = 8
_MOST_FITTED = 512


def is_axis_like(values: NDArray[Any]) -> bool:
    """Whether the values run one way as smoothly as a spectrometer's calibration does.

    Running one way is not enough, since many near-infrared spectra do. An axis also follows a low polynomial
    to a fraction of a step. Rounding, a few gaps or joins between windows, and NaN at the ends are allowed
    for. A count such as 1, 2, 3 passes, so a caller that may meet row numbers must look for those itself.
    """
    values = np.asarray(values, float).ravel()
    known = np.flatnonzero(np.isfinite(values))
    if len(known) < _FEWEST_POINTS or known[-1] - known[0] >= len(known):
        return False
    values = values[known] if values[known[0]] < values[known[-1]] else values[known[::-1]]
    steps, most_joins = np.diff(values), min(len(values) // 20, 12)
    if np.count_nonzero(steps < 0) > most_joins or np.count_nonzero(steps > 0) < len(steps) / 8:
        return False
    if np.ptp(steps) < 1e-3 * steps[0]:
        return True
    rounding = _rounding(values)
    jolts = np.abs(np.diff(steps)) > 0.25 * np.abs(steps[1:]) + 2.01 * rounding
    windows = [window for window in np.split(values, np.flatnonzero(jolts) + 2) if len(window) > 1]
    if len(windows) > most_joins + 1:
        return False
    smooth = [w for w in windows if len(w) >= _FEWEST_POINTS and _is_calibrated(w, rounding)]
    return sum(map(len, smooth)) >= 0.9 * len(values)


def _is_calibrated(window: NDArray[Any], rounding: float) -> bool:
    if _is_smooth(window, rounding):
        return True
    if len(window) < 256:
        return False
    # Exposures that were stitched without a gap change the step a little at each join.
    stretches = np.array_split(window, 16)
    spans = np.array([np.ptp(stretch) for stretch in stretches])
    return bool(spans.max() < 5 * spans.min()) and sum(_is_smooth(s, rounding) for s in stretches) >= 11


def _rounding(values: NDArray[Any]) -> float:
    """The last decimal place that the largest values keep; 0 if they are not rounded."""
    largest = np.sort(np.abs(values))[-32:]
    for place in (1.0, 0.1, 0.01, 0.001):
        if (np.abs(largest - np.round(largest / place) * place) <= 1e-7 * largest).all():
            # Fractions that are rounded as coarsely as they rise are readings: an axis spans more than 1.
            return place if place < 0.01 * np.ptp(values) or place == 1 else 0.0
    return 0.0


def _is_smooth(window: NDArray[Any], rounding: float) -> bool:
    step = (window[-1] - window[0]) / (len(window) - 1)
    picked = np.linspace(0, len(window) - 1, min(len(window), _MOST_FITTED)).astype(int)
    powers = np.vander(picked * (2 / picked[-1]) - 1, 3 if len(window) < 50 else 5)
    values = window[picked]
    allowed = 0.8 * rounding + max(0.1 * step, 2e-4 * step * len(window))

    def fitted(curve: NDArray[Any]) -> NDArray[Any]:
        return powers @ np.linalg.lstsq(powers, curve)[0]

    if not step > 0:
        return False
    if np.abs(fitted(values) - values).max() <= allowed:
        return True
    # Even steps in wavelength are far from even in wavenumber, and the other way round.
    return bool(values.min() > 0 and np.abs(1 / fitted(1 / values) - values).max() <= allowed)

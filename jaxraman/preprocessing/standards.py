"""Finding the bands of a standard in its spectrum, and the error of the axis that they show."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from jaxraman.preprocessing.polynomial import orthonormal_polynomials, outside

# Raman shifts in cm-1, from ASTM E1840; silicon's is the usual value for an unstrained crystal.
STANDARDS = {
    "polystyrene": "620.9 795.8 1001.4 1031.8 1155.3 1450.5 1583.1 1602.3 2852.4 2904.5 3054.3",
    "paracetamol": "213.3 329.2 390.9 465.1 504.0 651.6 710.8 797.2 834.5 857.9 968.7 1105.5 1168.5 1236.8 "
    "1278.5 1323.9 1371.5 1515.1 1561.5 1648.4 2931.1 3064.6 3102.4 3326.6",
    "cyclohexane": "384.1 426.3 801.3 1028.3 1157.6 1266.4 1444.4 2664.4 2852.9 2923.8 2938.3",
    "silicon": "520.7",
}
_MOST_PEAKS = 40
_FINER = 10
_MOST_STRETCH = 0.04
_GUESSES_REFINED = 12
_EXPLAINED = 0.65


class Match(NamedTuple):
    """Known bands paired with measured peaks.

    Attributes:
        true, found: the positions of each pair.
        explained: the paired peaks' share of all the peaks, by squared height.
    """

    true: NDArray[np.float64]
    found: NDArray[np.float64]
    explained: float


def positions_of(standard: str) -> NDArray[np.float64]:
    """The bands of one of `STANDARDS`."""
    return np.array(STANDARDS[standard].split(), float)


def peaks_in(axis: NDArray[Any], bands: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The centres and heights of the clearest peaks of a spectrum that has no baseline."""
    # These are slow to import, and a loaded model does not need them.
    from scipy.interpolate import CubicSpline
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import find_peaks

    noise = np.median(np.abs(np.diff(bands, 2))) * 1.4826 / np.sqrt(6)
    points, between = np.arange(len(axis)), np.arange((len(axis) - 1) * _FINER + 1) / _FINER
    fine, at = CubicSpline(points, gaussian_filter1d(bands, 0.8))(between), np.interp(between, points, axis)
    least = max(4 * noise, 2e-3 * fine.max(), np.finfo(float).tiny)
    _, peaks = find_peaks(fine, height=least * 0.75, prominence=least, width=0, rel_height=0.35)
    clearest = np.sort(np.argsort(-peaks["prominences"])[:_MOST_PEAKS])
    centres = []
    for peak in clearest:  # the centroid of its top, which a neighbour's flank hardly moves
        top = slice(int(np.ceil(peaks["left_ips"][peak])), int(peaks["right_ips"][peak]) + 1)
        centres.append(np.average(at[top], weights=fine[top] - peaks["width_heights"][peak]))
    return np.array(centres), peaks["prominences"][clearest]


def match(
    known: NDArray[Any], peaks: NDArray[Any], heights: NDArray[Any], reach: float, near: float
) -> Match:
    """The pairing that the most and tallest peaks agree on, to within `near` once the axis is corrected.

    Any one or two pairs within `reach` are a guess at the shift and stretch. The best guesses are refined.
    """
    band, peak = np.nonzero(np.abs(known[:, None] - peaks) <= reach)
    if not band.size:
        return Match(known[:0], known[:0], 0.0)
    at, error = known[band], peaks[peak] - known[band]
    first, second = np.nonzero((at[:, None] < at) | np.eye(len(at), dtype=bool))
    slope = (error[second] - error[first]) / np.where(first == second, 1, at[second] - at[first])
    guesses = (known + error[first, None] + slope[:, None] * (known - at[first, None]))[
        np.abs(slope) <= _MOST_STRETCH
    ]
    worth = 0.5 + np.sqrt(heights / heights.max())

    def nearest(expected: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        closest = np.abs(expected[..., None] - peaks).argmin(-1)
        return closest, np.maximum(1 - ((expected - peaks[closest]) / near) ** 2, 0) * worth[closest]

    def refined(expected: NDArray[Any]) -> NDArray[Any]:
        for _ in range(4):
            closest, credit = nearest(expected)
            true, found = known[credit > 0], peaks[closest[credit > 0]]
            if len(true) > 2:
                expected = known + _fitted(true, found, 1 + (len(true) > 4))(known)
        return expected

    likeliest = np.argsort([-nearest(guess)[1].sum() for guess in guesses])[:_GUESSES_REFINED]
    closest, credit = max((nearest(refined(guesses[i])) for i in likeliest), key=lambda pair: pair[1].sum())
    by_credit = np.argsort(-credit)[: np.count_nonzero(credit)]
    paired = np.sort(by_credit[np.unique(closest[by_credit], return_index=True)[1]])  # a peak is one band
    # No one peak, such as a spike that was missed, may outweigh the rest.
    power = np.minimum(heights, np.sort(heights)[-min(len(paired), 3)]) ** 2
    return Match(known[paired], peaks[closest[paired]], power[closest[paired]].sum() / power.sum())


def is_convincing(found: Match, expected: int, is_whole: bool, near: float) -> bool:
    """Whether the spectrum is that of a standard with `expected` bands, whose list may not be whole."""
    count = len(found.true)
    if count < max(min(expected, 3), expected / 3, 1) or axis_error(found.true, found.found)[2] > near / 2:
        return False
    # A list of one's own may leave peaks out, but then nearly all that it holds must be there.
    return found.explained >= _EXPLAINED or (not is_whole and count >= 0.8 * expected)


def axis_error(true: NDArray[Any], found: NDArray[Any]) -> tuple[Polynomial, NDArray[np.bool_], float]:
    """`found - true` as a polynomial in `true`, the pairs that it rests on, and the error left.

    That error is the root mean square at each band of the fit to the others; NaN if there are too few.
    """
    kept = np.ones(len(true), bool)
    if len(true) < 3:
        return _fitted(true, found, len(true) - 1), kept, float("nan")
    while (count := int(kept.sum())) > 5 and count > 0.75 * len(true):
        residuals, leverage = _residuals(true[kept], found[kept], 2)
        surprise = residuals**2 / (1 - leverage)
        if surprise.max() <= 25 * ((residuals**2).sum() - surprise.max()) / (count - 4) + 1e-12:
            break
        kept[np.flatnonzero(kept)[surprise.argmax()]] = False
    errors = []
    for degree in range(2 + (kept.sum() >= 5) + (kept.sum() >= 9)):
        residuals, leverage = _residuals(true[kept], found[kept], degree)
        errors.append(float(np.sqrt(np.mean((residuals / (1 - leverage)) ** 2))))
    degree = next(degree for degree, error in enumerate(errors) if error <= 1.2 * min(errors))
    return _fitted(true[kept], found[kept], degree), kept, errors[degree]


def _fitted(true: NDArray[Any], found: NDArray[Any], degree: int) -> Polynomial:
    return Polynomial.fit(true, found - true, degree, domain=[true[0] - 1, true[-1] + 1])


def _residuals(true: NDArray[Any], found: NDArray[Any], degree: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of the polynomial's fit, and each pair's leverage on it."""
    basis = orthonormal_polynomials(true, degree)
    return outside(basis, found - true), (basis**2).sum(1)

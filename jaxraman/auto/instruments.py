"""Which spectra came from one instrument, and what another instrument might do to them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from jaxraman.spectra.folds import group_units

_FEWEST_SPECTRA = 10
_MOST_INSTRUMENTS = 16
_OUTLINE_POINTS = 32
_GAP_IN_DEVIATIONS = 4


def instrument_ids(x: NDArray[Any], y: NDArray[Any], named: Any = None) -> NDArray[np.intp]:
    """A number for each row's instrument: as `named`, or else as far as it is evident from the spectra.

    It is evident where a wide gap in their outlines parts them, and the targets, which have no NaN, do not
    explain it. Instruments that differ by less are taken as one.
    """
    if named is not None:
        return np.unique(group_units(np.asarray(named), np.zeros(len(x), int))[0], return_inverse=True)[1]
    parts = np.array_split(np.abs(x), min(_OUTLINE_POINTS, x.shape[1]), axis=1)
    outline = np.log(np.stack([part.mean(axis=1, dtype=float) for part in parts], axis=1) + 1e-38)
    ids, pending = np.zeros(len(x), np.intp), [np.arange(len(x))]
    while pending and ids.max() + 1 < _MOST_INSTRUMENTS:
        rows = pending.pop()
        if (beyond := _beyond_a_gap(outline[rows], y[rows])) is not None:
            ids[rows[beyond]] = ids.max() + 1
            pending += [rows[beyond], rows[~beyond]]
    return ids


def _beyond_a_gap(outline: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_] | None:
    if len(outline) < 2 * _FEWEST_SPECTRA:
        return None
    left, sizes, _ = np.linalg.svd(outline - outline.mean(axis=0), full_matrices=False)
    for scores in (left * sizes).T[:3]:
        inner = np.sort(scores)[_FEWEST_SPECTRA - 1 : len(scores) - _FEWEST_SPECTRA + 1]
        beyond = scores > inner[np.argmax(gaps := np.diff(inner))]
        if gaps.max() > 1e-6 and gaps.max() > _GAP_IN_DEVIATIONS * scores[beyond].std() / 2 + (
            _GAP_IN_DEVIATIONS * scores[~beyond].std() / 2
        ):
            between = beyond.var() * (y[beyond].mean(axis=0) - y[~beyond].mean(axis=0)) ** 2
            if (between <= y.var(axis=0) / 3).all():
                return beyond
    return None


def on_other_instruments(x: NDArray[Any], rng: np.random.Generator) -> NDArray[np.float64]:
    """Each row, simulated on an instrument of its own: another response, axis, resolution and background."""

    def curves(terms: int) -> NDArray[Any]:
        order = np.arange(terms)
        waves = np.cos(np.pi * order[:, None] * np.linspace(0, 1, x.shape[1]))
        return rng.normal(size=(len(x), terms)) / (1 + order) @ waves

    x = x * np.exp(0.1 * curves(16))
    slope = np.gradient(gaussian_filter1d(x, 2, axis=1), axis=1)
    moved = slope * curves(8) + 2 * np.gradient(slope, axis=1) * curves(8)
    return x + moved + 0.1 * x.std(axis=1, keepdims=True) * curves(32)

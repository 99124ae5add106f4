"""Neighbour whitening: a linear map that brings out what separates clusters, learnt without labels.

Neighbouring spectra mostly share a class, so their differences show the variation that does not matter:
noise, background, focus. Whitening by those differences shrinks it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, ndimage

from jaxraman import graph

_NEIGHBOURS = 5
_ROUNDS = 3


def neighbour_whitening(centred: NDArray[np.float32], width: int) -> NDArray[np.float64]:
    """``(points, at most width)``, widest direction first, that gives the median spectrum unit length."""
    waves = fft.dct(centred, norm="ortho", axis=1)
    gains = _wiener_gains(waves)
    axes = principal_axes(waves * gains, width) * gains[:, None]
    scores = waves @ axes.astype(np.float32)
    whitening = _whiten_differences(scores)
    whitening /= np.median(np.linalg.norm(scores @ whitening, axis=1)) or 1.0
    return fft.idct(axes @ whitening, norm="ortho", axis=0)


def principal_axes(centred: NDArray[np.float32], most: int) -> NDArray[np.float64]:
    """``(points, at most most)`` orthonormal axes, by subspace iteration from a fixed start."""
    count = max(min(most, len(centred) - 1, centred.shape[1]), 1)
    shape = centred.shape[1], min(count + 32, *centred.shape)
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        sketch = linalg.lu(centred @ basis, permute_l=True, check_finite=False)[0]
        basis = linalg.qr(centred.T @ sketch, mode="economic", check_finite=False)[0]
    scores = (centred @ basis).astype(float)
    return basis @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]


def _wiener_gains(waves: NDArray[np.float32]) -> NDArray[np.float32]:
    """A smoothing filter fitted to the data: bands are smooth, so the finest ripples show the noise.

    Without it, principal axes found from a few hundred noisy spectra are largely noise themselves.
    """
    squared = waves**2
    power = (squared / (squared.sum(axis=1, keepdims=True) + 1e-30)).mean(axis=0, dtype=float)
    power = np.maximum(ndimage.uniform_filter1d(power, max(len(power) // 50, 1), mode="nearest"), 1e-12)
    noise = np.median(power[len(power) // 2 :])
    # The second factor lifts sharp bands a little against broad backgrounds.
    return (np.maximum(1 - noise / power, 0.05) * (power / power.mean()) ** -0.15).astype(np.float32)


def _whiten_differences(scores: NDArray[np.float32]) -> NDArray[np.float64]:
    distinct = np.unique(scores, axis=0).astype(float)  # a duplicate shows no variation
    count, width = distinct.shape
    if count < 3:
        return np.eye(width)
    total = distinct.T @ distinct / count
    variance = np.diag(total)
    whitening = np.diag((variance + 1e-9 * variance.max()) ** -0.15)
    shrinkage = 0.05 + 0.7 * width / count
    for _ in range(_ROUNDS):  # better whitening finds better neighbours
        z = distinct @ whitening
        z = (z / (np.linalg.norm(z, axis=1, keepdims=True) + 1e-30)).astype(np.float32)
        gaps = (distinct[graph.neighbours(z, _NEIGHBOURS)[0]] - distinct[:, None]).reshape(-1, width)
        local = gaps.T @ gaps / len(gaps)
        local += shrinkage * np.trace(local) / width * np.eye(width)
        whitening = linalg.eigh(total, local)[1][:, ::-1]
    return whitening

"""Savitzky-Golay smoothing and derivatives."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from numpy.typing import NDArray

from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Blocks, Step

_EVEN_WITHIN = 0.01  # of a step, which allows for an axis that was rounded when it was written


class SavitzkyGolay(Step):
    """Smooth or differentiate with a polynomial fitted around each point, like `savgol_filter` in SciPy.

    On an uneven axis the polynomial is fitted to the points where they really lie.

    Args:
        window_length: an odd number of points; it is shortened to fit a spectrum that has fewer.
        polyorder: the polynomial's degree, less than `window_length`.
        deriv: the order of the derivative, per median step of the axis and not per unit; 0 smooths.

    >>> SavitzkyGolay(5, 2, deriv=1).fit_transform([[1, 4, 9, 16, 25, 36]]).round(6)
    array([[ 2.,  4.,  6.,  8., 10., 12.]])
    """

    _is_local = True

    def __init__(self, window_length: int = 11, polyorder: int = 3, deriv: int = 0) -> None:
        self.window_length = window_length
        self.polyorder = polyorder
        self.deriv = deriv

    def _prepare(self, blocks: Blocks) -> None:
        self._check_count("deriv")
        self._check_count("polyorder", least=self.deriv)
        self._check_count("window_length", least=self.polyorder + 1)
        if self.window_length % 2 == 0:
            raise self._bad_setting("window_length", "odd")
        width = min(self.window_length, self.n_features_in_ - 1 + self.n_features_in_ % 2)
        positions = self._positions()
        positions = (positions - positions[0]) / (np.median(np.diff(positions)) if len(positions) > 1 else 1)
        if np.abs(positions - np.linspace(0, positions[-1], len(positions))).max() < _EVEN_WITHIN:
            positions = np.arange(width, dtype=float)  # one window's middle row serves all but the ends
        self.weights_ = _weights(positions, width, min(self.polyorder, width - 1), self.deriv)

    def _kernels(self) -> list[Kernel]:
        return [Partial(_filter, self.weights_, self.deriv == 0)]

    def _sources(self, kept: slice) -> slice:
        points, width = self.n_features_in_, self.weights_.shape[1]
        start, stop, _ = kept.indices(points)
        return self._span(min(start - width // 2, points - width), max(stop + width // 2, width))


def _weights(positions: NDArray[Any], width: int, order: int, deriv: int) -> NDArray[np.float64]:
    """For each point, the weights on its window that give the fitted polynomial's derivative there."""
    if deriv > order:
        return np.zeros((len(positions), width))
    starts = np.clip(np.arange(len(positions)) - width // 2, 0, len(positions) - width)
    offsets = positions[starts[:, None] + np.arange(width)] - positions[:, None]
    reach = np.maximum(np.abs(offsets).max(1, keepdims=True), 1)
    powers = np.polynomial.polynomial.polyvander(offsets / reach, order)
    orthonormal, triangle = np.linalg.qr(powers)
    return np.linalg.solve(triangle, orthonormal.mT)[:, deriv] * math.factorial(deriv) / reach**deriv


def _filter(weights: jax.Array, keeps_level: bool, y: jax.Array) -> jax.Array:
    width, half = weights.shape[1], weights.shape[1] // 2
    first, sliding, last = jnp.split(weights, [half, len(weights) - half])
    level = y - y[0]  # so that a flat spectrum stays exactly flat
    middle = sum(sliding[:, k, None] * level[k : len(y) - width + 1 + k] for k in range(width))
    return jnp.concatenate([first @ level[:width], middle, last @ level[-width:]]) + keeps_level * y[0]

"""Savitzky-Golay smoothing and derivatives."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Blocks, Step


class SavitzkyGolay(Step):
    """Smooth or differentiate with a polynomial fitted around each point, like `savgol_filter` in SciPy.

    Args:
        window_length: an odd number of points; it is shortened to fit a spectrum that has fewer.
        polyorder: the polynomial's degree, less than `window_length`.
        deriv: the order of the derivative, taken per point and not per unit of the axis; 0 smooths.

    >>> SavitzkyGolay(5, 2, deriv=1).fit_transform([[1, 4, 9, 16, 25, 36]]).round(6)
    array([[ 2.,  4.,  6.,  8., 10., 12.]])
    """

    def __init__(self, window_length: int = 11, polyorder: int = 3, deriv: int = 0) -> None:
        self.window_length = window_length
        self.polyorder = polyorder
        self.deriv = deriv

    def _prepare(self, blocks: Blocks) -> None:
        from scipy.signal import savgol_filter  # slow to import, and a loaded model does not need it

        self._check_count("deriv")
        self._check_count("polyorder", least=self.deriv)
        self._check_count("window_length", least=self.polyorder + 1)
        if self.window_length % 2 == 0:
            raise self._bad_setting("window_length", "odd")
        width = min(self.window_length, self.n_features_in_ - 1 + self.n_features_in_ % 2)
        # Row i gives the fit at point i of a window: the middle row slides, and the others serve the ends.
        self.weights_ = savgol_filter(
            np.eye(width), width, min(self.polyorder, width - 1), self.deriv, axis=0
        )

    def _kernels(self) -> list[Kernel]:
        return [Partial(_filter, self.weights_, self.deriv == 0)]


def _filter(weights: jax.Array, keeps_level: bool, y: jax.Array) -> jax.Array:
    width, half = len(weights), len(weights) // 2
    level = y - y[0]  # so that a flat spectrum stays exactly flat
    middle = sum(weights[half, k] * level[k : len(y) - width + 1 + k] for k in range(width))
    start, end = weights[:half] @ level[:width], weights[half + 1 :] @ level[-width:]
    return jnp.concatenate([start, middle, end]) + keeps_level * y[0]

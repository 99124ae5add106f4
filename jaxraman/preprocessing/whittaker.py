"""Baselines by Whittaker smoothing, reweighted until the curve passes under the bands."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxraman.preprocessing.baseline import BaselineStep, iterate, relative_change
from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.recurrence import as_one_kernel, scan_points
from jaxraman.preprocessing.step import Blocks

# (spectra, residuals, weights, iteration) -> the next weights, and how far each spectrum is from settling
Reweight = Callable[[jax.Array, jax.Array, jax.Array, jax.Array], tuple[jax.Array, jax.Array]]

# The weights are added to `lam`, so rounding takes more of their digits the larger it is.
_STIFFEST_ACCURATE, _STIFFEST_SOLVABLE = 1e10, 1e13


class _Whittaker(BaselineStep):
    lam: float | str
    max_iter: int
    tol: float

    def _prepare(self, blocks: Blocks) -> None:
        if self.lam == "auto":
            # The penalty on a given curve falls as the fourth power of the number of points that sample it.
            self.lam_ = min(float(type(self)().lam) * (self.n_features_in_ / 1000) ** 4, _STIFFEST_ACCURATE)
        else:
            self._check_number("lam", below=_STIFFEST_SOLVABLE)
            self.lam_ = float(self.lam)
        self._check_count("max_iter")
        self._check_number("tol", above=-np.inf)

    def _estimator(self) -> Kernel:
        return Partial(_reweighted, self._reweight(), self.lam_, int(self.max_iter), float(self.tol))

    def _reweight(self) -> Reweight:
        raise NotImplementedError


class AsLS(_Whittaker):
    """Asymmetric least squares baseline correction (Eilers and Boelens, 2005).

    Args:
        lam: the stiffness of the baseline. "auto" is the default at 1,000 points, scaled to other lengths.
        p: the weight of points above the baseline; those below get ``1 - p``.
        max_iter: the most times to reweight.
        tol: stop when the weights change by less than this share.

    >>> AsLS().fit_transform([[1, 2, 3, 14, 5, 6, 7]]).round().astype(int)
    array([[ 0,  0,  0, 10,  0,  0,  0]])
    """

    def __init__(
        self, lam: float | str = 1e6, p: float = 0.01, max_iter: int = 50, tol: float = 1e-3
    ) -> None:
        self.lam = lam
        self.p = p
        self.max_iter = max_iter
        self.tol = tol

    def _prepare(self, blocks: Blocks) -> None:
        super()._prepare(blocks)
        self._check_number("p", below=1)

    def _reweight(self) -> Reweight:
        return Partial(_asymmetric, float(self.p))


class ArPLS(_Whittaker):
    """Asymmetrically reweighted penalised least squares (Baek et al., 2015), which runs through the noise.

    Args:
        lam: the stiffness of the baseline. "auto" is the default at 1,000 points, scaled to other lengths.
        max_iter: the most times to reweight.
        tol: stop when the weights change by less than this share.
    """

    def __init__(self, lam: float | str = 1e5, max_iter: int = 50, tol: float = 1e-3) -> None:
        self.lam = lam
        self.max_iter = max_iter
        self.tol = tol

    def _reweight(self) -> Reweight:
        return Partial(_logistic)


class AirPLS(_Whittaker):
    """Adaptive iteratively reweighted penalised least squares (Zhang et al., 2010).

    Args:
        lam: the stiffness of the baseline. "auto" is the default at 1,000 points, scaled to other lengths.
        max_iter: the most times to reweight.
        tol: stop when what lies below the baseline is less than this share of the spectrum.
    """

    def __init__(self, lam: float | str = 1e6, max_iter: int = 50, tol: float = 1e-3) -> None:
        self.lam = lam
        self.max_iter = max_iter
        self.tol = tol

    def _reweight(self) -> Reweight:
        return Partial(_exponential)


def _reweighted(reweight: Reweight, lam: float, max_iter: int, tol: float, y: jax.Array) -> jax.Array:
    if len(y) < 3:
        return y
    # Without its offset a flat spectrum gives exact zeros, not rounding noise for a scaler to blow up.
    level = y - y[0]

    def advance(weights: jax.Array, count: jax.Array) -> Any:
        baseline = as_one_kernel(_smooth, level, weights, lam)
        weights, change = reweight(y, level - baseline, weights, count)
        return baseline, weights, ~(change >= tol)

    return y[0] + iterate(advance, level, jnp.ones_like(y), max_iter + 1)


def _smooth(y: jax.Array, weights: jax.Array, lam: float) -> jax.Array:
    """Solve ``(W / lam + D'D) z = W y / lam`` for second differences D, by pentadiagonal elimination."""
    # The outermost band of D'D is all ones, and elimination leaves it so.
    bands = np.stack([np.convolve(np.ones(len(y) - 2), band) for band in ([1, 4, 1], [-2, -2, 0])], axis=1)

    def eliminate(above: Any, point: Any) -> Any:
        inverse_1, inverse_2, upper_1, right_1, right_2 = above  # from one and two rows up
        band, weight, value = point
        weight, factor = weight * (1 / lam), upper_1 * inverse_1
        inverse = 1 / (band[0] + weight - inverse_2 - factor * upper_1)
        upper, right = band[1] - factor, weight * value - inverse_2 * right_2 - factor * right_1
        return (inverse, inverse_1, upper, right, right_1), (inverse, upper, right)

    def substitute(below: Any, point: Any) -> Any:
        inverse, upper, right = point
        z = inverse * (right - below[1] - upper * below[0])
        return (z, below[0]), z

    zero = jnp.zeros_like(y[0])
    triangle = scan_points(eliminate, (zero,) * 5, (bands, weights, y))
    return scan_points(substitute, (zero, zero), triangle, reverse=True)


def _asymmetric(p: float, y: Any, residual: Any, weights: Any, iteration: Any) -> tuple[Any, Any]:
    new = jnp.where(residual > 0, p, 1 - p)
    return new, relative_change(weights, new)


def _logistic(y: Any, residual: Any, weights: Any, iteration: Any) -> tuple[Any, Any]:
    below, count = _negative_part(residual)
    mean = below.sum(0) / count
    spread = jnp.sqrt(((below**2).sum(0) - count * mean**2) / (count - 1))
    new = 1 / (1 + jnp.exp((residual - (2 * spread - mean)) * (2 / spread)))
    return new, jnp.where(count < 2, -jnp.inf, relative_change(weights, new))


def _exponential(y: Any, residual: Any, weights: Any, iteration: Any) -> tuple[Any, Any]:
    below, count = _negative_part(residual)
    total = below.sum(0)
    new = jnp.where(below < 0, jnp.exp(below * (jnp.minimum(iteration + 1, 50) / total)), 0)
    return new, jnp.where(count < 2, -jnp.inf, -total / jnp.abs(y).sum(0))


def _negative_part(residual: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The residuals with zeros for those above the baseline, and how many lie below it."""
    return jnp.minimum(residual, 0), jnp.where(residual < 0, 1.0, 0.0).sum(0)

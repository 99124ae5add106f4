"""Baselines by Whittaker smoothing, reweighted until the curve passes under the bands."""

from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from numpy.typing import NDArray

from jaxraman.preprocessing.baseline import BaselineStep
from jaxraman.preprocessing.engine import Fixed, Kernel, Uneven
from jaxraman.preprocessing.recurrence import as_one_kernel, iterate_in_turn, scan_points
from jaxraman.preprocessing.step import Blocks

# (area under the spectrum, residuals, weights, iteration) -> the next weights, and how far from settling
Reweight = Callable[[jax.Array, jax.Array, jax.Array, jax.Array], tuple[jax.Array, jax.Array]]

_STIFFEST = 1e18  # beyond this, products of weights over `lam` fall below what float32 holds
# Added, as a share of the spectrum's range, to what a noiseless or flat spectrum would make zero.
_TINY = 1e-15


class _Whittaker(BaselineStep):
    lam: float | str
    max_iter: int
    tol: float
    _iterations: ClassVar[type[Fixed]] = Fixed

    def _prepare(self, blocks: Blocks) -> None:
        if self.lam == "auto":
            # The penalty on a given curve falls as the fourth power of the number of points that sample it.
            self.lam_ = min(float(type(self)().lam) * (self.n_features_in_ / 1000) ** 4, _STIFFEST)
        else:
            self._check_number("lam", below=_STIFFEST)
            self.lam_ = float(self.lam)
        self._check_count("max_iter")
        self._check_number("tol", above=-np.inf)

    def _estimator(self) -> Kernel:
        return Partial(
            _reweighted, self._reweight(), self.lam_, self._iterations(self.max_iter), float(self.tol)
        )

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

    _iterations = Uneven  # the slowest of sixteen spectra takes twice their mean

    def __init__(self, lam: float | str = 1e5, max_iter: int = 50, tol: float = 1e-3) -> None:
        self.lam = lam
        self.max_iter = max_iter
        self.tol = tol

    def _reweight(self) -> Reweight:
        return Partial(through_the_noise)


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
    # `_smooth` takes points from the two ends in turn, and the weights do not mind their order.
    points = np.arange(-(len(y) % 2), len(y))
    order = np.column_stack([points, points[::-1]]).ravel()[len(y) % 2 : len(points)]

    # A straight line passes through the smoother as it is, and what is left is smaller and rounds less.
    def line(at: NDArray[Any]) -> jax.Array:
        return y[0] + (y[-1] - y[0]) * (at / (len(y) - 1))[:, None]  # exact for a flat spectrum

    level, span = unit_sized(y.at[order].get(mode="clip") - line(order))
    advance, given = Partial(_smooth_and_reweight, reweight, lam, tol), (jnp.abs(y).sum(0) / span, level)
    baseline = iterate_in_turn(max_iter + 1, advance, given, level, jnp.ones_like(y, jnp.float32))
    return line(np.arange(len(y))) + span * baseline.at[np.argsort(order)].get(mode="clip")


def unit_sized(y: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each spectrum within -1 and 1, and the factor that restores it, which gradients take as a constant."""
    span = jax.lax.stop_gradient(jnp.abs(y).max(0))
    span = jnp.where(span > 0, span, 1)
    return y / span, span


def _smooth_and_reweight(
    reweight: Reweight, lam: float, tol: float, given: Any, weights: Any, count: Any
) -> Any:
    area, level = given
    odd = len(level) % 2  # a point of no weight before the first changes nothing
    pairs = (jnp.pad(each, ((odd, 0), (0, 0))).reshape(-1, 2 * level.shape[1]) for each in (level, weights))
    baseline = as_one_kernel(_smooth, *pairs, lam).reshape(len(level) + odd, -1)[odd:]
    # Weights need few digits, and in float32 they cost half as much.
    weights, change = reweight(area, (level - baseline).astype(weights.dtype), weights, count)
    return baseline, weights.astype(jnp.float32), ~(change >= tol)


def _smooth(y: jax.Array, weights: jax.Array, lam: float) -> jax.Array:
    """The z that minimises ``sum(weights * (y - z)**2) / lam + sum(diff(z, 2)**2)``.

    Banded elimination adds the weights to numbers `lam` times their size, which float32 does not survive.
    This carries the least cost of the points so far instead, as a quadratic in the curve's level z and slope
    s: ``a z z - 2 b z s + c s s - 2 p z - 2 q s``. It is an information filter and its smoother.

    It works inwards from both ends at once, which halves the steps and fills the vector registers: row i of
    each array holds every spectrum's point i, and then every spectrum's point i from the end.
    """

    def absorb(cost: Any, point: Any) -> Any:
        (a, b, c, p, q), (weight, value) = cost, point
        b, c, q = b + a, c + 2 * b + a, q - p  # in terms of this point's level
        k = 1 / (1 + c)  # and of its slope, the last one's being chosen at its best
        weight = weight.astype(value.dtype) * (1 / lam)
        return (a - b * (b * k) + weight, b * k, c * k, p + b * (q * k) + weight * value, q * k), (
            k,
            b * k,
            q * k,
        )

    def step_back(curve: Any, point: Any) -> Any:
        (level, slope), (k, b, q) = curve, point
        slope = k * slope + q + b * level
        return (level - slope, slope), level

    costs, choices = scan_points(absorb, (jnp.zeros_like(y[0]),) * 5, (weights, y))
    # Where the halves meet, the right one's level is z + s and its slope is -s.
    (a, a2), (b, b2), (c, c2), (p, p2), (q, q2) = (cost.reshape(2, -1) for cost in costs)
    a, b, c, p, q = a + a2, b - a2 - b2, c + a2 + 2 * b2 + c2, p + p2, q + p2 - q2
    level = (p + b / c * q) / (a - b / c * b)
    slope = (q + b * level) / c
    middle = jnp.concatenate([level, level + slope]), jnp.concatenate([slope, -slope])
    return scan_points(step_back, middle, choices, reverse=True)[1]


def _asymmetric(p: float, area: Any, residual: Any, weights: Any, iteration: Any) -> tuple[Any, Any]:
    new = jnp.where(residual > 0, jnp.asarray(p, residual.dtype), jnp.asarray(1 - p, residual.dtype))
    return new, _relative_change(weights, new)


def through_the_noise(area: Any, residual: Any, weights: Any, iteration: Any) -> tuple[Any, Any]:
    """arPLS's weights: 1 within the noise, which the points below the curve measure, and 0 on the bands."""
    below, count = _negative_part(residual)
    enough = jnp.maximum(count, 2)
    mean = below.sum(0) / enough
    spread = jnp.sqrt(jnp.maximum(((below**2).sum(0) - enough * mean**2) / (enough - 1), _TINY**2))
    new = jax.nn.sigmoid((2 * spread - mean - residual) * (2 / spread))
    return new, jnp.where(count < 2, -jnp.inf, _relative_change(weights, new))


def _exponential(area: Any, residual: Any, weights: Any, iteration: Any) -> tuple[Any, Any]:
    below, count = _negative_part(residual)
    total = below.sum(0) - _TINY
    new = jnp.where(below < 0, jnp.exp(below * (jnp.minimum(iteration + 1, 50) / total)), 0)
    return new, jnp.where(count < 2, -jnp.inf, -total / area)


def _negative_part(residual: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The residuals with zeros for those above the baseline, and how many lie below it."""
    below = jnp.minimum(residual, 0)
    # XLA does not vectorise a count of comparisons.
    return below, jax.lax.stop_gradient(jnp.minimum(below * -1e30, 1)).sum(0)


def _relative_change(old: jax.Array, new: jax.Array) -> jax.Array:
    return jnp.linalg.norm(new - old, axis=0) / jnp.linalg.norm(old, axis=0)

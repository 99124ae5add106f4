"""Steps that bring each spectrum to a common scale. One with nothing to divide by becomes zeros."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Blocks, Step


class MinMax(Step):
    """Scale each spectrum to run from 0 to 1.

    >>> MinMax().fit_transform([[2, 4, 10]])
    array([[0.  , 0.25, 1.  ]])
    """

    def _kernels(self) -> list[Kernel]:
        return [Partial(_min_max)]


class SNV(Step):
    """Standard normal variate: give each spectrum a mean of 0 and a (population) standard deviation of 1."""

    def _kernels(self) -> list[Kernel]:
        return [Partial(_standardise)]


class VectorNorm(Step):
    """Divide each spectrum by its Euclidean length."""

    def _kernels(self) -> list[Kernel]:
        return [Partial(_by_length)]


class MeanNorm(Step):
    """Divide each spectrum by the size of its mean, or by half its mean absolute value if that is more.

    A baseline that ran too high leaves a mean near zero, which would blow the spectrum up or flip it.
    """

    def _kernels(self) -> list[Kernel]:
        return [Partial(_by_mean)]


class PeakNorm(Step):
    """Divide each spectrum by the size of its highest point, or of a reference band's.

    Args:
        position: where the band is, in the unit of the axis, which needs `Spectra`; None searches everywhere.
        tolerance: how far from `position` to search. The nearest point always counts.
    """

    def __init__(self, position: float | None = None, tolerance: float = 10.0) -> None:
        self.position = position
        self.tolerance = tolerance

    def _prepare(self, blocks: Blocks) -> None:
        self.searched_ = np.ones(self.n_features_in_, bool)
        if self.position is None:
            return
        self._check_number("position", above=-np.inf)
        self._check_number("tolerance", above=-np.inf)
        axis = self._known_axis()
        distance = np.abs(axis - self.position)
        if distance.min() > self.tolerance and not axis[0] <= self.position <= axis[-1]:
            raise self._bad_setting("position", f"on the axis, {axis[0]:g}-{axis[-1]:g} {self.unit_}")
        self.searched_ = distance <= max(self.tolerance, distance.min())

    def _kernels(self) -> list[Kernel]:
        return [Partial(_by_peak, self.searched_)]


def divide(y: jax.Array, scale: jax.Array) -> jax.Array:
    """Each spectrum over the size of its `scale`, or zeros where that is no more than rounding error."""
    scale = jnp.abs(scale)
    return y / jnp.where(scale > 1e-13 * jnp.abs(y).max(0), scale, jnp.inf)


def _min_max(y: jax.Array) -> jax.Array:
    return divide(y - y.min(0), jnp.ptp(y, 0))


def _standardise(y: jax.Array) -> jax.Array:
    level = y - y[0]  # exactly zero for a flat spectrum, whose mean may be rounded
    centred = level - level.mean(0)
    return divide(centred, _root((centred**2).mean(0)))


def _by_length(y: jax.Array) -> jax.Array:
    return divide(y, _root((y**2).sum(0)))


def _root(squares: jax.Array) -> jax.Array:
    """The square root, with a finite gradient for a flat spectrum."""
    return jnp.where(squares == 0, 0, jnp.sqrt(jnp.where(squares == 0, 1, squares)))


def _by_mean(y: jax.Array) -> jax.Array:
    return divide(y, jnp.maximum(jnp.abs(y.mean(0)), jnp.abs(y).mean(0) / 2))


def _by_peak(searched: jax.Array, y: jax.Array) -> jax.Array:
    return divide(y, jnp.where(searched[:, None], y, -jnp.inf).max(0))

"""What the baseline corrections share."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Step


class BaselineStep(Step):
    """A step that estimates each spectrum's baseline and subtracts it. A subclass gives `_estimator`."""

    def baseline(self, X: Any) -> Any:
        """The baselines that `transform` subtracts: `Spectra` for `Spectra`, and otherwise an array."""
        return self._apply(X, lambda: [self._estimator()])

    def _kernels(self) -> list[Kernel]:
        return [Partial(_subtract, self._estimator())]

    def _estimator(self) -> Kernel:
        raise NotImplementedError


def _subtract(estimator: Kernel, y: jax.Array) -> jax.Array:
    return y - estimator(y)


def iterate(advance: Callable[[Any, Any], tuple[Any, jax.Array]], state: Any, most: Any) -> Any:
    """Repeat ``state, settled = advance(state, count)``, up to `most` times, for each spectrum on its own.

    The last axis of each array in `state` runs over the spectra. Once a spectrum has settled its state is
    frozen, so that its result does not depend on how long the others in its chunk take.
    """

    def unfinished(carry: Any) -> jax.Array:
        _, settled, count = carry
        return (count < most) & ~settled.all()

    def once(carry: Any) -> Any:
        old, settled, count = carry
        new, settles = advance(old, count)
        return jax.tree.map(lambda a, b: jnp.where(settled, a, b), old, new), settled | settles, count + 1

    spectra = jax.tree.leaves(state)[0].shape[-1]
    return jax.lax.while_loop(unfinished, once, (state, jnp.zeros(spectra, bool), 0))[0]


def relative_change(old: jax.Array, new: jax.Array) -> jax.Array:
    """How far each spectrum's column has moved, as a share of its length."""
    return jnp.linalg.norm(new - old, axis=0) / jnp.linalg.norm(old, axis=0)

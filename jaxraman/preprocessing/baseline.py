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


def iterate(
    advance: Callable[[Any, jax.Array], tuple[Any, Any, jax.Array]], result: Any, state: Any, most: int
) -> Any:
    """The last result of ``result, state, settled = advance(state, count)``, repeated up to `most` times.

    The last axis of each array runs over the spectra. One that has settled keeps the state it had, so it
    gives the same result again however long the others in its chunk take.
    """

    def unfinished(carry: Any) -> jax.Array:
        *_, settled, count = carry
        return (count < most) & ~settled.all()

    def once(carry: Any) -> Any:
        _, old, settled, count = carry
        result, new, settles = advance(old, count)
        settled |= settles
        state = jax.tree.map(lambda kept, moved: jnp.where(settled, kept, moved), old, new)
        return result, state, settled, count + 1

    spectra = jax.tree.leaves(state)[0].shape[-1]
    return jax.lax.while_loop(unfinished, once, (result, state, jnp.zeros(spectra, bool), 0))[0]


def relative_change(old: jax.Array, new: jax.Array) -> jax.Array:
    """How far each spectrum's column has moved, as a share of its length."""
    return jnp.linalg.norm(new - old, axis=0) / jnp.linalg.norm(old, axis=0)

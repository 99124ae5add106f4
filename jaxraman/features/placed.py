"""Spectra on an accelerator, and the programs that learn and apply a feature map there."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxraman._runtime.blocks import SAMPLE_ROWS
from jaxraman.features import maps

# Rows are padded to one of these, so that folds and data sets share a compilation.
_SIZES = (256, 1024, SAMPLE_ROWS)


class Placed(NamedTuple):
    """Some `rows` of the spectra `x`, which lie on the device once however many folds index them."""

    x: Array
    rows: NDArray[np.int32]

    @classmethod
    def of(cls, x: NDArray[np.float32]) -> "Placed":
        """Every row of `x`."""
        padded = np.pad(x, [(0, -len(x) % _SIZES[-1]), (0, 0)])
        return cls(jax.device_put(padded), np.arange(len(x), dtype=np.int32))

    def subset(self, rows: Any) -> "Placed":
        return self._replace(rows=self.rows[rows])

    def learn(self, kind: str, shift: float) -> maps.Features:
        """What `maps.FeatureLearner` learns from these rows, of which there are at most a sample's."""
        size = next(size for size in _SIZES if size >= len(self.rows))
        return jax.device_get(_learn(kind, self.x, np.resize(self.rows, size), len(self.rows), shift))

    def apply(self, features: maps.Features) -> NDArray[np.float32]:
        """The features of these rows."""
        return np.asarray(_apply(features, self.x, self.rows))


@partial(jax.jit, static_argnums=0)
def _learn(kind: str, x: Array, rows: Array, count: Array, shift: Array) -> maps.Features:
    with jax.default_matmul_precision("highest"):
        return maps.FeatureLearner(x[rows], shift, count).learn(kind)


@jax.jit
def _apply(features: maps.Features, x: Array, rows: Array) -> Array:
    with jax.default_matmul_precision("highest"):
        return maps.apply(features, x[rows], jnp)

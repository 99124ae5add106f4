"""The base of the methods whose networks centre plain spectra."""

from collections.abc import Mapping
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxraman.networks.standardised import INPUT
from jaxraman.training import Method, TrainingSet, Tree, static


class Standardising(Method):
    """Keeps the training spectra's mean and spread among the network's variables.

    Attributes:
        standardise: whether to; learnt features are centred already.
    """

    standardise: bool = static(True)

    @classmethod
    def of(cls, given: Mapping[str, Any], rows: int) -> Self:
        start, plain = given.get("start"), given.get("features", "spectra") == "spectra"
        return super().of({"standardise": plain if start is None else INPUT in start.weights_, **given}, rows)

    def init(self, key: Array, data: TrainingSet) -> tuple[Tree, Tree]:
        params, state = super().init(key, data)
        if self.standardise:
            # The rows that pad `x` are zero.
            mean = jnp.sum(data.x, axis=0) / data.n_rows
            state[INPUT] = {"mean": mean, "spread": jnp.where(data.spread > 1e-6, data.spread, 1)}
        return params, state

"""GNNE: a network that keeps the edges of a kNN graph short (doi 10.1007/s12145-022-00917-1)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from jaxraman import augment, graph, losses
from jaxraman.errors import InputError
from jaxraman.methods.standardising import Standardising
from jaxraman.networks.standardised import StandardisedGNNE
from jaxraman.training import Step, Terms, TrainingSet, Tree, static

_EDGES_A_ROW = 64


class GNNEMethod(Standardising):
    """See `jaxraman.GNNE` for the settings. Defaults: published."""

    batch_size: int = static(1000)
    n_components: int = static(2)
    n_neighbors: int = static(15, least=2)
    neighbor_search: str = static("auto", choices=("auto", "exact", "pynndescent"))
    hidden: tuple[int, ...] = static((128, 64))
    dropout: float = static(0.1)
    negatives: int = static(5)
    adamax: bool = static(True)
    noisy: bool = static(False)
    noise: float = 0.0
    u: float = 1.9289
    v: float = 0.7914
    repulsion: float = 1.0
    softening: float = 0.0
    ramp: float = 0.0

    # Eight bits of mantissa would put the embedding on a visible grid.
    tolerates_bfloat16: ClassVar[bool] = False
    usual_steps: ClassVar[int] = 1000
    graph_bytes: ClassVar[int] = 2200
    published: ClassVar[Mapping[str, Any]] = {
        "features": "spectra",
        "preprocessing": "gnne",
        "neighbor_search": "pynndescent",
        "min_dist": None,
        "steps": None,
        "epochs": 10,
    }

    @classmethod
    def of(cls, given: Mapping[str, Any], rows: int) -> Self:
        method = super().of({"noisy": bool(given.get("noise")), **given}, rows)
        if (min_dist := given.get("min_dist")) is not None:
            if not (isinstance(min_dist, Real) and 0 <= float(min_dist) <= 1):
                raise InputError(f"min_dist must be None or a number from 0 to 1, not {min_dist!r}.")
            u, v = graph.similarity_shape(float(min_dist))
            method = method.replace(u=u, v=v)
        if given.get("epochs") is None or given.get("steps") is not None:
            return method
        # By Eq. 3 and 4, the weights sum to at most this.
        weight = 2 * rows * math.log2(max(method.n_neighbors, 2))
        draws = given["epochs"] * weight * (50 if rows <= 10_000 else 20)
        return method.replace(steps=math.ceil(draws / max(method.batch_size, 1)))

    def network(self, slots: int) -> StandardisedGNNE:
        return StandardisedGNNE(self.n_components, self.hidden, self.dropout)

    def edges(self, x: NDArray[Any]) -> NDArray[np.int32]:
        weights = graph.fuzzy_weights(*graph.neighbours(x, self.n_neighbors, self.neighbor_search))
        return graph.draw_edges(weights, _EDGES_A_ROW * len(x))

    def sample(self, key: Array, data: TrainingSet) -> Array:
        edges_key, noise_key = jax.random.split(key)
        ends = jnp.concatenate(data.draw_edges(edges_key, self.batch_size))
        return augment.add_noise(noise_key, ends, self.noise * data.spread) if self.noisy else ends

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        outputs, state = step.forward(params, state, batch)
        heads, tails = jnp.split(outputs.embedding, 2)
        # The edges come in random order, so the tails of the next few are random points.
        following = (np.arange(1, self.negatives + 1)[:, None] + np.arange(len(tails))) % len(tails)
        repulsion = self.repulsion * step.ramp(self.ramp)
        cost = losses.edge_cross_entropy(
            heads, tails, tails[following], self.u, self.v, repulsion, self.softening
        )
        return {"cross-entropy": cost}, state

    def optimizer(self) -> optax.GradientTransformation:
        return (optax.adamaxw if self.adamax else optax.adamw)(self.rate, weight_decay=self.weight_decay)


@dataclass(repr=False, eq=False, kw_only=True)
class GNNEDefaults:
    """The arguments of `jaxraman.GNNE`, which describes them, with our defaults."""

    features: str = "blend"
    n_neighbors: int = 15
    neighbor_search: str = "auto"
    min_dist: float | None = 0.25
    hidden: Sequence[int] = (128, 64, 64)
    dropout: float = 0.0
    noise: float = 0.1
    negatives: int = 8
    repulsion: float = 2.0
    softening: float = 0.1
    ramp: float = 0.5
    adamax: bool = False
    epochs: int | None = None
    steps: int | None = None
    batch_size: int = 256
    learning_rate: float = 1.5e-2
    decay: float = 1.0
    weight_decay: float = 0.0

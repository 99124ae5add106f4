"""GNNE, for maps of spectra in a few dimensions."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman import graph
from jaxraman.errors import InputError
from jaxraman.estimators.roles import EmbeddingMixin
from jaxraman.estimators.sharing import Shared
from jaxraman.methods.gnne import GNNEMethod
from jaxraman.preprocessing import recipe


@dataclass(repr=False, eq=False)
class GNNE(EmbeddingMixin):
    """A network that maps spectra to a few dimensions, keeping neighbours together.

    Args:
        n_components: dimensions of the embedding.
        features: "blend" (principal components with a little of the whitened ones), "whitened", or
            "spectra" as given. The graph is built on the same features.
        n_neighbors: of each spectrum in the graph; fewer if there are not so many.
        neighbor_search: "exact", "pynndescent", or "auto": exact up to 100,000 spectra.
        min_dist: how close neighbours may lie in the embedding; None for the paper's printed constants.
        hidden: widths of the SELU layers.
        dropout: the alpha-dropout rate.
        noise: added to the network's input, relative to the features' spread.
        negatives: random spectra that each edge's head is pushed from.
        repulsion: the weight of each push.
        softening: bounds the push between points that nearly coincide.
        ramp: the fraction of the fit over which the push fades in, so that clusters form before they part.
        adamax: the paper's optimiser, rather than Adam.
        epochs: if given, replaces `steps`. An epoch draws an edge of full weight about 50 times.
        batch_size: edges a step.

    The other arguments are `NeuralEstimator`'s.
    """

    method_type = GNNEMethod

    n_components: int = 2
    _: KW_ONLY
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
    steps: int = 1500
    batch_size: int = 256
    learning_rate: float = 1e-2
    decay: float = 1.0
    weight_decay: float = 0.0

    @classmethod
    def paper(cls, n_components: int = 2, **changes: Any) -> Self:
        """With the published settings, and any `changes`."""
        epochs = None if "steps" in changes else 10
        published = cls._published(
            features="spectra",
            preprocessing=recipe("gnne"),
            min_dist=None,
            epochs=epochs,
            n_components=n_components,
        )
        return cls(**published | changes)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        """Train on the spectra `X`, and give their coordinates."""
        shared = Shared()
        return self._fit(X, y, shared)._training_output(X, shared, "embedding")

    def _settings(self, rows: int) -> dict[str, Any]:
        settings = super()._settings(rows) | {"noisy": bool(self.noise)}
        if self.min_dist is not None:
            if not (isinstance(self.min_dist, Real) and 0 <= self.min_dist <= 1):
                raise InputError(f"min_dist must be None or a number from 0 to 1, not {self.min_dist!r}.")
            settings["u"], settings["v"] = graph.similarity_shape(self.min_dist)
        if self.epochs is not None:
            # By Eq. 3 and 4, the weights sum to at most this.
            weight = 2 * rows * math.log2(max(self.n_neighbors, 2))
            draws = self.epochs * weight * (50 if rows <= 10_000 else 20)
            settings["steps"] = math.ceil(draws / max(self.batch_size, 1))
        return settings

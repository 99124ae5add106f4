"""GNNE, for maps of spectra in a few dimensions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from jaxraman.estimators.neural import NeuralEstimator
from jaxraman.features.prepared import Prepared
from jaxraman.methods.gnne import GNNEDefaults, GNNEMethod
from jaxraman.tasks.maps import Maps


class EmbeddingMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """What scikit-learn asks of a transformer whose output is its network's embedding."""

    weights_: Any

    @property
    def _n_features_out(self) -> int:
        return self.weights_["params"]["embedding"]["kernel"].shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@dataclass(repr=False, eq=False)
class GNNE(EmbeddingMixin, GNNEDefaults, NeuralEstimator):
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
        epochs: in place of `steps`. An epoch draws an edge of full weight about 50 times.
        batch_size: edges a step.

    The other arguments are `NeuralEstimator`'s.
    """

    task = Maps()
    method_type = GNNEMethod

    n_components: int = 2

    def transform(self, X: Any) -> NDArray[np.float32]:
        """``(spectra, dimensions)`` coordinates."""
        return self._run(self.predictor(), X)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        """Train on the spectra `X`, and give their coordinates."""
        prepared = Prepared.of(X)
        if self.fit(prepared).start is not None:
            return self.transform(X)
        return self._training_answers(
            self.predictor(), prepared.view(self.preprocessing).featured(self.features)
        )

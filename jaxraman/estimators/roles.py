"""What makes a neural estimator a classifier, a clusterer or an embedder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags

from jaxraman.errors import InputError
from jaxraman.estimators.featured import FeaturedClassifier
from jaxraman.estimators.neural import Labels, NeuralEstimator
from jaxraman.estimators.sharing import Shared
from jaxraman.training import Fit


class NeuralClassifierMixin(FeaturedClassifier, NeuralEstimator):
    """A neural estimator that learns from labels."""

    def block_logits(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._block_output(block, "logits")


class NeuralClusterMixin(ClusterMixin, NeuralEstimator):
    """A neural estimator that finds `n_clusters` clusters.

    Attributes:
        labels_: the cluster of each training spectrum.
    """

    n_clusters: int

    def _labels(self, X: Any, y: Any, count: int) -> Labels:
        if not (isinstance(self.n_clusters, int | np.integer) and 1 <= self.n_clusters <= count):
            raise InputError(
                f"n_clusters must be a whole number from 1 to the {count} spectra, not {self.n_clusters!r}."
            )
        self.n_outputs_ = int(self.n_clusters)
        return None

    def _adopt(self, fit: Fit, X: Any, shared: Shared) -> None:
        super()._adopt(fit, X, shared)
        self.labels_ = self._training_labels(X, shared)

    def _training_labels(self, X: Any, shared: Shared) -> NDArray[np.intp]:
        return self._training_output(X, shared, "logits").argmax(axis=1)

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The cluster of each spectrum."""
        return self._output(X, "logits").argmax(axis=1)


class EmbeddingMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeuralEstimator):
    """A neural estimator whose `transform` gives its network's embedding."""

    def transform(self, X: Any) -> NDArray[np.float32]:
        """``(spectra, dimensions)`` coordinates."""
        return self._output(X, "embedding")

    @property
    def _n_features_out(self) -> int:
        return self.weights_["params"]["embedding"]["kernel"].shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

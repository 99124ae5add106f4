"""scikit-learn's clusterers and embedders, as models that can be saved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import MDS, TSNE, Isomap
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxraman.evaluation import frozen
from jaxraman.features.prepared import Prepared
from jaxraman.preprocessing.step import Step
from jaxraman.tasks.clusters import Clusters
from jaxraman.tasks.maps import Maps

_NEIGHBOURS = 5

_CLUSTERERS: dict[str, Callable[[int], Any]] = {
    "kmeans": lambda count: KMeans(count, n_init=10),
    # A full covariance is singular with fewer spectra in a cluster than points in a spectrum.
    "gmm": lambda count: GaussianMixture(count, covariance_type="diag"),
    "spectral": lambda count: SpectralClustering(count, affinity="nearest_neighbors"),
}
_EMBEDDERS: dict[str, Callable[[int], Any]] = {
    "pca": PCA,
    "kernel-pca": lambda size: KernelPCA(size, kernel="rbf"),
    "mds": lambda size: MDS(size, n_init=1, init="classical_mds"),
    "isomap": lambda size: Isomap(n_components=size, n_neighbors=15),
    # Barnes-Hut stops at three dimensions.
    "tsne": lambda size: TSNE(size, method="barnes_hut" if size < 4 else "exact"),
}


@dataclass(repr=False, eq=False)
class ClassicalClusterer(ClusterMixin, frozen.FrozenEstimator):
    """One of scikit-learn's clusterers. "spectral" gives a new spectrum its five nearest neighbours' cluster.

    Args:
        family: "kmeans", "gmm" or "spectral".
        n_clusters: how many to find.
        settings: other arguments of the scikit-learn model.
        random_state: an integer that seeds it.
        preprocessing: a step or recipe to apply first, saved with the model.

    Attributes:
        labels_: the cluster of each training spectrum.
    """

    task = Clusters()

    family: str = "kmeans"
    n_clusters: int = 8
    settings: dict[str, Any] | None = None
    random_state: int | None = None
    preprocessing: Step | None = None

    @property
    def generalises(self) -> bool:
        """Whether the method itself can place new spectra. If not, a sweep fits it to them all."""
        return hasattr(self._unfitted(), "predict")

    def _unfitted(self) -> Any:
        return self._set(self._among(_CLUSTERERS)(self.n_clusters), self.settings or {})

    def _learn(self, prepared: Prepared, targets: Any) -> None:
        model, x = self._unfitted(), self._preprocessed(prepared).astype(float)
        self.labels_ = model.fit_predict(x)
        if self.generalises:
            self.weights_ = frozen.freeze(model, x)
        else:
            self.weights_ = frozen.by_neighbours_vote(x, self.labels_, self.labels_.max() + 1, _NEIGHBOURS)


@dataclass(repr=False, eq=False)
class ClassicalEmbedder(TransformerMixin, frozen.FrozenEstimator):
    """One of scikit-learn's maps. "mds" and "tsne" put a new spectrum among its five nearest neighbours.

    Args:
        family: "pca", "kernel-pca", "mds", "isomap" or "tsne".
        n_components: the map's dimensions.
        settings: other arguments of the scikit-learn model.
        random_state: an integer that seeds it.
        preprocessing: a step or recipe to apply first, saved with the model.

    Attributes:
        embedding_: the point of each training spectrum.
    """

    task = Maps()

    family: str = "pca"
    n_components: int = 2
    settings: dict[str, Any] | None = None
    random_state: int | None = None
    preprocessing: Step | None = None

    @property
    def generalises(self) -> bool:
        """Whether the method itself can place new spectra. If not, a sweep fits it to them all."""
        return hasattr(self._unfitted(), "transform")

    def transform(self, X: Any) -> NDArray[Any]:
        """The point of each spectrum."""
        return self._run(self.predictor(), X)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[Any]:
        """Train on the spectra `X`, and give their points."""
        return self.fit(X).embedding_.copy()

    def _unfitted(self) -> Any:
        return self._set(self._among(_EMBEDDERS)(self.n_components), self.settings or {})

    def _learn(self, prepared: Prepared, targets: Any) -> None:
        model, x = self._unfitted(), self._preprocessed(prepared).astype(float)
        if self.family == "kernel-pca":  # the kernel's default width suits points of unit variance
            model = make_pipeline(StandardScaler(), model)
        self.embedding_ = np.asarray(model.fit_transform(x), float)
        if self.generalises:
            self.weights_ = frozen.freeze(model, x)
        else:
            self.weights_ = frozen.by_neighbours(x, self.embedding_, _NEIGHBOURS)

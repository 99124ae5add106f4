"""scikit-learn faces for any `Method`: a registered one by name, or a class of your own."""

import dataclasses
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin

from jaxraman.errors import InputError
from jaxraman.estimators.featured import sample_rows
from jaxraman.estimators.neural import NeuralEstimator
from jaxraman.estimators.roles import NeuralClassifierMixin, NeuralClusterMixin
from jaxraman.estimators.scdc import SCDC
from jaxraman.estimators.sharing import Shared
from jaxraman.methods import METHODS
from jaxraman.methods.views import TwoViews
from jaxraman.preprocessing import recipe
from jaxraman.training import Fit, Method
from jaxraman.training.data import class_slots


def _setting_names(method_type: type[Method]) -> list[str]:
    return [field.name for field in dataclasses.fields(method_type)]


@dataclass(repr=False, eq=False, kw_only=True)
class _AnyMethod(NeuralEstimator):
    task: ClassVar[str]
    # One layer of the ResNet would take 2 GB for the usual 1024 rows.
    _chunk_sizes = (1, 32)

    method: str | type[Method]
    settings: dict[str, Any] | None = None
    features: str = "spectra"

    @classmethod
    def paper(cls, *arguments: Any, **changes: Any) -> Self:
        """As the SCDC paper compares methods: on spectra resampled to 1024 points and min-max scaled."""
        return cls(*arguments, **{"preprocessing": recipe("scdc")} | changes)

    def embed(self, X: Any) -> NDArray[np.float32]:
        """The network's embedding of each spectrum."""
        return self._output(X, "embedding")

    def _method_type(self) -> type[Method]:
        if isinstance(self.method, type) and issubclass(self.method, Method):
            return self.method
        names = [name for name, registered in METHODS.items() if self.task in registered.tasks]
        if self.method not in names:
            raise InputError(
                f"{type(self).__name__}'s method takes {', '.join(names)} or a subclass of Method, "
                f"not {self.method!r}."
            )
        return METHODS[self.method].load()

    def _settings(self, rows: int) -> dict[str, Any]:
        names = _setting_names(self._method_type())
        if not isinstance(self.settings, dict | None):
            raise InputError(f"settings takes a dict of the method's settings, not {self.settings!r}.")
        for name in self.settings or {}:
            if name not in names:
                raise InputError(
                    f"{self._method_type().__name__} has no setting {name!r}; it has {', '.join(names)}."
                )
        return dict(self.settings or {})


@dataclass(repr=False, eq=False)
class NeuralClassifier(NeuralClassifierMixin, _AnyMethod):
    """A classifier trained by any method. The label -1, None, "" or NaN marks an unlabelled spectrum.

    Args:
        method: a name in `jaxraman.methods.METHODS`, or a subclass of `Method`. Only a name can be saved.
        settings: those of the method that differ from its defaults, such as ``{"steps": 500}``.
        features: "spectra" as given, "whitened" components, or "whitened spectra".

    The other arguments are `NeuralEstimator`'s.
    """

    task = "classify"

    method: str | type[Method] = "fixmatch"

    @classmethod
    def whitened(cls, method: str | type[Method] = "fixmatch", **changes: Any) -> Self:
        """With the features, network, views and optimiser of ``SCDC()``, so that only the loss differs."""
        ours = SCDC().get_params()
        model = cls(method, **{name: ours[name] for name in ("features", "preprocessing")} | changes)
        if not issubclass(model._method_type(), TwoViews):
            raise InputError(
                f"{model._method_type().__name__} has a network of its own, so it cannot take SCDC's; "
                "give it features='whitened spectra' instead."
            )
        shared = {name: ours[name] for name in _setting_names(TwoViews) if name in ours}
        return model.set_params(settings=shared | (model.settings or {}))


@dataclass(repr=False, eq=False)
class NeuralClusterer(NeuralClusterMixin, _AnyMethod):
    """Clusters by any method: by its network's logits or, if it has none, by k-means on its embedding.

    Args:
        n_clusters: how many to find.

    The other arguments are `NeuralClassifier`'s.

    Attributes:
        cluster_centers_: k-means' centres in the embedding, or None.
    """

    task = "cluster"

    method: str | type[Method] = "simclr"
    _: KW_ONLY
    n_clusters: int = 8

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The cluster of each spectrum."""
        self._check_fitted()
        if self.cluster_centers_ is None:
            return super().predict(X)

        def nearest(block: NDArray[np.float32]) -> NDArray[np.intp]:
            return pairwise_distances_argmin(self._block_output(block, "embedding"), self.cluster_centers_)

        return self._by_block(X, nearest).astype(np.intp)

    def _settings(self, rows: int) -> dict[str, Any]:
        no_labels = {"labelled_batch": 0} if issubclass(self._method_type(), TwoViews) else {}
        return super()._settings(rows) | no_labels

    def _training_labels(self, X: Any, shared: Shared) -> NDArray[np.intp]:
        return self.predict(X)

    def _adopt(self, fit: Fit, X: Any, shared: Shared) -> None:
        from sklearn.cluster import KMeans

        self.weights_, self.cluster_centers_ = fit.variables, None
        intensity = self._validated(X, reset=False)
        network = self._method().network(class_slots(self.n_outputs_))
        outputs = jax.eval_shape(network.apply, self.weights_, self._featurise(intensity[:1]))
        if getattr(outputs, "logits", None) is None:
            sample = self.preprocess(np.asarray(intensity[sample_rows(len(intensity))]))
            means = KMeans(self.n_clusters, n_init=10, random_state=self.random_state)
            self.cluster_centers_ = means.fit(self._block_output(sample, "embedding")).cluster_centers_
        super()._adopt(fit, X, shared)

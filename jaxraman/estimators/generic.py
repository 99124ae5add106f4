"""scikit-learn faces for any `Method`: a registered one by name, or a class of your own."""

import dataclasses
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import jax
import numpy as np
from sklearn.base import ClassifierMixin, ClusterMixin

from jaxraman._runtime.blocks import sample_rows
from jaxraman.errors import InputError
from jaxraman.estimators.neural import NeuralEstimator
from jaxraman.features.prepared import Featured
from jaxraman.methods import METHODS
from jaxraman.methods.scdc import SCDCDefaults
from jaxraman.methods.views import TwoViews
from jaxraman.model.predictor import Predictor
from jaxraman.preprocessing import recipe
from jaxraman.tasks.classes import Classes
from jaxraman.tasks.clusters import Clusters, by_distance
from jaxraman.tasks.maps import Maps
from jaxraman.tasks.task import Task
from jaxraman.training import Fit, Method
from jaxraman.training.data import class_slots


def _setting_names(method_type: type[Method]) -> list[str]:
    return [field.name for field in dataclasses.fields(method_type)]


@dataclass(repr=False, eq=False, kw_only=True)
class _AnyMethod(NeuralEstimator):
    # One layer of the ResNet would take 2 GB for the usual 1024 rows.
    _chunk_sizes = (1, 32)

    method: str | type[Method]
    settings: dict[str, Any] | None = None
    preset: str = "published"
    features: str = "spectra"

    @classmethod
    def paper(cls, *arguments: Any, **changes: Any) -> Self:
        """As the SCDC paper compares methods: on spectra resampled to 1024 points and min-max scaled."""
        return cls(*arguments, **{"preprocessing": recipe("scdc")} | changes)

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn; a setting of the method, by its own name, is changed within `settings`."""
        own = self.get_params(deep=False)
        names = {name: name.removeprefix("settings__") for name in params}
        inner = {
            short: params.pop(name) for name, short in names.items() if short.partition("__")[0] not in own
        }
        super().set_params(**params)
        if inner:
            self.settings = (self.settings or {}) | inner
            self._given()
        return self

    def _method_type(self) -> type[Method]:
        if isinstance(self.method, type) and issubclass(self.method, Method):
            return self.method
        names = [name for name, registered in METHODS.items() if self.task.name in registered.tasks]
        if self.method not in names:
            raise InputError(
                f"{type(self).__name__}'s method takes {', '.join(names)} or a subclass of Method, "
                f"not {self.method!r}."
            )
        return METHODS[self.method].load()

    def _given(self) -> dict[str, Any]:
        method_type = self._method_type()
        names = _setting_names(method_type)
        if not isinstance(self.settings, dict | None):
            raise InputError(f"settings takes a dict of the method's settings, not {self.settings!r}.")
        for name in self.settings or {}:
            if name not in names:
                raise InputError(
                    f"{method_type.__name__} has no setting {name!r}; it has {', '.join(names)}."
                )
        if self.preset == "published":
            return dict(self.settings or {})
        if self.preset != "whitened":
            raise InputError(f"preset takes 'published' or 'whitened', not {self.preset!r}.")
        if not issubclass(method_type, TwoViews):
            raise InputError(
                f"{method_type.__name__} has a network of its own, so it cannot take SCDC's; "
                "give it features='whitened spectra' instead."
            )
        ours = {
            name: value for name, value in vars(SCDCDefaults()).items() if name in _setting_names(TwoViews)
        }
        return ours | (self.settings or {})


@dataclass(repr=False, eq=False)
class NeuralClassifier(ClassifierMixin, _AnyMethod):
    """A classifier trained by any method. The label -1, None, "" or NaN marks an unlabelled spectrum.

    Args:
        method: a name in `jaxraman.methods.METHODS`, or a subclass of `Method`; register that to save it.
        settings: those of the method that differ from the preset, such as ``{"steps": 500}``.
        preset: "published" for the method's own defaults, or "whitened" as `whitened` sets it.
        features: "spectra" as given, "whitened" components, or "whitened spectra".

    The other arguments are `NeuralEstimator`'s.
    """

    task = Classes()

    method: str | type[Method] = "fixmatch"

    @classmethod
    def whitened(cls, method: str | type[Method] = "fixmatch", **changes: Any) -> Self:
        """With the features, network, views and optimiser of ``SCDC()``, so that only the loss differs."""
        preset: dict[str, Any] = {"preset": "whitened", "features": SCDCDefaults.features}
        model = cls(method, **preset | changes)
        model._given()
        return model


@dataclass(repr=False, eq=False)
class NeuralClusterer(ClusterMixin, _AnyMethod):
    """Clusters by any method: by its network's logits or, if it has none, by k-means on its embedding.

    Args:
        n_clusters: how many to find.

    The other arguments are `NeuralClassifier`'s.

    Attributes:
        labels_: the cluster of each training spectrum.
        cluster_centers_: k-means' centres in the embedding, or None.
    """

    task = Clusters()

    method: str | type[Method] = "simclr"
    _: KW_ONLY
    n_clusters: int = 8

    def _given(self) -> dict[str, Any]:
        return super()._given() | ({"labelled_batch": 0} if issubclass(self._method_type(), TwoViews) else {})

    def _predictor(self, task: Task | None = None) -> Predictor:
        if task is not None or self.cluster_centers_ is None:
            return super()._predictor(task)
        return super()._predictor(Maps()).replace(head=by_distance(self.cluster_centers_))

    def _adopt(self, fit: Fit, featured: Featured) -> None:
        from sklearn.cluster import KMeans

        self.weights_, self.cluster_centers_ = fit.variables, None
        network = self._method().network(class_slots(self.n_outputs_))
        outputs = jax.eval_shape(network.apply, self.weights_, featured.rows(np.arange(1)))
        if getattr(outputs, "logits", None) is None:
            embedding = self._predictor(Maps()).model(featured.view.rows(sample_rows(len(featured.view))))
            means = KMeans(self.n_clusters, n_init=10, random_state=self.random_state)
            self.cluster_centers_ = means.fit(embedding).cluster_centers_
        super()._adopt(fit, featured)

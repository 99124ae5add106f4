"""SCDC, for few labels or none."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, ClusterMixin

from jaxraman._runtime.blocks import sample_rows
from jaxraman.errors import InputError
from jaxraman.estimators.neural import NeuralEstimator
from jaxraman.features import maps
from jaxraman.features.half_whitening import half_whitening
from jaxraman.features.partition import partition
from jaxraman.features.prepared import Featured
from jaxraman.methods.scdc import UNSUPERVISED, SCDCClusteringDefaults, SCDCDefaults, SCDCMethod
from jaxraman.tasks.classes import Classes
from jaxraman.tasks.clusters import Clusters

_FROM_NOTHING = {"embedding_weight": 1.0, "category_weight": 1.0, "entropy_weight": 2.0, "pseudo_weight": 2.0}


def _skipping(given: dict[str, Any]) -> dict[str, Any]:
    return given | {"skipped": [name for name in UNSUPERVISED if np.array_equal(given[f"{name}_weight"], 0)]}


@dataclass(repr=False, eq=False, kw_only=True)
class SCDC(ClassifierMixin, SCDCDefaults, NeuralEstimator):
    """A classifier that learns from a few labelled spectra and many unlabelled ones.

    The label -1, None, "" or NaN marks an unlabelled spectrum. A weight of 0 switches its term off.

    Args:
        features: "whitened" components, "whitened spectra" (for the other encoders), or "spectra" as given.
        encoder: "dense", "windows" or "conv".
        width: of the encoder.
        head_width: hidden units of each head; 0 for linear heads.
        augmentations: any of noise, scale, smooth (both views); neighbour, difference, shift, flip (strong).
        n_neighbors: how many nearest spectra may stand in as a strong view.
        noise: of weak and labelled views, relative to the features' spread.
        strong_noise: the same, of strong views.
        difference: the most of two other spectra's difference that a strong view gains.
        temperature: of the embedding contrast.
        category_temperature: of the category contrast.
        threshold: the probability from which a guess becomes a pseudo-label.
        supervised_weight: of the labelled spectra's cross-entropy (Eq. 2).
        embedding_weight: of the embedding contrast (Eq. 4). At 0, `embed` gives the encoder's output.
        category_weight: of the category contrast (Eq. 6).
        entropy_weight: of the term that keeps every class in use (Eq. 7).
        pseudo_weight: of self-calibration in the category space (Eq. 11).
        calibrate_embedding: whether pseudo-labels make positives in the embedding space (Eq. 9).
        ramp: the fraction of the fit over which the unsupervised terms fade in.
        equal_classes: pull towards equal class sizes, as published, rather than estimated ones.
        balanced: draw every class's labelled spectra equally often.
        batch_size: spectra a step for the two views.
        labelled_batch: labelled spectra a step.

    The other arguments are `NeuralEstimator`'s.
    """

    task = Classes()
    method_type = SCDCMethod

    @classmethod
    def paper(cls, *arguments: Any, **changes: Any) -> Self:
        """With the published settings, and any `changes`."""
        # Not for clustering: with no clean labelled spectra in its batches, it may misplace clean ones.
        return super().paper(*arguments, **{"noise": 1.5, "strong_noise": 1.5} | changes)

    def _given(self) -> dict[str, Any]:
        return _skipping(super()._given())


@dataclass(repr=False, eq=False)
class SCDCClustering(ClusterMixin, SCDCClusteringDefaults, NeuralEstimator):
    """Clusters spectra without labels, and assigns new ones to the clusters.

    Args:
        n_clusters: how many to find.
        init: "spectral" lets the best of several spectral and k-means clusterings stand in for SCDC's
            labels; "random" starts from nothing, as published.

    The other arguments are `SCDC`'s. An unsupervised term's weight of None is 0, unless `init` is "random".

    Attributes:
        labels_: the cluster of each training spectrum.
    """

    task = Clusters()
    method_type = SCDCMethod

    n_clusters: int = 8
    _: KW_ONLY
    init: str = "spectral"

    def _given(self) -> dict[str, Any]:
        if self.init not in ("spectral", "random"):
            raise InputError(f"init takes 'spectral' or 'random', not {self.init!r}.")
        given, is_random = super()._given(), self.init == "random"
        given |= {name: weight * is_random for name, weight in _FROM_NOTHING.items() if given[name] is None}
        return _skipping(given | ({"labelled_batch": 0} if is_random else {}))

    def _guide(self, targets: Any, featured: Featured) -> Any:
        if self.init == "random":
            return None
        rows, guide = sample_rows(len(featured.view)), np.full(len(featured.view), -1, np.int32)
        guide[rows] = featured.once(self.n_clusters, lambda: self._partition(featured, rows))
        return guide

    def _partition(self, featured: Featured, rows: NDArray[Any]) -> NDArray[Any]:
        x = featured.view.rows(rows)
        whitened = [featured.rows(rows), featured.view.featured("whitened").rows(rows)]
        return partition(whitened, maps.apply(half_whitening(x), x), self.n_clusters)

"""SCDC, for few labels or none."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError
from jaxraman.estimators.featured import sample_rows
from jaxraman.estimators.neural import Labels, NeuralEstimator
from jaxraman.estimators.roles import NeuralClassifierMixin, NeuralClusterMixin
from jaxraman.features.spectral import spectral_clusters
from jaxraman.methods.scdc import SCDCMethod
from jaxraman.preprocessing import recipe


@dataclass(repr=False, eq=False, kw_only=True)
class _SCDCSettings(NeuralEstimator):
    method_type = SCDCMethod

    features: str = "whitened"
    encoder: str = "dense"
    width: int = 128
    head_width: int = 0
    augmentations: Sequence[str] = ("noise", "neighbour", "difference")
    n_neighbors: int = 5
    noise: float = 0.8
    strong_noise: float = 0.8
    difference: float = 0.2
    temperature: float = 0.15
    category_temperature: float = 0.5
    threshold: float = 0.9
    supervised_weight: float = 4.0
    embedding_weight: float = 1.0
    category_weight: float = 1.0
    entropy_weight: float = 2.0
    pseudo_weight: float = 2.0
    calibrate_embedding: bool = True
    ramp: float = 0.3
    equal_classes: bool = False
    balanced: bool = True
    steps: int = 800
    batch_size: int = 64
    labelled_batch: int = 32
    learning_rate: float = 1e-2
    decay: float = 1.0
    weight_decay: float = 3.0

    @classmethod
    def paper(cls, *arguments: Any, **changes: Any) -> Self:
        """With the published settings, and any `changes`. Layer sizes and steps are our choice."""
        return cls(*arguments, **cls._published(features="spectra", preprocessing=recipe("scdc")) | changes)

    def embed(self, X: Any) -> NDArray[np.float32]:
        """The embedding head's output for each spectrum."""
        return self._output(X, "embedding")


@dataclass(repr=False, eq=False, kw_only=True)
class SCDC(NeuralClassifierMixin, _SCDCSettings):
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
        embedding_weight: of the embedding contrast (Eq. 4).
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


@dataclass(repr=False, eq=False)
class SCDCClustering(NeuralClusterMixin, _SCDCSettings):
    """Clusters spectra without labels, and assigns new ones to the clusters.

    Args:
        n_clusters: how many to find.
        init: "spectral" lets a spectral clustering of the features stand in for SCDC's labels;
            "random" starts from nothing, as published.

    The other arguments are `SCDC`'s.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: str = "spectral"

    @classmethod
    def _published(cls, **settings: Any) -> dict[str, Any]:
        return super()._published(init="random", **settings)

    def _labels(self, X: Any, y: Any, count: int) -> Labels:
        if self.init not in ("spectral", "random"):
            raise InputError(f"init takes 'spectral' or 'random', not {self.init!r}.")
        return super()._labels(X, y, count)

    def _settings(self, rows: int) -> dict[str, Any]:
        return super()._settings(rows) | ({"labelled_batch": 0} if self.init == "random" else {})

    def _guide(self, labels: Labels, count: int, features_of: Callable[[Any], Any]) -> Labels:
        if self.init == "random":
            return None
        rows = sample_rows(count)
        guide = np.full(count, -1, np.int32)
        guide[rows] = spectral_clusters(features_of(rows), self.n_clusters)
        return guide

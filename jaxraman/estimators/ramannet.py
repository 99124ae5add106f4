"""RamanNet, for spectra that all have labels or amounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from jaxraman.estimators.gnne import EmbeddingMixin
from jaxraman.estimators.neural import NeuralEstimator
from jaxraman.methods.ramannet import RamanNetDefaults, RamanNetMethod
from jaxraman.tasks.amounts import Amounts
from jaxraman.tasks.classes import Classes


@dataclass(repr=False, eq=False, kw_only=True)
class RamanNet(ClassifierMixin, EmbeddingMixin, RamanNetDefaults, NeuralEstimator):
    """A classifier with a dense layer of its own for each window of the spectrum.

    Unlabelled spectra only help to learn the features.

    Args:
        features: "whitened spectra", or "spectra" as given.
        window_step: half a window's length, in points.
        window_units: of each window's layer.
        keep_tail: whether the last points fall in a window; the published network drops them.
        hidden: the widths of the summary layer and the embedding.
        dropout: the rates after the windows, the summary layer and the embedding.
        slope: of the leaky ReLUs.
        momentum: of batch norm's running statistics.
        augmentations: any of noise, scale, smooth, difference, shift, flip.
        noise: relative to the features' spread.
        difference: the most of two other spectra's difference that a spectrum gains.
        balanced: draw every class equally often.
        triplet_weight: the triplet loss's share; cross-entropy has the rest.
        margin: of the triplet loss.
        epochs: in place of `steps`; the rate falls by a tenth after 10 stalled epochs.

    The other arguments are `NeuralEstimator`'s.
    """

    task = Classes(signed=True)
    method_type = RamanNetMethod

    def transform(self, X: Any) -> NDArray[Any]:
        """The embedding of each spectrum, of unit length."""
        embedding = self.embed(X)
        return embedding / ((embedding**2).sum(axis=1, keepdims=True) + 1e-30) ** 0.5


@dataclass(repr=False, eq=False, kw_only=True)
class RamanNetRegressor(RegressorMixin, RamanNetDefaults, NeuralEstimator):
    """RamanNet for amounts: one target or several, with NaN where one is missing.

    It takes `RamanNet`'s arguments, and has no use for `balanced`, `triplet_weight` or `margin`.
    """

    task = Amounts()
    method_type = RamanNetMethod

    augmentations: Sequence[str] = ("noise",)
    noise: float = 0.3

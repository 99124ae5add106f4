"""RamanNet, for spectra that all have labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from jaxraman.estimators.roles import EmbeddingMixin, NeuralClassifierMixin
from jaxraman.methods.ramannet import RamanNetMethod


@dataclass(repr=False, eq=False, kw_only=True)
class RamanNet(NeuralClassifierMixin, EmbeddingMixin):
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
        epochs: if given, replaces `steps`, and the rate falls by a tenth after 10 stalled epochs.

    The other arguments are `NeuralEstimator`'s.
    """

    method_type = RamanNetMethod
    takes_signed_labels = True

    features: str = "whitened spectra"
    window_step: int = 25
    window_units: int = 24
    keep_tail: bool = True
    hidden: Sequence[int] = (128, 32)
    dropout: Sequence[float] = (0.0, 0.0, 0.0)
    slope: float = 0.5
    momentum: float = 0.9
    augmentations: Sequence[str] = ("noise", "difference")
    noise: float = 0.7
    difference: float = 0.2
    balanced: bool = True
    triplet_weight: float = 0.1
    margin: float = 0.5
    epochs: int | None = None
    steps: int = 800
    batch_size: int = 64
    learning_rate: float = 1e-2
    decay: float = 1.0
    weight_decay: float = 0.5

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """With the published settings, and any `changes`."""
        epochs = None if "steps" in changes else 100
        return cls(**cls._published(features="spectra", epochs=epochs) | changes)

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The embedding of each spectrum, of unit length."""
        return normalize(self._output(X, "embedding"))

    def _settings(self, rows: int) -> dict[str, Any]:
        if self.epochs is None:
            return super()._settings(rows)
        an_epoch = -(-rows // max(self.batch_size, 1))
        return super()._settings(rows) | {"steps": self.epochs * an_epoch, "plateau_steps": an_epoch}

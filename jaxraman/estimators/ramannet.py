"""RamanNet, for spectra that all have labels or amounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

from jaxraman._runtime.blocks import SAMPLE_ROWS
from jaxraman.estimators.gnne import EmbeddingMixin
from jaxraman.estimators.holding_out import groups_of
from jaxraman.estimators.neural import NeuralEstimator, fit_stacked
from jaxraman.features.prepared import Prepared
from jaxraman.methods.ramannet import RamanNetDefaults, RamanNetMethod
from jaxraman.tasks import intervals
from jaxraman.tasks.amounts import Amounts, training_units
from jaxraman.tasks.classes import Classes


@dataclass(repr=False, eq=False, kw_only=True)
class RamanNet(ClassifierMixin, EmbeddingMixin, RamanNetDefaults, NeuralEstimator):
    """A classifier with a dense layer of its own for each window of the spectrum.

    Unlabelled spectra only help to learn the features.

    Args:
        features: "whitened spectra", "blend", or "spectra" as given.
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
    # Each size of chunk rounds differently, which amounts in double precision would show.
    _chunk_sizes = (128,)

    features: str = "blend"
    augmentations: Sequence[str] = ("noise",)
    noise: float = 0.05

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`, and again without each fold of the samples, to learn the errors' size.

        `y` and `groups` default to those that `Spectra` carry. Without groups, spectra with the same amounts
        are taken as replicates.
        """
        import pandas as pd

        prepared = Prepared.of(X)
        groups = groups_of(prepared, groups)
        super().fit(prepared, y)
        intensity = prepared.checked(self.preprocessing)[0]
        amounts: Any = self.task.targets(self, prepared.X, y, len(intensity))[0]
        units = training_units(amounts, groups)[0]
        splits = self.task.folds(intensity, amounts, units).splits
        splits = splits[:1] if len(np.unique(units)) > SAMPLE_ROWS else splits
        models, residuals = [clone(self) for _ in splits], np.full(amounts.shape, np.nan)
        tables = [pd.DataFrame(amounts[train], columns=self.target_names_) for train, _ in splits]
        errors = fit_stacked(models, [prepared.subset(train) for train, _ in splits], tables, self.devices)
        for model, error, (_, test) in zip(models, errors, splits, strict=True):
            if error is None:
                residuals[test] = amounts[test] - model.predict(prepared.subset(test))
        if np.isfinite(residuals).any(axis=0).all():
            self.errors_ = intervals.error_table(residuals, units)
        return self

    @available_if(lambda model: hasattr(model, "errors_") or not hasattr(model, "weights_"))
    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[NDArray[Any], NDArray[Any]]:
        """Lower and upper limits that hold the true amount for about that share of new samples' spectra.

        A model lacks it if `fit_stacked` fitted it, or if it had too few samples to hold any out.
        """
        amounts = self.predict(X)
        half = intervals.half_width(self.errors_, coverage) * self.target_scale_
        return amounts - half, amounts + half

"""Logistic regression on learnt features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from jaxraman._runtime.blocks import sample_each
from jaxraman._runtime.threads import one_blas_thread
from jaxraman.estimators.base import Estimator
from jaxraman.features.prepared import Prepared
from jaxraman.model.predictor import Linear, Predictor, chain
from jaxraman.preprocessing.step import Step
from jaxraman.tasks.classes import Classes

_MOST_ROWS = 50_000


@dataclass(repr=False, eq=False, kw_only=True)
class LinearClassifier(ClassifierMixin, Estimator):
    """Logistic regression with equal class weights. Unlabelled spectra help to learn its features.

    Args:
        C: the inverse of the penalty, for features of unit length.
        features: "whitened", or "spectra" as given.
        preprocessing: a step or recipe to apply first, saved with the model.
    """

    task = Classes(signed=True)

    C: float = 30.0
    features: str = "whitened"
    preprocessing: Step | None = None

    def _learn(self, prepared: Prepared, targets: Any) -> None:
        from sklearn.linear_model import LogisticRegression

        with one_blas_thread:
            featured = prepared.view(self.preprocessing).featured(self.features)
            rows = sample_each(targets, _MOST_ROWS // self.n_outputs_)
            x = featured.rows(rows)
            # Scaling the features is the same as setting C, which scikit-learn 1.10 deprecates.
            scale, centre = (self.C / x.shape[1]) ** 0.5, x.mean(axis=0)
            model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(
                (x - centre) * scale, targets[rows]
            )
        slopes = model.coef_.T * scale
        coefficients = np.vstack([slopes, model.intercept_ - centre @ slopes]).astype(np.float32)
        self.preprocessing_, self.features_ = featured.view.step, featured.features
        self.weights_ = coefficients if self.n_outputs_ > 2 else np.hstack([-coefficients, coefficients]) / 2

    def _predictor(self) -> Predictor:
        return Predictor(
            (chain(self.preprocessing_),), Linear(self.features_, self.weights_), self.task.head(self)
        )

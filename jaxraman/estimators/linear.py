"""Logistic regression on learnt features: the linear member of `AutoClassifier`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.threads import side_by_side
from jaxraman.estimators.featured import SAMPLE_ROWS, FeaturedClassifier, sample_rows
from jaxraman.estimators.sharing import Shared
from jaxraman.features import maps as features
from jaxraman.preprocessing.step import Step

_MOST_ROWS = 50_000


@dataclass(repr=False, eq=False, kw_only=True)
class LinearClassifier(FeaturedClassifier):
    """Logistic regression with equal class weights. Unlabelled spectra help to learn its features.

    Args:
        C: the inverse of the penalty, for features of unit length.
        features: "whitened", or "spectra" as given.
        preprocessing: a step or recipe to apply first, saved with the model.
    """

    takes_signed_labels = True

    C: float = 30.0
    features: str = "whitened"
    preprocessing: Step | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the spectra `X`; `y` defaults to the labels that `Spectra` carry."""
        return side_by_side([lambda: self.fit_shared(X, y, Shared())])[0]

    def fit_shared(self, X: Any, y: Any, shared: Shared) -> Self:
        """`fit`, using the work on `X` that other estimators have left in `shared`."""
        from sklearn.linear_model import LogisticRegression

        self.__dict__.pop("weights_", None)
        intensity = self._fit_input(X, min_spectra=2)
        codes = self._labels(X, y, len(intensity))
        self._fit_features(X, intensity, shared)
        members = [np.flatnonzero(codes == code) for code in range(self.n_outputs_)]
        rows = np.concatenate([own[sample_rows(len(own), _MOST_ROWS // len(members))] for own in members])
        is_cheap = len(intensity) <= max(SAMPLE_ROWS, 2 * len(rows))
        x = self._all_features(X, intensity, shared)[rows] if is_cheap else self._featurise(intensity[rows])
        # Scaling the features is the same as setting C, which scikit-learn 1.10 deprecates.
        scale = (self.C / x.shape[1]) ** 0.5
        model = LogisticRegression(class_weight="balanced", max_iter=1000)
        model.fit(x * scale, codes[rows])
        coefficients = np.vstack([model.coef_.T * scale, model.intercept_]).astype(np.float32)
        self.weights_ = coefficients if self.n_outputs_ > 2 else np.hstack([-coefficients, coefficients]) / 2
        return self

    def block_logits(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        return features.apply(self.features_, block) @ self.weights_[:-1] + self.weights_[-1]

"""scikit-learn's classifiers, each tuned on folds of its own training spectra."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxraman.errors import InputError
from jaxraman.spectra.folds import make_folds
from jaxraman.tasks.classes import class_codes

_INNER_FOLDS = 3
# LDA's cost grows with the cube of the points, so it is given principal components.
_LDA_COMPONENTS = 128


class _PLSDA(PLSRegression):
    """Partial least squares on one column a class."""

    def fit(self, X: Any, y: Any) -> Self:
        with warnings.catch_warnings():
            # With few spectra the classes are fitted exactly before the components run out.
            warnings.filterwarnings("ignore", "y residual is constant")
            return super().fit(X, np.eye(y.max() + 1)[y])

    def decision_function(self, X: Any) -> NDArray[Any]:
        return super().predict(X)

    def predict(self, X: Any) -> NDArray[np.intp]:
        return self.decision_function(X).argmax(axis=1)


class _Family(NamedTuple):
    """A model and the values to try, of which the first stand where nothing can be held out."""

    make: Callable[[], Any]
    grid: dict[str, list[Any]]


FAMILIES = {
    "logistic": _Family(lambda: LogisticRegression(max_iter=1000), {"C": [100, 1, 1e4]}),
    "svm": _Family(lambda: SVC(break_ties=True), {"kernel": ["linear", "rbf"], "C": [10, 1, 100, 1000]}),
    "random-forest": _Family(RandomForestClassifier, {"max_features": ["sqrt", "log2"]}),
    "knn": _Family(lambda: KNeighborsClassifier(weights="distance"), {"n_neighbors": [1, 3, 5, 9, 15]}),
    "lda": _Family(lambda: LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0.1, 0.01, 0.5, 0.9]}),
    "pls-da": _Family(lambda: _PLSDA(scale=False), {"n_components": [10, 2, 5, 20, 40]}),
}


class TunedClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier whose main settings are chosen by balanced accuracy on inner folds.

    Spectra are centred and divided by one number, so that a grid suits any unit of intensity.

    Args:
        family: a key of `FAMILIES`.
        settings: arguments of the scikit-learn model; these are fixed, not tuned.
        random_state: an integer that seeds the folds and the model.

    Attributes:
        best_params_: the settings that were chosen or fixed.
        model_: the model, refitted on every labelled spectrum.
    """

    def __init__(
        self, family: str = "svm", settings: dict[str, Any] | None = None, random_state: int | None = None
    ) -> None:
        self.family = family
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Tune and train. No inner fold splits one of the `groups`, which default to those of `Spectra`."""
        if self.family not in FAMILIES:
            raise InputError(f"family takes {', '.join(FAMILIES)}, not {self.family!r}.")
        x = validate_data(self, X, dtype=np.float64)
        self.classes_, codes = class_codes(X, y, len(x), signed=True)
        groups = getattr(X, "groups", None) if groups is None else groups
        known = codes >= 0
        x, codes, groups = x[known], codes[known], None if groups is None else np.asarray(groups)[known]
        self.mean_, self.scale_ = x.mean(axis=0), np.sqrt(x.var(axis=0).sum()) or 1.0
        x = (x - self.mean_) / self.scale_

        grid = FAMILIES[self.family].grid | {name: [value] for name, value in (self.settings or {}).items()}
        candidates = list(ParameterGrid(grid))
        splits = make_folds(x, codes, groups, _INNER_FOLDS, self.random_state or 0).splits

        def score(settings: dict[str, Any]) -> float:
            truth = np.concatenate([codes[test] for _, test in splits])
            guesses = [self._trained(settings, x[fit], codes[fit]).predict(x[test]) for fit, test in splits]
            return recall_score(truth, np.concatenate(guesses), labels=np.unique(truth), average="macro")

        self.best_params_ = max(candidates, key=score) if splits and len(candidates) > 1 else candidates[0]
        self.model_ = self._trained(self.best_params_, x, codes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each spectrum."""
        x = self._scaled(X)
        return self.classes_[self.model_.predict(x)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """``(spectra, classes)`` probabilities; for SVM and PLS-DA, an uncalibrated softmax of the scores."""
        x = self._scaled(X)
        if hasattr(self.model_, "predict_proba"):
            return self.model_.predict_proba(x)
        scores = self.model_.decision_function(x)
        return softmax(scores if scores.ndim == 2 else np.stack([-scores, scores], axis=1), axis=1)

    def _scaled(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return (validate_data(self, X, reset=False, dtype=np.float64) - self.mean_) / self.scale_

    def _trained(self, settings: dict[str, Any], x: NDArray[Any], codes: NDArray[Any]) -> Any:
        model = FAMILIES[self.family].make()
        if self.family == "lda" and len(x) == len(self.classes_):
            # One spectrum a class has no covariance; with a spherical one, LDA picks the nearest.
            return KNeighborsClassifier(1).fit(x, codes)
        limits = {"n_neighbors": len(x), "n_components": min(len(x) - 1, x.shape[1])}
        settings = {name: min(v, limits[name]) if name in limits else v for name, v in settings.items()}
        seed = {"random_state": self.random_state} if "random_state" in model.get_params() else {}
        model.set_params(**seed | settings)
        if self.family == "lda":
            model = make_pipeline(PCA(min(limits["n_components"], _LDA_COMPONENTS), random_state=0), model)
        with warnings.catch_warnings():
            # Both are true of few labels, and neither is a fault.
            warnings.filterwarnings("ignore", "Only one sample available|The number of unique classes")
            return model.fit(x, codes)

"""scikit-learn's classifiers, each tuned on folds of its own training spectra."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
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

from jaxraman.evaluation import frozen
from jaxraman.features.prepared import Prepared
from jaxraman.preprocessing.step import Step
from jaxraman.spectra.folds import make_folds
from jaxraman.tasks.classes import Classes

_INNER_FOLDS = 3
# LDA's cost grows with the cube of the points, so it is given principal components.
_LDA_COMPONENTS = 128


class PLSDA(PLSRegression):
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
    "pls-da": _Family(lambda: PLSDA(scale=False), {"n_components": [10, 2, 5, 20, 40]}),
}


@dataclass(repr=False, eq=False)
class TunedClassifier(ClassifierMixin, frozen.FrozenEstimator):
    """A scikit-learn classifier whose main settings are chosen by balanced accuracy on inner folds.

    Spectra are centred and divided by one number, so that a grid suits any unit of intensity. The
    probabilities of "svm" and "pls-da" are an uncalibrated softmax of their scores.

    Args:
        family: "logistic", "svm", "random-forest", "knn", "lda" or "pls-da".
        settings: arguments of the scikit-learn model; these are fixed, not tuned.
        random_state: an integer that seeds the folds and the model.
        preprocessing: a step or recipe to apply first, saved with the model.

    Attributes:
        best_params_: the settings that were chosen or fixed.
        summary_: the same in a sentence.
    """

    task = Classes(signed=True)

    family: str = "svm"
    settings: dict[str, Any] | None = None
    random_state: int | None = None
    preprocessing: Step | None = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Tune and train. No inner fold splits one of the `groups`, which default to those of `Spectra`."""
        self._unfitted()
        prepared = Prepared.of(X)
        codes = self._begin(prepared, y)
        groups = getattr(prepared.X, "groups", None) if groups is None else groups
        known = np.flatnonzero(codes >= 0)
        codes, groups = codes[known], None if groups is None else np.asarray(groups)[known]
        scaling = frozen.standardising(x := self._preprocessed(prepared, known))
        x = (x - scaling["mean"]) / scaling["scale"]

        grid = FAMILIES[self.family].grid | {name: [value] for name, value in (self.settings or {}).items()}
        if "alpha" in grid:
            grid.pop("C", None)
        candidates = list(ParameterGrid(grid))
        splits = make_folds(x, codes, groups, _INNER_FOLDS, self.random_state or 0).splits

        def score(settings: dict[str, Any]) -> float:
            truth = np.concatenate([codes[test] for _, test in splits])
            guesses = [self._trained(settings, x[fit], codes[fit]).predict(x[test]) for fit, test in splits]
            return recall_score(truth, np.concatenate(guesses), labels=np.unique(truth), average="macro")

        self.best_params_ = max(candidates, key=score) if splits and len(candidates) > 1 else candidates[0]
        chosen = ", ".join(f"{name}={value}" for name, value in self.best_params_.items())
        self.summary_ = f"Fitted {self.family} with {chosen}."
        self.weights_ = frozen.then(
            scaling, frozen.freeze(self._trained(self.best_params_, x, codes), x, codes)
        )
        return self

    def _unfitted(self, settings: dict[str, Any] | None = None) -> Any:
        model, settings = self._among(FAMILIES).make(), dict(settings or self.settings or {})
        if self.family == "logistic" and "C" in settings:  # scikit-learn now takes its inverse
            settings["alpha"] = 1 / settings.pop("C")
        return self._set(model, settings)

    def _trained(self, settings: dict[str, Any], x: NDArray[Any], codes: NDArray[Any]) -> Any:
        if self.family == "lda" and len(x) == len(self.classes_):
            # One spectrum a class has no covariance; with a spherical one, LDA picks the nearest.
            return KNeighborsClassifier(1).fit(x, codes)
        limits = {"n_neighbors": len(x), "n_components": min(len(x) - 1, x.shape[1])}
        settings = {name: min(v, limits[name]) if name in limits else v for name, v in settings.items()}
        model = self._unfitted(settings)
        if self.family == "lda":
            model = make_pipeline(PCA(min(limits["n_components"], _LDA_COMPONENTS), random_state=0), model)
        with warnings.catch_warnings():
            # Both are true of few labels, and neither is a fault.
            warnings.filterwarnings("ignore", "Only one sample available|The number of unique classes")
            return model.fit(x, codes)

"""A table of answers from a classifier, and the spectra most worth labelling next."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman import graph
from jaxraman._runtime.blocks import sample_rows
from jaxraman.auto import calibration
from jaxraman.auto.classifier import AutoClassifier
from jaxraman.errors import InputError
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import group_units
from jaxraman.spectra.labels import is_labelled

UNKNOWN = "unknown"
_MOST_CANDIDATES = 20_000


def identify(model: Any, X: Any, coverage: float | None = None, groups: Any = None) -> pd.DataFrame:
    """A row a spectrum: name, label, confidence, best_guess, and each class's probability as ``p_<class>``.

    With an `AutoClassifier`, a spectrum whose novelty is above 1 gets the label "unknown".

    Args:
        model: a fitted classifier.
        X: spectra.
        coverage: such as 0.9, for a column "classes" of conformal sets, joined by " | ". About that share
            of sets hold the true class, if new samples are exchangeable with those validated on.
        groups: a sample or patient for each spectrum, for one answer each. It averages the probabilities
            of the spectra that are not unknown, and is unknown if most are.
    """
    novelty = None
    if isinstance(model, AutoClassifier):
        probabilities, novelty = model.assess(X)
    else:
        probabilities = model.predict_proba(X)
    names = X.names if isinstance(X, Spectra) and X.names is not None else np.arange(len(probabilities))
    extra: dict[str, Any] = {}
    if groups is not None:
        names, probabilities, novelty, extra["spectra"] = _pooled(groups, names, probabilities, novelty)
    guesses = model.classes_[probabilities.argmax(axis=1)].astype(object)
    labels = guesses
    if novelty is not None:
        labels, extra["novelty"] = np.where(novelty > 1, UNKNOWN, guesses), novelty
    if coverage is not None:
        floor = np.minimum(_floor(model, coverage), probabilities.max(axis=1, keepdims=True))
        ranked = np.argsort(-probabilities, axis=1)
        sizes, words = (probabilities >= floor).sum(axis=1), model.classes_.astype(str)
        extra["classes"] = [
            " | ".join(words[order[:size]]) for order, size in zip(ranked, sizes, strict=True)
        ]
    columns = {"name": names, "label": labels, "confidence": probabilities.max(axis=1), "best_guess": guesses}
    each_class = {f"p_{name}": column for name, column in zip(model.classes_, probabilities.T, strict=True)}
    return pd.DataFrame(columns | extra | each_class)


def _floor(model: Any, coverage: float) -> float:
    if not 0 < coverage < 1:
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")
    if not len(getattr(model, "conformal_scores_", ())):
        raise InputError(
            "Class sets need an AutoClassifier that had at least two labels a class to validate on."
        )
    return calibration.conformal_floor(model.conformal_scores_, coverage)


def _pooled(groups: Any, names: NDArray[Any], probabilities: NDArray[Any], novelty: Any) -> tuple[Any, ...]:
    groups = np.asarray(groups, dtype=object)
    if groups.shape != names.shape:
        raise InputError(f"There are {len(names)} spectra, but groups has shape {groups.shape}.")
    units, named = group_units(groups, np.arange(len(groups)))
    _, first, units, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    # Unknown spectra count only where a group has nothing else.
    weights = np.ones(len(units)) if novelty is None else np.where(novelty > 1, 1e-9, 1)
    sums = pd.DataFrame(probabilities * weights[:, None]).groupby(units).sum().to_numpy()
    novelty = None if novelty is None else pd.Series(novelty).groupby(units).quantile(0.5, "lower").to_numpy()
    return np.where(named, groups, names)[first], sums / sums.sum(axis=1, keepdims=True), novelty, sizes


def suggest(model: AutoClassifier, X: Any, count: int = 10, y: Any = None) -> NDArray[np.intp]:
    """The rows of up to `count` unlabelled spectra most worth labelling next, the most useful first.

    Each is the centre of a different crowd of spectra that the model doubts, so none is a lone outlier.

    Args:
        model: a fitted `AutoClassifier`.
        X: the spectra to choose from.
        count: how many.
        y: their labels, by default those that `Spectra` carry; labelled rows are passed over.
    """
    from sklearn.cluster import KMeans

    if not isinstance(model, AutoClassifier) or count < 1:
        raise InputError("Suggestions need an AutoClassifier, and a count of 1 or more.")
    y = X.labels if y is None and isinstance(X, Spectra) else y
    rows = np.arange(len(X)) if y is None else np.flatnonzero(~is_labelled(y))
    if len(rows) <= count:
        return rows
    rows = rows[sample_rows(len(rows), _MOST_CANDIDATES)]
    pool = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
    ordered = np.sort(model.predict_proba(pool), axis=1)
    doubt = 1 - ordered[:, -1] + ordered[:, -2] + 1e-3
    z = model.whitened(pool)
    with warnings.catch_warnings(action="ignore"):  # that duplicates leave fewer distinct points
        crowds = KMeans(count, n_init=3, random_state=0).fit(z, sample_weight=doubt)
    order = np.argsort(-np.bincount(crowds.labels_, doubt, count))
    return rows[pd.unique(graph.nearest(crowds.cluster_centers_[order], z, 1)[0][:, 0])]

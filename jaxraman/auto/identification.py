"""A table of answers from a classifier, and the spectra most worth labelling next."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman import graph
from jaxraman._runtime.blocks import sample_rows
from jaxraman.auto import novelty
from jaxraman.auto.classifier import AutoClassifier
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import group_units
from jaxraman.spectra.labels import is_labelled
from jaxraman.tasks import calibration

UNKNOWN = "unknown"
_FOREIGN = "not like any training spectrum: noise, a blank or another material"
_UNSEEN = "like the training spectra, but far from each of their classes"
# So that one odd spectrum does not condemn its sample.
_MOST_OF_ONE = 2.0
_FEWEST_IN_A_BATCH = 5
_MOST_CANDIDATES = 20_000


def identify(
    model: Any, X: Any, coverage: float | None = None, groups: Any = None, false_alarms: float | None = None
) -> pd.DataFrame:
    """A row a spectrum: name, label, confidence, best_guess, and each class's probability as ``p_<class>``.

    With an `AutoClassifier`, a spectrum whose novelty is above 1 gets the label "unknown", and a reason.
    For five spectra or more, ``attrs["drift"]`` holds the model's `drift`, with a warning if it is too much.

    Args:
        model: a fitted classifier.
        X: spectra.
        coverage: such as 0.9, for a column "classes" of conformal sets, joined by " | ". About that share
            of sets hold the true class, if new samples are exchangeable with those validated on.
        groups: a sample or patient for each spectrum, for one answer each. It averages the probabilities
            of the spectra that are not unknown, and the novelty of those that are of the right material.
        false_alarms: such as 0.05, the share of the known classes' spectra, or groups, that may be called
            unknown. The more, the more of a close relative is caught. By default about 0.01.
    """
    is_auto = isinstance(model, AutoClassifier)
    if false_alarms is not None:
        _check_false_alarms(model, false_alarms)
    probabilities, *signs = model.signs(X) if is_auto else [model.predict_proba(X)]
    names = X.names if isinstance(X, Spectra) and X.names is not None else np.arange(len(probabilities))
    extra: dict[str, Any] = {}
    sizes: Any = 1
    if groups is not None:
        names, units, extra["spectra"] = _samples(groups, names)
        probabilities, signs, sizes = _pooled(units, probabilities, signs)
    labels = guesses = model.classes_[probabilities.argmax(axis=1)].astype(object)
    if is_auto:
        unseen, foreign = signs
        if false_alarms is not None:
            unseen = novelty.rescaled(model.limits_, unseen, sizes, false_alarms)
        extra["novelty"] = novelty.combined(unseen, foreign)
        extra["reason"] = np.select([foreign > 1, unseen > 1], [_FOREIGN, _UNSEEN], "")
        labels = np.where(extra["novelty"] > 1, UNKNOWN, guesses)
    if coverage is not None:
        floor = np.minimum(_floor(model, coverage), probabilities.max(axis=1, keepdims=True))
        ranked = np.argsort(-probabilities, axis=1)
        counts, words = (probabilities >= floor).sum(axis=1), model.classes_.astype(str)
        extra["classes"] = [
            " | ".join(words[order[:count]]) for order, count in zip(ranked, counts, strict=True)
        ]
    columns = {"name": names, "label": labels, "confidence": probabilities.max(axis=1), "best_guess": guesses}
    each_class = {f"p_{name}": column for name, column in zip(model.classes_, probabilities.T, strict=True)}
    table = pd.DataFrame(columns | extra | each_class)
    table.attrs["drift"] = drift = model.drift(X) if is_auto and len(X) >= _FEWEST_IN_A_BATCH else None
    if drift is not None and drift.exceeded:
        warnings.warn(str(drift), JaxramanWarning, stacklevel=2)
    return table


def _check_false_alarms(model: Any, share: float) -> None:
    if not 0 < share < 0.5:
        raise InputError(f"false_alarms must lie between 0 and 0.5, such as 0.05, not {share!r}.")
    if "held_out" not in getattr(model, "limits_", ()):
        raise InputError(
            "A rate of false alarms needs the held-out novelty of an AutoClassifier, which this model lacks; "
            "fit one with at least two labels a class."
        )


def _floor(model: Any, coverage: float) -> float:
    if not 0 < coverage < 1:
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")
    if not len(getattr(model, "conformal_scores_", ())):
        raise InputError(
            "Class sets need an AutoClassifier that had at least two labels a class to validate on."
        )
    if not model.conformal_scores_.any():
        warnings.warn(
            "Most classes were measured in one group only, so nothing shows how a new sample differs, and "
            "no class can be ruled out. Measure a second group of each, or fit without groups for sets that "
            "hold only for more spectra of the same samples.",
            JaxramanWarning,
            stacklevel=3,
        )
    return calibration.conformal_floor(model.conformal_scores_, coverage)


def _samples(groups: Any, names: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]:
    """Each sample's name, each spectrum's sample, and each sample's size."""
    groups = np.asarray(groups, dtype=object)
    if groups.shape != names.shape:
        raise InputError(f"There are {len(names)} spectra, but groups has shape {groups.shape}.")
    units, named = group_units(groups, np.arange(len(groups)))
    _, first, units, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    return np.where(named, groups, names)[first], units, sizes


def _pooled(units: NDArray[Any], probabilities: NDArray[Any], signs: list[Any]) -> tuple[Any, list[Any], Any]:
    """Each sample's probabilities and signs of novelty, and how many spectra the latter rest on."""

    def mean(values: NDArray[Any], is_left_out: Any) -> NDArray[Any]:
        weights = np.where(is_left_out, 1e-9, np.ones(len(units)))[:, None]  # unless there is nothing else
        sums = pd.DataFrame(np.column_stack([values, np.ones(len(units))]) * weights).groupby(units).sum()
        return sums.to_numpy()[:, :-1] / sums.to_numpy()[:, -1:]

    if not signs:
        return mean(probabilities, False), [], 1
    unseen, foreign = signs
    pooled = [
        mean(np.minimum(unseen, _MOST_OF_ONE), foreign > 1)[:, 0],
        pd.Series(foreign).groupby(units).quantile(0.5, "lower").to_numpy(),
    ]
    is_unknown = novelty.combined(unseen, foreign) > 1
    return mean(probabilities, is_unknown), pooled, np.maximum(np.bincount(units, foreign <= 1), 1)


def suggest(model: AutoClassifier, X: Any, count: int = 10, y: Any = None) -> NDArray[np.intp]:
    """The rows of up to `count` unlabelled spectra most worth labelling next, the most useful first.

    Each is the centre of a different crowd of spectra that the model doubts, so none is a lone outlier.

    Args:
        model: a fitted `AutoClassifier`.
        X: the spectra to choose from.
        count: how many.
        y: their labels, by default those that `Spectra` carry; labelled rows are passed over.
    """
    if not isinstance(model, AutoClassifier) or count < 1:
        raise InputError("Suggestions need an AutoClassifier, and a count of 1 or more.")
    y = X.labels if y is None and isinstance(X, Spectra) else y
    rows = np.arange(len(X)) if y is None else np.flatnonzero(~is_labelled(y))
    if len(rows) <= count:
        return rows
    from sklearn.cluster import KMeans

    rows = rows[sample_rows(len(rows), _MOST_CANDIDATES)]
    pool = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
    ordered = np.sort(model.predict_proba(pool), axis=1)
    doubt = 1 - ordered[:, -1] + ordered[:, -2] + 1e-3
    z = model.whitened(pool)
    with warnings.catch_warnings(action="ignore"):  # that duplicates leave fewer distinct points
        crowds = KMeans(count, n_init=3, random_state=0).fit(z, sample_weight=doubt)
    order = np.argsort(-np.bincount(crowds.labels_, doubt, count))
    return rows[pd.unique(graph.nearest(crowds.cluster_centers_[order], z, 1)[0][:, 0])]

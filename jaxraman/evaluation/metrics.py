"""Scores of one set of predictions.

They all come from one table of counts: scikit-learn's functions check their input anew for each score,
which takes longer than a stacked fit does.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from jaxraman.errors import InputError

_LEAST_PROBABILITY = 1e-15


def classification_scores(
    truth: ArrayLike,
    predicted: ArrayLike,
    probabilities: ArrayLike | None = None,
    classes: ArrayLike | None = None,
) -> dict[str, float]:
    """Accuracy, balanced accuracy, micro and macro precision, recall and F1, MCC, AUROC and log loss.

    Args:
        truth: each spectrum's class.
        predicted: the class that a model gave it.
        probabilities: ``(spectra, classes)``; without them, AUROC and log loss are NaN.
        classes: the class of each column of `probabilities`; by default, the sorted true classes.

    Returns:
        The scores by name. Macro averages are over the classes that are true or predicted; AUROC is the
        mean, over the true classes, of one against the rest.

    >>> classification_scores(["a", "a", "a", "b"], ["a", "a", "b", "b"])["accuracy"]
    0.75
    """
    truth, predicted = _paired(truth, predicted)
    counts = _counts(*np.unique(np.concatenate([truth, predicted]), return_inverse=True)[1].reshape(2, -1))
    hits, true, called, total = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), len(truth)
    accuracy, recall = hits.sum() / total, hits / np.maximum(true, 1)
    spread = np.sqrt((total**2 - true @ true) * (total**2 - called @ called))
    scores = {
        "accuracy": accuracy,
        "balanced_accuracy": recall[true > 0].mean(),
        # With one class a spectrum, every miss is both a false positive and a false negative.
        "precision_micro": accuracy,
        "recall_micro": accuracy,
        "f1_micro": accuracy,
        "precision_macro": np.mean(hits / np.maximum(called, 1)),
        "recall_macro": recall.mean(),
        "f1_macro": np.mean(2 * hits / (true + called)),
        "mcc": (hits.sum() * total - true @ called) / (spread or 1),
        "auroc": np.nan,
        "log_loss": np.nan,
    }
    if probabilities is not None:
        members = truth[:, None] == (np.unique(truth) if classes is None else np.asarray(classes))
        chances = np.asarray(probabilities, float)
        if chances.shape != members.shape:
            raise InputError(
                f"The probabilities have shape {chances.shape}, but there are {members.shape[0]} spectra "
                f"and {members.shape[1]} classes; name the columns' classes."
            )
        scores["auroc"] = _auroc(members, chances)
        scores["log_loss"] = -np.log(np.maximum((chances * members).sum(axis=1), _LEAST_PROBABILITY)).mean()
    return {name: float(score) for name, score in scores.items()}


def clustering_scores(truth: ArrayLike, clusters: ArrayLike) -> dict[str, float]:
    """NMI, the accuracy once clusters are matched one to one with classes, and the Fowlkes-Mallows index.

    >>> clustering_scores(["a", "a", "b", "b"], [7, 7, 3, 3])
    {'nmi': 1.0, 'matched_accuracy': 1.0, 'fowlkes_mallows': 1.0}
    """
    counts = _counts(*(np.unique(side, return_inverse=True)[1] for side in _paired(truth, clusters)))
    tables = counts, counts.sum(axis=1), counts.sum(axis=0)
    joint, first, second = (entr(table / counts.sum()).sum() for table in tables)
    together, in_class, in_cluster = (np.sum(table * (table - 1)) for table in tables)
    return {
        "nmi": float(max(2 - 2 * joint / (first + second), 0)) if first + second else 1.0,
        "matched_accuracy": float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum()),
        "fowlkes_mallows": float(together / (np.sqrt(in_class * in_cluster) or 1)),
    }


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.ndim != 1 or truth.shape != predicted.shape or not truth.size:
        raise InputError(
            "Scores need one label and one prediction a spectrum, "
            f"not arrays of shapes {truth.shape} and {predicted.shape}."
        )
    return truth, predicted


def _counts(rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.float64]:
    size = max(rows.max(), columns.max()) + 1
    return np.bincount(rows * size + columns, minlength=size**2).reshape(size, size).astype(float)


def _auroc(members: NDArray[np.bool_], chances: NDArray[Any]) -> float:
    areas = []
    for inside, column in zip(members.T, chances.T, strict=True):
        if inside.any() and not inside.all():
            others = np.sort(column[~inside])
            beaten = [np.searchsorted(others, column[inside], side) for side in ("left", "right")]
            areas.append(np.mean(beaten) / len(others))
    return float(np.mean(areas)) if areas else np.nan

"""Sorting spectra into clusters, which are scored against classes that the model never saw."""

from typing import Any

import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError
from jaxraman.tasks.class_scores import paired
from jaxraman.tasks.classes import Classes, softmax
from jaxraman.tasks.task import Head


class Clusters(Classes):
    """Probabilities of a model's `n_clusters` clusters."""

    name = "cluster"

    def targets(self, model: Any, X: Any, y: Any, count: int) -> tuple[NDArray[Any] | None, dict[str, Any]]:
        if not (isinstance(model.n_clusters, int | np.integer) and 1 <= model.n_clusters <= count):
            raise InputError(
                f"n_clusters must be a whole number from 1 to the {count} spectra, not {model.n_clusters!r}."
            )
        return None, {"n_outputs_": int(model.n_clusters)}

    def decide(self, model: Any, answers: NDArray[Any]) -> NDArray[Any]:
        return answers.argmax(axis=1)


def by_distance(centres: NDArray[Any]) -> Head:
    """The head that takes an embedding to clusters with these centres, the nearest being the likeliest."""
    return Partial(_by_distance, centres)


def _by_distance(centres: Any, embedding: Any) -> Any:
    return softmax(2 * embedding @ centres.T - (centres**2).sum(axis=1))


def clustering_scores(truth: ArrayLike, clusters: ArrayLike) -> dict[str, float]:
    """NMI, the accuracy once clusters are matched one to one with classes, and the Fowlkes-Mallows index.

    >>> clustering_scores(["a", "a", "b", "b"], [7, 7, 3, 3])
    {'nmi': 1.0, 'matched_accuracy': 1.0, 'fowlkes_mallows': 1.0}
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.special import entr

    counts = _count_pairs(*(np.unique(side, return_inverse=True)[1] for side in paired(truth, clusters)))
    tables = counts, counts.sum(axis=1), counts.sum(axis=0)
    joint, first, second = (entr(table / counts.sum()).sum() for table in tables)
    together, in_class, in_cluster = (np.sum(table * (table - 1)) for table in tables)
    return {
        "nmi": float(max(2 - 2 * joint / (first + second), 0)) if first + second else 1.0,
        "matched_accuracy": float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum()),
        "fowlkes_mallows": float(together / (np.sqrt(in_class * in_cluster) or 1)),
    }


def _count_pairs(rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.float64]:
    """The square table of how often each pair of indices occurs."""
    size = max(rows.max(), columns.max()) + 1
    return np.bincount(rows * size + columns, minlength=size**2).reshape(size, size).astype(float)

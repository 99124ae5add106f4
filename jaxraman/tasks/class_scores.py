"""A classifier's scores, from one tally that NumPy or JAX can make.

scikit-learn's functions check their input anew for each score, which takes longer than a stacked fit does.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError

_LEAST_PROBABILITY = 1e-15


class Tally(NamedTuple):
    """All that the scores need of the spectra.

    Attributes:
        hits: of each class, the spectra that were rightly given it.
        true: those that have it.
        called: those that were given it.
    """

    hits: Any
    true: Any
    called: Any
    auroc: Any = np.nan
    log_loss: Any = np.nan

    @classmethod
    def of(cls, truth: Any, predicted: Any, size: int, chances: Any = None, members: Any = None) -> "Tally":
        """From class indices below `size`; a row whose `truth` is -1 is padding.

        `members` is True where a column of the probabilities `chances` is the row's true class.
        """
        xp, real = truth.__array_namespace__(), truth >= 0
        length = {"minlength" if xp is np else "length": size + 1}
        kinds = (truth == predicted, truth), (real, truth), (real, predicted)
        hits, true, called = (xp.bincount(xp.where(*kind, size), **length)[:size] for kind in kinds)
        if chances is None:
            return cls(hits, true, called)
        surprise = -xp.log(xp.maximum((chances * members).sum(axis=1), _LEAST_PROBABILITY))
        auroc = _auroc(chances.T, members.T, ~members.T & real)
        return cls(hits, true, called, auroc, (surprise * real).sum() / real.sum())

    def scores(self) -> dict[str, float]:
        """Those of `classification_scores`."""
        counts = np.array(self[:3], float)
        hits, true, called = counts[:, counts.any(axis=0)]
        total = true.sum()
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
            "auroc": self.auroc,
            "log_loss": self.log_loss,
        }
        return {name: float(score) for name, score in scores.items()}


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
    truth, predicted = paired(truth, predicted)
    seen, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    chances = members = None
    if probabilities is not None:
        members = truth[:, None] == (np.unique(truth) if classes is None else np.asarray(classes))
        chances = np.asarray(probabilities, float)
        if chances.shape != members.shape:
            raise InputError(
                f"The probabilities have shape {chances.shape}, but there are {members.shape[0]} spectra "
                f"and {members.shape[1]} classes; name the columns' classes."
            )
    return Tally.of(codes[: len(truth)], codes[len(truth) :], len(seen), chances, members).scores()


def paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both as arrays, once they are seen to match."""
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.ndim != 1 or truth.shape != predicted.shape or not truth.size:
        raise InputError(
            "Scores need one label and one prediction a spectrum, "
            f"not arrays of shapes {truth.shape} and {predicted.shape}."
        )
    return truth, predicted


def _auroc(columns: Any, inside: Any, outside: Any) -> Any:
    """The mean over the classes that have spectra on both sides; NaN if none has."""
    xp = columns.__array_namespace__()

    def beaten(column: Any, inside: Any, outside: Any) -> Any:
        others = xp.sort(xp.where(outside, column, np.inf))
        own = column[inside] if xp is np else xp.where(inside, column, -np.inf)
        return (
            sum(xp.searchsorted(others, own, side).sum(dtype=column.dtype) for side in ("left", "right")) / 2
        )

    sides = columns, inside, outside
    wins = np.array(list(map(beaten, *sides))) if xp is np else jax.vmap(beaten)(*sides)
    pairs = inside.sum(axis=1, dtype=wins.dtype) * outside.sum(axis=1)
    tested = (pairs > 0).sum()
    return xp.where(tested > 0, (wins / xp.maximum(pairs, 1)).sum() / xp.maximum(tested, 1), np.nan)

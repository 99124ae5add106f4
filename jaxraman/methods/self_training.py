"""Ridge regression on one-hot classes that also learns from its own guesses for unlabelled spectra."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

# Regressed one-hots times this are roughly logits; guesses are made twice as sharp.
_SHARPNESS = 4.0
_PENALTY = 0.1
_ROUNDS = 2
# All the guesses together weigh at most this many times the labels, and each at most half a label.
_GUESSES_WEIGHT = 1.5
_POOLING = 0.7
# A spectrum whose own score for another class leads by this much is not bound by its group.
_DISSENT = 0.6
_ABOVE_CHANCE = 0.15


def fit(z: NDArray[Any], codes: NDArray[Any], units: NDArray[Any] | None = None) -> NDArray[np.float64]:
    """``(features + 1, classes)`` weights for logits, whose last row is the intercept.

    Args:
        z: ``(spectra, features)``.
        codes: classes, -1 where unknown.
        units: each row's group, numbered from 0. If the groups prove to be samples of one class each,
            a label counts for its whole group, and a group's guesses are pooled.
    """
    z = z.astype(float)
    size = np.sqrt(z.var(axis=0).sum()) or 1.0
    design, one_hot = np.column_stack([z / size, np.ones(len(z))]), np.eye(codes.max() + 1)
    weights = _ridge(design, one_hot[codes], codes >= 0)
    first = design @ weights
    bound = np.zeros(len(z), bool)
    if units is not None and (shared := _classes_of_groups(first, codes, units)) is not None:
        leading = np.where(shared >= 0, shared, _pooled(first, units).argmax(axis=1))
        bound = first.max(axis=1) - first[np.arange(len(z)), leading] < _DISSENT
        codes = np.where((codes < 0) & bound, shared, codes)
        weights = _ridge(design, one_hot[codes], codes >= 0)
    known = codes >= 0
    for _ in range(0 if known.all() else _ROUNDS):
        scores = design @ weights
        if units is not None:
            scores += _POOLING * bound[:, None] * (_pooled(scores, units) - scores)
        guesses = softmax(2 * _SHARPNESS * scores, axis=1)
        for _ in range(3):  # part of the way to equal classes, so that none swallows the rest
            guesses /= guesses.mean(axis=0) ** 0.5 + 1e-12
            guesses /= guesses.sum(axis=1, keepdims=True)
        trust = min(0.5, _GUESSES_WEIGHT * known.sum() / (~known).sum()) * guesses.max(axis=1) ** 2
        guesses[known] = one_hot[codes[known]]
        weights = _ridge(design, guesses, np.where(known, 1, trust))
    return _SHARPNESS * np.vstack([weights[:-1] / size, weights[-1]])


def _ridge(design: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    """With every class of equal weight, and no penalty on the last column."""
    weights = weights * weights.sum() / targets.shape[1] / (weights @ targets)[targets.argmax(axis=1)]
    weighted = design.T * weights
    penalty = np.diag([*[_PENALTY] * (design.shape[1] - 1), 0])
    return np.linalg.solve(weighted @ design + penalty, weighted @ targets)


def _pooled(scores: NDArray[Any], units: NDArray[Any]) -> NDArray[Any]:
    sums = np.stack([np.bincount(units, column) for column in scores.T], axis=1)
    return sums[units] / np.bincount(units)[units, None]


def _classes_of_groups(scores: NDArray[Any], codes: NDArray[Any], units: NDArray[Any]) -> NDArray[Any] | None:
    """The class of each row's group, or -1; None if groups may hold several classes, as days or plates do.

    No group may have two different labels, and the `scores` of labelled groups' other spectra must agree
    with those labels: clearly, or somewhat if several labels in one group have agreed as well.
    """
    known, classes = codes >= 0, scores.shape[1]
    own = np.full(units.max() + 1, -1)
    own[units[known]] = codes[known]
    shared = own[units]
    siblings = ~known & (shared >= 0)
    if (shared != codes)[known].any() or not siblings.any():
        return None
    agrees = scores.argmax(axis=1) == shared
    agreement = np.mean([agrees[siblings & (shared == code)].mean() for code in np.unique(shared[siblings])])
    is_repeated = (known.sum() - (own >= 0).sum()) * np.log(classes) > 1
    needed = 1 / classes + (1 - 1 / classes) * (_ABOVE_CHANCE if is_repeated else 3 * _ABOVE_CHANCE)
    return shared if agreement > needed else None

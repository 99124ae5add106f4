"""The score of one classifier on spectra that took no part in making it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from jaxraman.errors import InputError, listed
from jaxraman.estimators.candidates import recipes
from jaxraman.estimators.featured import class_codes
from jaxraman.estimators.folds import make_folds
from jaxraman.evaluation.intervals import Score, balanced_accuracy
from jaxraman.spectra import Spectra


class UntestableError(InputError):
    """There are too few labels or groups to test on any."""


@dataclass(frozen=True)
class Validation:
    """Out-of-fold results.

    Attributes:
        classes: the class names.
        rows: the labelled rows that were tested.
        truth: their indices into `classes`.
        probabilities: ``(rows, classes)``, each from a model that never saw the row or its group.
        score: the balanced accuracy.
        baseline_probabilities: those of logistic regression on the same folds.
        baseline: its balanced accuracy, after despiking, baseline removal and standardising.
        protocol: a sentence that says how the spectra were split, and what went untested.
    """

    classes: NDArray[Any]
    rows: NDArray[np.intp]
    truth: NDArray[np.int32]
    probabilities: NDArray[np.float64]
    score: Score
    baseline_probabilities: NDArray[np.float64]
    baseline: Score
    protocol: str


def validate(model: Any, spectra: Spectra, folds: int = 5, random_state: int = 0) -> Validation:
    """Cross-validate a classifier that takes partly labelled `Spectra`, beside logistic regression.

    Every fold fits a fresh copy of `model`, its own selection and calibration included. Each group is in
    one fold, and neither a test spectrum's group nor a copy of it is seen in training, even unlabelled.

    Raises:
        UntestableError: if fewer than two classes have labels in two groups.
    """
    if folds < 2:
        raise InputError(f"folds must be 2 or more, not {folds}.")
    classes, codes = class_codes(spectra, None, len(spectra))
    plan = make_folds(spectra.intensity, codes, spectra.groups, folds, random_state)
    unit = "distinct spectra" if spectra.groups is None else "groups"
    if not plan.splits:
        raise UntestableError(
            f"No honest score is possible: it takes two classes with labels in two {unit} each."
        )

    step = next(iter(recipes("auto", spectra.shape[1]).values())).fit(spectra)
    known = np.flatnonzero(codes >= 0)
    prepared = step.transform_block(spectra.intensity[known]).astype(float)
    prepared /= prepared.std() or 1.0
    ours, theirs = [], []
    for train, test in plan.splits:
        ours.append(clone(model).fit(spectra[train], codes[train]).predict_proba(spectra[test]))
        seen = np.isin(known, train)
        baseline = LogisticRegression(class_weight="balanced", max_iter=2000).fit(
            prepared[seen], codes[known[seen]]
        )
        theirs.append(baseline.predict_proba(prepared[np.isin(known, test)]))

    rows = np.concatenate([test for _, test in plan.splits])
    probabilities, baseline_probabilities = np.concatenate(ours), np.concatenate(theirs)
    split = (
        "split by spectrum, as no groups were given, so new samples may score lower"
        if spectra.groups is None
        else f"each of the {len(np.unique(plan.units[rows]))} groups in one fold"
    )
    protocol = f"Balanced accuracy on {len(rows)} held-out spectra in {len(plan.splits)} folds, {split}."
    if not plan.testable.all():
        protocol += f" Not tested, for want of labels in two {unit}: {listed(classes[~plan.testable])}."

    def score(found: NDArray[Any]) -> Score:
        return balanced_accuracy(codes[rows], found.argmax(axis=1), plan.units[rows])

    return Validation(
        classes,
        rows,
        codes[rows],
        probabilities,
        score(probabilities),
        baseline_probabilities,
        score(baseline_probabilities),
        protocol,
    )

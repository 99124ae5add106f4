"""The score of one classifier on spectra that took no part in making it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from jaxraman._runtime.threads import side_by_side
from jaxraman.auto.candidates import usual_recipe
from jaxraman.errors import InputError, listed
from jaxraman.estimators.featured import class_codes
from jaxraman.evaluation.intervals import Score, balanced_accuracy
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import make_folds
from jaxraman.spectra.labels import encode_labels


class UntestableError(InputError):
    """There are too few labels or groups to test on any."""


@dataclass(frozen=True)
class Validation:
    """Out-of-fold results.

    Attributes:
        classes: the class names.
        rows: the labelled rows that were tested.
        truth: their indices into `classes`.
        units: their groups or, without groups, their sets of exact copies.
        probabilities: ``(rows, classes)``, each from a model that never saw the row or its group.
        baseline_probabilities: those of logistic regression after the "raman" recipe, on the same folds.
        protocol: a sentence that says how the spectra were split, and what went untested.
    """

    classes: NDArray[Any]
    rows: NDArray[np.intp]
    truth: NDArray[np.int32]
    units: NDArray[Any]
    probabilities: NDArray[np.float64]
    baseline_probabilities: NDArray[np.float64]
    protocol: str

    @property
    def score(self) -> Score:
        """The balanced accuracy, with its interval."""
        return balanced_accuracy(self.truth, self.probabilities.argmax(axis=1), self.units)

    @property
    def baseline(self) -> Score:
        """Logistic regression's."""
        return balanced_accuracy(self.truth, self.baseline_probabilities.argmax(axis=1), self.units)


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

    ours, theirs = [], []
    for train, test in plan.splits:
        seen, unseen = spectra[train], spectra[test]
        ours.append(clone(model).fit(seen, codes[train]).predict_proba(unseen))
        theirs.append(logistic_baseline(seen, unseen))

    rows = np.concatenate([test for _, test in plan.splits])
    split = (
        "split by spectrum, as no groups were given, so new samples may score lower"
        if spectra.groups is None
        else f"each of the {len(np.unique(plan.units[rows]))} groups in one fold"
    )
    protocol = f"Balanced accuracy on {len(rows)} held-out spectra in {len(plan.splits)} folds, {split}."
    if not plan.testable.all():
        protocol += f" Not tested, for want of labels in two {unit}: {listed(classes[~plan.testable])}."
    found = np.concatenate(ours), np.concatenate(theirs)
    return Validation(classes, rows, codes[rows], plan.units[rows], *found, protocol)


def logistic_baseline(training: Spectra, test: Spectra) -> NDArray[np.float64]:
    """The probabilities that logistic regression, with equal class weights, gives the `test` spectra."""
    codes = encode_labels(training.labels)[1]
    labelled = training if (codes >= 0).all() else training[codes >= 0]
    step = usual_recipe(training.shape[1]).fit(labelled)
    x, new = (step.transform_block(part.intensity).astype(float) for part in (labelled, test))
    scale = x.std() or 1.0
    x /= scale
    model = LogisticRegression(class_weight="balanced", max_iter=2000)
    return side_by_side([lambda: model.fit(x, codes[codes >= 0])])[0].predict_proba(new / scale)

"""The score of one model on spectra that took no part in making it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from jaxraman._runtime.threads import side_by_side
from jaxraman.auto.candidates import usual_recipe
from jaxraman.errors import InputError, listed
from jaxraman.tasks.classes import class_codes
from jaxraman.evaluation.class_results import Validation, named
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import Folds, Rows, make_folds


class UntestableError(InputError):
    """There are too few labels or groups to test on any."""


def validate(
    model: Any, spectra: Spectra, folds: int = 5, random_state: int = 0, repeats: int = 1
) -> Validation:
    """Cross-validate a classifier that takes partly labelled `Spectra`, beside logistic regression.

    Every fold fits a fresh copy of `model`, its own selection and calibration included. Each group is in
    one fold, and neither a test spectrum's group nor a copy of it is seen in training, even unlabelled.

    Args:
        model: fitted or not; it is left as it is.
        spectra: with labels, and groups if several come from one sample.
        folds: at most so many.
        random_state: decides which groups meet in a fold.
        repeats: how many times to deal the folds anew, which averages out the luck of one deal.

    Raises:
        UntestableError: if fewer than two classes have labels in two groups.
    """
    if folds < 2 or repeats < 1:
        raise InputError(f"folds must be 2 or more and repeats 1 or more, not {folds} and {repeats}.")
    classes, codes = class_codes(spectra, None, len(spectra))
    plans = [
        make_folds(spectra.intensity, codes, spectra.groups, folds, random_state + repeat)
        for repeat in range(repeats)
    ]
    plan, splits = plans[0], [split for each in plans for split in each.splits]
    unit = "groups" if plan.by_group else "distinct spectra"
    if not plan.splits:
        cause = f"No honest score is possible: it takes two classes with labels in two {unit} each."
        raise UntestableError(" ".join([cause, *plan.remarks]))

    ours = [
        clone(model).fit(spectra[train], codes[train]).predict_proba(spectra[test]) for train, test in splits
    ]
    theirs = logistic_baseline(spectra, codes, splits)

    rows = np.concatenate([test for _, test in splits])
    protocol = [f"Balanced accuracy on {_held_out(plans)}.", *plan.remarks]
    if len(untested := np.delete(classes, codes[rows])):
        protocol.append(f"Not tested, for want of labels in two {unit}: {listed(untested)}.")
    found = np.concatenate(ours), theirs, " ".join(protocol), _about(spectra, plans)
    return Validation(classes, rows, codes[rows], plan.units[rows], *found)


def logistic_baseline(
    spectra: Spectra, codes: NDArray[Any], splits: Sequence[tuple[Rows, Rows]]
) -> NDArray[np.float64]:
    """The probabilities that logistic regression, with equal class weights, gives each split's test rows."""
    labelled = np.flatnonzero(codes >= 0)
    # The recipe treats each spectrum on its own and learns nothing, so the folds can share it.
    step = usual_recipe(spectra.shape[1]).fit(spectra[:1])
    x = step.transform_block(spectra.intensity[labelled])

    def tested(train: Rows, test: Rows) -> NDArray[np.float64]:
        train = train[codes[train] >= 0]
        seen, unseen = (x[np.searchsorted(labelled, rows)].astype(float) for rows in (train, test))
        scale = seen.std() or 1.0
        seen /= scale
        model = LogisticRegression(class_weight="balanced", max_iter=2000)
        return model.fit(seen, codes[train]).predict_proba(unseen / scale)

    return np.concatenate(side_by_side([partial(tested, *split) for split in splits]))


def _held_out(plans: Sequence[Folds]) -> str:
    """Such as "60 held-out spectra in 5 folds, each of the 12 groups in one fold"."""
    plan = plans[0]
    rows = np.concatenate([test for _, test in plan.splits])
    if plan.by_group:
        split = f"each of the {len(np.unique(plan.units[rows]))} groups in one fold"
    else:
        cause = "most have no group" if plan.remarks else "no groups were given"
        split = f"split by spectrum, as {cause}, so new samples may score lower"
    repeated = f" dealt {len(plans)} times" if len(plans) > 1 else ""
    return f"{len(rows)} held-out spectra in {len(plan.splits)} folds{repeated}, {split}"


def _about(spectra: Spectra, plans: Sequence[Folds]) -> pd.DataFrame:
    parts = [
        named(spectra, test, plan.by_group).assign(repeat=repeat, fold=fold)
        for repeat, plan in enumerate(plans, 1)
        for fold, (_, test) in enumerate(plan.splits, 1)
    ]
    return pd.concat(parts, ignore_index=True)

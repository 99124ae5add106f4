"""The score of one model on spectra that took no part in making it."""

import gc
import warnings
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.linear_model import LogisticRegression

from jaxraman._runtime.threads import MOST_VALUES_AT_ONCE, side_by_side
from jaxraman.auto.candidates import usual_recipe
from jaxraman.errors import InputError, listed
from jaxraman.estimators.base import Estimator
from jaxraman.evaluation.amount_results import COVERAGE, ERROR, AmountValidation, target_units
from jaxraman.evaluation.class_results import Validation, named
from jaxraman.features.prepared import Prepared
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import Folds, Rows, group_units, make_folds
from jaxraman.tasks.amounts import Amounts
from jaxraman.tasks.classes import class_codes

type Splits = Sequence[tuple[Rows, Rows]]
# Several longer fits at once would delay Ctrl-C.
_MOST_STEPS_AT_ONCE = 2000
_FEWEST_SAMPLES = 3


class UntestableError(InputError):
    """There are too few labels or groups to test on any."""


def validate(
    model: Any, spectra: Spectra | Prepared, folds: int = 5, random_state: int = 0, repeats: int = 1
) -> Any:
    """Cross-validate a classifier beside logistic regression, or a regressor beside tuned PLS.

    Every fold fits a fresh copy of `model`, its own selection and calibration included. Each group is in
    one fold, and neither a test spectrum's group nor a copy of it is seen in training, even unlabelled.
    For amounts without groups, spectra with equal amounts are taken as replicates, and stay together.

    Args:
        model: it takes `Spectra`, and if a classifier, -1 for no label. It is left as it is.
        spectra: with labels or targets, and groups if several come from one sample.
        folds: at most so many.
        random_state: decides which groups meet in a fold.
        repeats: how many times to deal the folds anew, which averages out the luck of one deal.

    Returns:
        A `Validation` of a classifier, or an `AmountValidation` of a regressor.

    Raises:
        UntestableError: without two classes in two groups each, or three samples with amounts.
    """
    if folds < 2 or repeats < 1:
        raise InputError(f"folds must be 2 or more and repeats 1 or more, not {folds} and {repeats}.")
    validated = _of_amounts if is_regressor(model) else _of_classes
    return validated(model, Prepared.of(spectra), folds, range(random_state, random_state + repeats))


def _of_classes(model: Any, whole: Prepared, folds: int, seeds: range) -> Validation:
    spectra = whole.X
    classes, codes = class_codes(spectra, None, len(spectra))
    plans = [make_folds(spectra.intensity, codes, spectra.groups, folds, seed) for seed in seeds]
    plan, splits = plans[0], [split for each in plans for split in each.splits]
    unit = "groups" if plan.by_group else "distinct spectra"
    if not plan.splits:
        cause = f"No honest score is possible: it takes two classes with labels in two {unit} each."
        raise UntestableError(" ".join([cause, *plan.remarks]))

    def probabilities(fitted: Any, test: Prepared) -> NDArray[Any]:
        return fitted._proba_to_score(test) if isinstance(fitted, Estimator) else fitted.predict_proba(test.X)

    ours = _answers(model, whole, codes, splits, probabilities)
    theirs = logistic_baseline(whole, codes, splits)

    rows = np.concatenate([test for _, test in splits])
    if plan.by_group:
        split = f"each of the {len(np.unique(plan.units[rows]))} groups in one fold"
    else:
        cause = "most have no group" if plan.remarks else "no groups were given"
        split = f"split by spectrum, as {cause}, so new samples may score lower"
    protocol = [f"Balanced accuracy on {_held_out(plans)}, {split}.", *plan.remarks]
    if len(untested := np.delete(classes, codes[rows])):
        protocol.append(f"Not tested, for want of labels in two {unit}: {listed(untested)}.")
    found = np.concatenate(ours), theirs, " ".join(protocol), _about(spectra, plans, plan.by_group)
    return Validation(classes, rows, codes[rows], plan.units[rows], *found)


def _of_amounts(model: Any, whole: Prepared, folds: int, seeds: range) -> AmountValidation:
    from jaxraman.evaluation.chemometrics import TunedPLS

    spectra, task = whole.X, Amounts()
    truth = task.truth(spectra)
    plans = [task.folds(spectra.intensity, truth, spectra.groups, folds, seed) for seed in seeds]
    known, units = task.known(truth), plans[0].units
    splits = [(train[known[train]], test) for each in plans for train, test in each.splits]
    is_learnable = all((np.isfinite(truth[train]).sum(axis=0) >= 2).all() for train, _ in splits)
    if not plans[0].splits or not is_learnable or len(np.unique(units[known])) < _FEWEST_SAMPLES:
        raise UntestableError("No honest score is possible: too few samples, or groups, have each amount.")

    def amounts(fitted: Any, part: Prepared) -> NDArray[Any]:
        test = part.X
        limits = fitted.predict_interval(test, COVERAGE) if hasattr(fitted, "predict_interval") else ()
        return np.stack([np.reshape(each, (len(test), -1)) for each in (fitted.predict(test), *limits)], 2)

    y = truth[:, 0] if truth.shape[1] == 1 else truth
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", ".* outside what the model has seen"
        )  # they are scored all the same
        ours, theirs = (
            np.concatenate(_answers(each, whole, y, splits, amounts)) for each in (model, TunedPLS())
        )

    rows = np.concatenate([test for _, test in splits])
    grouped = (
        np.zeros(len(rows), bool) if spectra.groups is None else group_units(spectra.groups, units)[1][rows]
    )
    count = len(np.unique(units[rows]))
    if grouped.all():
        split = f"each of the {count} groups in one fold"
    elif count < len(np.unique(rows)):
        split = f"each of the {count} samples in one fold, a sample being a group or else equal amounts"
    else:
        split = "split by spectrum, as no groups or replicates were found"
    protocol = f"{ERROR} on {_held_out(plans)}, {split}."
    if spectra.instruments is not None:
        protocol += " It holds for these instruments, not for another."
    return AmountValidation(
        targets=target_units(spectra),
        rows=rows,
        truth=truth[rows],
        units=units[rows],
        predicted=ours[..., 0],
        baseline_predicted=theirs[..., 0],
        intervals=ours[..., 1:] if ours.shape[2] > 1 else None,
        protocol=protocol,
        about=_about(spectra, plans, bool(grouped.all())),
    )


def _answers[T](
    model: Any, whole: Prepared, y: Any, splits: Splits, answer: Callable[[Any, Prepared], T]
) -> list[T]:
    """For each split, `answer` of a copy of `model` fitted on its training rows, and of its test spectra."""
    spectra, is_ours = whole.X, isinstance(model, Estimator)
    if is_ours:  # so that a fault is named by its row in the whole
        whole.checked(getattr(model, "preprocessing", None))

    def tested(train: Rows, test: Rows) -> T:
        if is_ours:
            return answer(clone(model)._fit_to_score(whole.subset(train), y[train]), whole.subset(test))
        return answer(clone(model).fit(spectra[train], y[train]), whole.subset(test))

    is_small = spectra.intensity.size <= MOST_VALUES_AT_ONCE
    is_short = (getattr(model, "steps", None) or 0) <= _MOST_STEPS_AT_ONCE if is_ours else False
    if is_small and is_short and getattr(model, "devices", None) is None:
        # A new thread knows nothing of the caller's checkpoints.
        return side_by_side([partial(copy_context().run, tested, *split) for split in splits])
    found = []
    for split in splits:
        found.append(tested(*split))
        if not is_small:
            gc.collect()  # a fold's views and features refer to each other
    return found


def logistic_baseline(whole: Prepared, codes: NDArray[Any], splits: Splits) -> NDArray[np.float64]:
    """The probabilities that logistic regression, with equal class weights, gives each split's test rows."""
    # The recipe treats each spectrum on its own and learns nothing, so the folds can share it.
    view = whole.view(usual_recipe(whole.X.shape[1]))
    is_small = whole.X.intensity.size <= MOST_VALUES_AT_ONCE
    precision = float if is_small else np.float32

    def tested(train: Rows, test: Rows) -> NDArray[np.float64]:
        train = train[codes[train] >= 0]
        seen, unseen = (view.rows(rows).astype(precision, copy=False) for rows in (train, test))
        # Centring leaves the model as it is, and the solver finds it in far fewer steps.
        centre, scale = seen.mean(axis=0), seen.std() or 1.0
        seen -= centre
        seen /= scale
        model = LogisticRegression(class_weight="balanced", max_iter=2000).fit(seen, codes[train])
        return model.predict_proba((unseen - centre) / scale).astype(float)

    tasks = [partial(tested, *split) for split in splits]
    return np.concatenate(side_by_side(tasks) if is_small else [task() for task in tasks])


def _held_out(plans: Sequence[Folds]) -> str:
    """Such as "60 held-out spectra in 5 folds"."""
    splits, repeated = plans[0].splits, f" dealt {len(plans)} times" if len(plans) > 1 else ""
    return f"{sum(len(test) for _, test in splits)} held-out spectra in {len(splits)} folds{repeated}"


def _about(spectra: Spectra, plans: Sequence[Folds], by_group: bool) -> pd.DataFrame:
    parts = [
        named(spectra, test, by_group).assign(repeat=repeat, fold=fold)
        for repeat, plan in enumerate(plans, 1)
        for fold, (_, test) in enumerate(plan.splits, 1)
    ]
    return pd.concat(parts, ignore_index=True)

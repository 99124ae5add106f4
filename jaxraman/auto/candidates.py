"""The preprocessing and models among which `AutoClassifier` chooses, and their held-out logits."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

import jaxraman
from jaxraman._runtime.threads import MOST_VALUES_AT_ONCE, side_by_side
from jaxraman.errors import InputError
from jaxraman.estimators.holding_out import Plan
from jaxraman.features.prepared import Prepared
from jaxraman.preprocessing import SNV, Despike, Recipe, SavitzkyGolay, recipe
from jaxraman.preprocessing.step import Step

MODELS = {
    "kernel": "KernelClassifier",
    "self-training": "SelfTrainingClassifier",
    "scdc": "SCDC",
    "ramannet": "RamanNet",
    "linear": "LinearClassifier",
}
NETWORKS = ("scdc", "ramannet")
# Fewer points than this are a list of band heights, with no baseline or spike to find.
_FEWEST_POINTS = 32
_POOL_SHARE = 1 / 3
_CORRECTED, _STANDARDISED, _DESPIKED = "baseline removal", "standardising", "despiking alone"
_KERNEL_VIEWS = {
    _CORRECTED: ("whitened", "snv", "roots"),
    _STANDARDISED: ("whitened", "snv", "slopes", "broad slopes"),
    _DESPIKED: ("unscaled slopes", "as measured"),
}


class Candidate(NamedTuple):
    """A kind of model after a recipe, its weight in the blend before validation has spoken, and itself."""

    kind: str
    recipe: str
    preference: float
    model: Any


def recipes(preprocessing: Any, points: int) -> dict[str, Step]:
    """The recipes on offer by name, the safest first."""
    if isinstance(preprocessing, Step):
        return {"the given preprocessing": preprocessing}
    if preprocessing not in ("auto", None):
        return {f"the {preprocessing} recipe": recipe(preprocessing)}
    if preprocessing is None or points < _FEWEST_POINTS:
        return {"no preprocessing": Recipe()}
    return {
        _CORRECTED: recipe("raman"),
        "a first derivative": Recipe([Despike(), SavitzkyGolay(11, 2, deriv=1), SNV()]),
        _STANDARDISED: Recipe([Despike(), SNV()]),
        _DESPIKED: Recipe([Despike()]),
    }


def usual_recipe(points: int) -> Step:
    """The safest recipe for raw spectra of this length."""
    return next(iter(recipes("auto", points).values()))


def kinds_of(models: Any, can_choose: bool) -> list[str]:
    """The kinds of model that a user has listed."""
    if not models or isinstance(models, str) or not set(models) <= MODELS.keys():
        raise InputError(f"models takes 'auto' or a list of any of {', '.join(MODELS)}, not {models!r}.")
    kinds = [kind for kind in MODELS if kind in models]
    # RamanNet learns nothing from unlabelled spectra, so with few labels it stands in only when alone.
    return kinds if can_choose else [kind for kind in kinds if kind != "ramannet"] or kinds


def usual_kinds(codes: NDArray[Any], can_choose: bool) -> list[str]:
    """Kernels, which need labels; self-training, which needs unlabelled spectra; or, if in doubt, both."""
    is_pool = bool(np.mean(codes < 0) > _POOL_SHARE)
    return ["kernel"] * (can_choose or not is_pool) + ["self-training"] * (is_pool or not can_choose)


def candidates(
    kind: str, steps: dict[str, Step], can_choose: bool, seed: int, length: int | None
) -> list[Candidate]:
    """Unfitted models of one kind, each after a recipe; a network trains for `length` steps."""
    names = list(steps)[: 3 if not can_choose else 4 if kind == "linear" else 2]
    if kind == "kernel" and len(steps) > 1:
        names = list(_KERNEL_VIEWS)
    elif kind == "self-training":
        names = [*list(steps)[:3], names[0]]
    found = []
    for number, name in enumerate(names):
        settings: dict[str, Any] = {"preprocessing": clone(steps[name])}
        if kind in NETWORKS:
            settings |= {"random_state": seed + number, "steps": length}
        elif kind == "kernel" and len(steps) > 1:
            settings["views"] = _KERNEL_VIEWS[name]
        elif kind == "self-training":
            settings["roots"] = number == len(names) - 1
        preference = 0.5 if kind == "linear" or name == _DESPIKED else 2.0 if kind == "kernel" else 1.0
        found.append(Candidate(kind, name, preference, getattr(jaxraman, MODELS[kind])(**settings)))
    return found


def fit_and_hold_out(
    offered: Sequence[Candidate],
    plan: Plan,
    whole: Prepared,
    codes: NDArray[Any],
    devices: Any,
    emphasis: Any,
) -> list[NDArray[Any]]:
    """Fit candidates of one kind, and give each one's logits for the plan's rows, NaN where untested."""
    models = [each.model for each in offered]
    if offered[0].kind == "kernel":
        tasks = [partial(model.fit_by, plan, whole, codes, emphasis) for model in models]
        is_small = len(plan.rows) * whole.checked(models[0].preprocessing)[0].shape[1] <= MOST_VALUES_AT_ONCE
        return side_by_side(tasks) if is_small else [task() for task in tasks]
    study = whole if len(plan.rows) == len(codes) else Prepared(whole.subset(plan.rows).X)
    parts = [(study.subset(train), plan.codes[train]) for train, _ in plan.folds.splits]
    trials = [[clone(model) for _ in parts] for model in models]
    fits = [(model, whole, codes) for model in models]
    fits += [(trial, *part) for own in trials for trial, part in zip(own, parts, strict=True)]
    if offered[0].kind in NETWORKS:  # in one call, so that all of them share one stack and one program
        estimators, spectra, labels = zip(*fits, strict=True)
        for error in filter(None, jaxraman.fit_stacked(estimators, spectra, labels, devices=devices)):
            raise error
    elif offered[0].kind == "self-training" and plan.groups is not None:
        groups = [plan.groups] * len(models) + [
            plan.groups[plan.rows[train]] for train, _ in plan.folds.splits
        ] * len(models)
        side_by_side([partial(model.fit, X, y, own) for (model, X, y), own in zip(fits, groups, strict=True)])
    else:
        side_by_side([partial(model.fit, X, y) for model, X, y in fits])
    logits = np.full((len(models), len(plan.rows), codes.max() + 1), np.nan)
    for found, own in zip(logits, trials, strict=True):
        for trial, (_, test) in zip(own, plan.folds.splits, strict=True):
            predictor = trial.predictor()
            found[test] = predictor.model(*predictor.views(study.checked(trial.preprocessing)[0][test]))
    return list(logits)

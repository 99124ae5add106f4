"""The preprocessing and models among which `AutoClassifier` chooses."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import clone

from jaxraman._runtime.threads import side_by_side
from jaxraman.errors import InputError
from jaxraman.estimators.base import Estimator
from jaxraman.estimators.linear import LinearClassifier
from jaxraman.estimators.neural import NeuralEstimator, fit_stacked
from jaxraman.estimators.ramannet import RamanNet
from jaxraman.estimators.scdc import SCDC
from jaxraman.preprocessing import SNV, Despike, Recipe, SavitzkyGolay, recipe
from jaxraman.preprocessing.step import Step
from jaxraman.training.devices import Devices

MODELS: dict[str, type[Estimator]] = {"scdc": SCDC, "ramannet": RamanNet, "linear": LinearClassifier}
# Fewer points than this are a list of band heights, with no baseline or spike to find.
_FEWEST_POINTS = 32


class Candidate(NamedTuple):
    """A model after a recipe, and its weight in the blend before validation has spoken."""

    model: str
    recipe: str
    preference: float


def recipes(preprocessing: Any, points: int) -> dict[str, Step]:
    """The recipes on offer by name, the safest first."""
    if isinstance(preprocessing, Step):
        return {"the given preprocessing": preprocessing}
    if preprocessing not in ("auto", None):
        return {f"the {preprocessing} recipe": recipe(preprocessing)}
    if preprocessing is None or points < _FEWEST_POINTS:
        return {"no preprocessing": Recipe()}
    return {
        "baseline removal": recipe("raman"),
        "a first derivative": Recipe([Despike(), SavitzkyGolay(11, 2, deriv=1), SNV()]),
        "standardising": Recipe([Despike(), SNV()]),
        "despiking alone": Recipe([Despike()]),
    }


def usual_recipe(points: int) -> Step:
    """The safest recipe for raw spectra of this length."""
    return next(iter(recipes("auto", points).values()))


def candidates(models: Sequence[str], names: Sequence[str], can_choose: bool) -> list[Candidate]:
    """If validation can judge, networks try two recipes and the linear model all; else each gets three."""
    if not models or isinstance(models, str) or not set(models) <= MODELS.keys():
        raise InputError(f"models takes a list of any of {', '.join(MODELS)}, not {models!r}.")
    if not can_choose:
        # RamanNet learns nothing from unlabelled spectra, so it stands in only when asked for alone.
        models, names = [model for model in models if model != "ramannet"] or models, names[:3]
    return [
        Candidate(model, name, 0.5 if model == "linear" else 1.0)
        for model in MODELS
        if model in models
        for name in (names if model == "linear" or not can_choose else names[:2])
    ]


def build(candidate: Candidate, step: Step | None, seed: int, steps: int | None) -> Estimator:
    """An unfitted model for `candidate`, which applies `step` first."""
    model = MODELS[candidate.model]().set_params(preprocessing=None if step is None else clone(step))
    if isinstance(model, NeuralEstimator):
        model.set_params(random_state=seed, **({} if steps is None else {"steps": steps}))
    return model


def fit_all(fits: Sequence[tuple[Estimator, Any, Any]], devices: Devices) -> None:
    """Fit each (model, spectra, labels), the networks stacked and the features learnt once."""
    side_by_side([partial(model.fit, X, y) for model, X, y in fits if isinstance(model, LinearClassifier)])
    networks: list[Any] = [fit for fit in fits if isinstance(fit[0], NeuralEstimator)]
    models, inputs, targets = ([fit[part] for fit in networks] for part in range(3))
    for error in fit_stacked(models, inputs, targets, devices):
        if error is not None:
            raise error

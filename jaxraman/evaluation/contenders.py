"""The methods of a sweep: catalogue names and estimators, at each point of their grids."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from jaxraman.errors import InputError, listed
from jaxraman.estimators.neural import NeuralEstimator
from jaxraman.evaluation.catalogue import CATALOGUE, Entry
from jaxraman.evaluation.store import fingerprint
from jaxraman.spectra.checking import SpectralEstimator


@dataclasses.dataclass(frozen=True, eq=False)
class Contender:
    """A method with one choice of its settings.

    Attributes:
        dimensions: of its embedding, if the sweep sets them.
        make: gives the unfitted estimator for a seed and a number of classes.
        example: one such estimator, to look at.
    """

    name: str
    task: str
    settings: dict[str, Any]
    dimensions: int | None
    uses_unlabelled: bool
    make: Callable[[int, int], Any]
    example: Any

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.example)

    @cached_property
    def description(self) -> str:
        return describe(self.settings)

    @cached_property
    def takes_spectra(self) -> bool:
        """Whether it, or a part of it, is jaxraman's and so has a use for the axis and the groups."""
        parts = self.example, *self.example.get_params().values()
        return any(base.__module__.startswith("jaxraman.") for part in parts for base in type(part).__mro__)

    @property
    def stacks(self) -> bool:
        return isinstance(self.example, NeuralEstimator)

    @property
    def generalises(self) -> bool:
        """Whether it can place spectra that it was not fitted to."""
        places = hasattr(self.example, "transform" if self.task == "embed" else "predict")
        return getattr(self.example, "generalises", places)

    @cached_property
    def program(self) -> tuple[Any, ...]:
        """Equal for the contenders that differ only in numbers which one compiled program takes as input."""
        fields = dataclasses.fields(self.example._method_type()) if self.stacks else ()
        traced = {field.name for field in fields if field.metadata.get("pytree_node", True)}
        given = self.settings.get("settings")
        named = {
            k.removeprefix("settings__"): v
            for k, v in self.settings.items()
            if v is not given or k != "settings"
        }
        named |= given if isinstance(given, dict) else {}
        fixed = {k: v for k, v in named.items() if k not in traced and not isinstance(v, float)}
        return self.name, self.dimensions, describe(fixed)


def describe(settings: Mapping[str, Any]) -> str:
    """Settings as the table's text, such as ``"noise=0.3, steps=500"``."""
    text = ", ".join(f"{name}={value}" for name, value in sorted(settings.items()))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)  # a function's address differs between runs


def make_contenders(
    methods: Any, grid: Mapping[str, Any] | None, dimensions: Sequence[int | None]
) -> list[Contender]:
    """Every method at every point of its grid; one that cannot even be built is refused here."""
    named, grid = named_methods(methods), grid or {}
    if strays := [name for name in grid if name not in named]:
        raise InputError(
            f"The grid goes by method, as in {{{next(iter(named))!r}: {{SETTING: [VALUES]}}}}, "
            f"but there is no method called {listed(map(repr, strays))} in this comparison."
        )
    contenders: dict[Any, Contender] = {}
    for name, method in named.items():
        entry = CATALOGUE[method] if isinstance(method, str) else None
        build: Callable[..., Any] = _from_catalogue if entry else _from_estimator
        task = entry.task if entry else _task(name, method)
        unlabelled = entry.uses_unlabelled if entry else _uses_unlabelled(method)
        try:
            for size in dimensions if task == "embed" else [None]:
                for settings in _points(grid.get(name, {})):
                    make = partial(build, entry or method, settings, size)
                    contender = Contender(name, task, settings, size, unlabelled, make, make(0, 2))
                    first = contenders.setdefault((name, size, contender.description), contender)
                    if first is not contender and first.fingerprint != contender.fingerprint:
                        raise InputError(f"two points read {first.description}; make them two named methods.")
        except (TypeError, ValueError) as error:
            raise InputError(f"The settings of {name} cannot be used: {error}") from error
    return list(contenders.values())


def named_methods(methods: Any) -> dict[str, Any]:
    """Catalogue names and estimators, by the name that each has in the table."""
    if isinstance(methods, Mapping):
        named = {str(name): method for name, method in methods.items()}
    else:
        given = list(methods) if isinstance(methods, list | tuple) else [methods]
        names = [method if isinstance(method, str) else type(_last_step(method)).__name__ for method in given]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise InputError(f"Two methods are called {twice[0]}; list each once, or name them in a dict.")
        named = dict(zip(names, given, strict=True))
    if not named:
        raise InputError("There are no methods to compare.")
    for method in named.values():
        if isinstance(method, str) and method not in CATALOGUE:
            raise InputError(f"There is no method called {method!r}; choose from {', '.join(CATALOGUE)}.")
    return named


def _points(grid: Any) -> ParameterGrid:
    parts = [grid] if isinstance(grid, Mapping) else grid
    if not (isinstance(parts, list | tuple) and parts and all(isinstance(part, Mapping) for part in parts)):
        raise InputError(f"a grid is a dict of settings and their values, or a list of such, not {grid!r}.")
    return ParameterGrid([{name: as_list(values) for name, values in part.items()} for part in parts])


def as_list(values: Any) -> list[Any]:
    """One value, or several, as a list."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, list | tuple | range) else [values]


def _from_catalogue(entry: Entry, settings: dict[str, Any], size: int | None, seed: int, classes: int) -> Any:
    sizes = {"cluster": {"n_clusters": classes}, "embed": {"n_components": size or 2}}.get(entry.task, {})
    return entry.make(**{"random_state": seed} | sizes | settings)


def _from_estimator(given: Any, settings: dict[str, Any], size: int | None, seed: int, classes: int) -> Any:
    estimator = clone(given)
    seeds = {name: seed for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"}
    if size is not None:
        _last_step(estimator).set_params(n_components=size)
    changes, own = clone(settings, safe=False), estimator.get_params()
    # A grid's `settings` add to those that the estimator came with.
    for name in changes.keys() & own.keys():
        if name.rpartition("__")[2] == "settings" and isinstance(changes[name], dict):
            changes[name] = (own[name] or {}) | changes[name]
    return estimator.set_params(**seeds | changes)


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def _task(name: str, estimator: Any) -> str:
    if hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type):
        if is_classifier(estimator):
            return "classify"
        if is_regressor(estimator):
            return "regress"
        if hasattr(estimator, "fit_predict"):
            return "cluster"
        if hasattr(estimator, "fit_transform"):
            return "embed"
    raise InputError(
        f"{name} is {estimator!r}, but a method is a name or an instance of a scikit-learn classifier, "
        "regressor, clusterer or transformer."
    )


def _uses_unlabelled(estimator: Any) -> bool:
    last = _last_step(estimator)
    return isinstance(last, SpectralEstimator) or type(last).__module__.startswith("sklearn.semi_supervised")

"""Predicting amounts: one target or several, some of them missing in some spectra."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError, listed
from jaxraman.spectra import Spectra
from jaxraman.spectra.container import as_targets
from jaxraman.spectra.copies import duplicate_ids
from jaxraman.spectra.folds import Folds, group_units
from jaxraman.tasks.task import Head, Task

_FEWEST_LEVELS = 3


def squared_error(outputs: Array, amounts: Array) -> Array:
    """The mean over the amounts that are not NaN."""
    known = ~jnp.isnan(amounts)
    return jnp.sum(jnp.where(known, outputs - jnp.nan_to_num(amounts), 0) ** 2) / jnp.maximum(known.sum(), 1)


class Amounts(Task):
    """``(spectra, targets)`` amounts, which a model learns standardised.

    The model gains `target_names_`, `target_units_` ("" where unknown), `target_mean_`, `target_scale_` and
    `target_ndim_`, which is 1 if `y` was one column and not a table.
    """

    name = "regress"
    loss = staticmethod(squared_error)

    def targets(self, model: Any, X: Any, y: Any, count: int) -> tuple[NDArray[Any] | None, dict[str, Any]]:
        given = getattr(X, "targets", None) if y is None else y
        if given is None:
            # scikit-learn's checks look for its own words, which mean nothing to someone who gave files.
            cause = (
                "the spectra carry none"
                if isinstance(X, Spectra)
                else "fit requires y to be passed, but the target y is None"
            )
            raise InputError(f"There are no amounts to learn: {cause}; name their column (--target).")
        given = given if hasattr(given, "iloc") else np.asarray(given)
        table = as_targets(given)
        values, names = table.to_numpy(float), [str(name) for name in table.columns]
        if len(values) != count:
            raise InputError(f"There are {count} spectra but {len(values)} rows of amounts.")
        if np.isinf(values).any():
            raise InputError("Some amounts are infinite; mark one that is missing with NaN.")
        if empty := [name for name, column in zip(names, values.T, strict=True) if np.isnan(column).all()]:
            raise InputError(f"Every amount of {listed(empty)} is missing (NaN).")
        mean, scale = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        scale = np.where(scale > 0, scale, 1)
        units = table.attrs.get("units", {})
        return (values - mean) / scale, {
            "target_names_": names,
            "target_units_": [units.get(name) or "" for name in table.columns],
            "target_mean_": mean,
            "target_scale_": scale,
            "target_ndim_": 1 if y is None and len(names) == 1 else given.ndim,
            "n_outputs_": len(names),
        }

    def standardised(self, model: Any, X: Any, y: Any, count: int) -> NDArray[np.float64]:
        """More amounts for a fitted model, on its scale; named columns are put in its order."""
        given, wanted = getattr(X, "targets", None) if y is None else y, model.target_names_
        names = [str(name) for name in as_targets(given).columns] if hasattr(given, "iloc") else []
        if set(wanted) <= set(names):
            given = as_targets(given).iloc[:, [names.index(name) for name in wanted]]
        elif names and not any(_is_unnamed(each) for each in (names, wanted)):
            raise InputError(
                f"The model's targets are {listed(wanted)}, but those given are {listed(names)}."
            )
        values, found = self.targets(model, X, given, count)
        if found["n_outputs_"] != len(wanted):
            raise InputError(f"The model has {len(wanted)} targets, but {found['n_outputs_']} were given.")
        for name, own, unit in zip(wanted, model.target_units_, found["target_units_"], strict=True):
            if own and unit and own != unit:
                raise InputError(f"The model has {name} in {own}, but it was given in {unit}; convert it.")
        amounts = values * found["target_scale_"] + found["target_mean_"]
        return (amounts - model.target_mean_) / model.target_scale_

    def head(self, model: Any) -> Head:
        return Partial(
            _in_units,
            model.target_mean_,
            model.target_scale_,
            np.zeros(()) if model.target_ndim_ == 1 else None,
        )

    def decide(self, model: Any, answers: NDArray[Any]) -> NDArray[Any]:
        return answers

    def truth(self, spectra: Spectra) -> NDArray[Any]:
        if spectra.targets is None:
            raise InputError("The spectra have no amounts to score against; name their column (--target).")
        return spectra.targets.to_numpy(float)

    def known(self, truth: NDArray[Any]) -> NDArray[Any]:
        return ~np.isnan(truth).all(axis=1)

    def folds(self, intensity: Any, truth: NDArray[Any], groups: Any, count: int = 5, seed: int = 0) -> Folds:
        """Folds that each span the first target's range; `testable` has an entry for each target."""
        copies, known = duplicate_ids(intensity), self.known(truth)
        units = sample_ids(truth, groups, copies)
        tested, first = np.unique(units[known], return_index=True)
        count = min(count, len(tested))
        level, rng = truth[known][first, 0], np.random.default_rng(seed)
        ranked = tested[np.lexsort((rng.random(len(tested)), level))]
        fold_of = np.full(units.max() + 1, -1)
        # Each run of `count` neighbouring levels is dealt out in its own order.
        fold_of[ranked] = (
            rng.random((-(-len(ranked) // max(count, 1)), count)).argsort().ravel()[: len(ranked)]
        )
        splits = []
        for fold in range(count):
            held = fold_of[units] == fold
            train, test = np.flatnonzero(~np.isin(copies, copies[held])), np.flatnonzero(held & known)
            if len(train) > 1 and np.isfinite(truth[train]).any(axis=0).all():
                splits.append((train, test))
        seen = np.concatenate([truth[test] for _, test in splits] or [truth[:0]])
        return Folds(splits, units, np.isfinite(seen).any(axis=0))

    def scores(self, model: Any, X: Any, truth: NDArray[Any], answers: Any = None) -> dict[str, float]:
        return regression_scores(truth, model.predict(X()) if answers is None else answers)


def _is_unnamed(names: list[str]) -> bool:
    return names == [f"target {number + 1}" for number in range(len(names))]


def _in_units(mean: Any, scale: Any, as_column: Any, standardised: Any) -> Any:
    amounts = standardised * scale + mean
    return amounts if as_column is None else amounts[:, 0]


def sample_ids(amounts: NDArray[Any], groups: Any, copies: NDArray[np.intp]) -> NDArray[np.intp]:
    """A number for each spectrum's sample: its group or, if it has none, the spectra with equal amounts."""
    levels = np.unique(np.nan_to_num(amounts, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
    copies = np.where(np.isnan(amounts).all(axis=1), levels.max() + 1 + copies, levels)
    return copies if groups is None else group_units(np.asarray(groups), copies)[0]


def training_units(amounts: NDArray[Any], groups: Any) -> tuple[NDArray[np.intp], str]:
    """What to hold out while choosing a model, and its name: the coarsest that every target has two of."""
    if groups is not None and np.shape(groups) != (len(amounts),):
        raise InputError(f"There are {len(amounts)} spectra, but groups has shape {np.shape(groups)}.")
    rows = np.arange(len(amounts))
    # With only two levels, holding one out would leave nothing to learn from.
    choices = [(groups, "groups", 2)] * (groups is not None) + [(None, "samples", _FEWEST_LEVELS)]
    for given, name, fewest in choices:
        units = sample_ids(amounts, given, rows)
        counts = [len(np.unique(units[known])) for known in ~np.isnan(amounts.T)]
        if min(counts) >= 2 and max(counts) >= fewest:
            return units, name if len(np.unique(units)) < len(rows) else "spectra"
    if (~np.isnan(amounts)).sum(axis=0).min() < 2:
        raise InputError("Each target's amount must be known for at least 2 spectra.")
    return rows, "spectra"


def regression_scores(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """RMSE, bias, R2, RPD (the spread over the RMSE) and its inverse, each a mean over the targets.

    Amounts that are NaN in `truth` are left out.

    >>> regression_scores([0, 4], [1, 5])
    {'rmse': 1.0, 'bias': 1.0, 'r2': 0.75, 'rpd': 2.0, 'relative_rmse': 0.5}
    """
    truth, predicted = np.asarray(truth, float), np.asarray(predicted, float)
    if truth.size != predicted.size or len(truth) != len(predicted):
        raise InputError(
            f"Amounts of shape {truth.shape} cannot score predictions of shape {predicted.shape}."
        )
    truth = np.ma.masked_invalid(truth.reshape(len(truth), -1))
    errors = predicted.reshape(truth.shape) - truth
    rmse, spread = np.sqrt((errors**2).mean(axis=0)), truth.std(axis=0)
    each = {
        "rmse": rmse,
        "bias": errors.mean(axis=0),
        "r2": 1 - (rmse / spread) ** 2,
        "rpd": spread / rmse,
        "relative_rmse": rmse / spread,
    }
    return {name: float(np.ma.filled(values.mean(), np.nan)) for name, values in each.items()}

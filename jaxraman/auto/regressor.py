"""Raw spectra in, amounts with intervals out."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin, clone
from sklearn.utils import check_random_state

from jaxraman._runtime.blocks import sample_rows
from jaxraman._runtime.node import Node, fixed
from jaxraman._runtime.threads import one_blas_thread
from jaxraman.auto import adapting, levels, outside
from jaxraman.auto.choosing_amounts import blended, choose
from jaxraman.auto.instruments import instrument_ids
from jaxraman.errors import InputError, JaxramanWarning, listed
from jaxraman.estimators.base import Estimator
from jaxraman.features.prepared import Prepared
from jaxraman.methods import kernel
from jaxraman.methods.kernel_views import View
from jaxraman.model.predictor import Predictor, chain
from jaxraman.tasks import intervals
from jaxraman.tasks.amounts import Amounts, training_units

_FEWEST_STANDARDS = 3
_MOST_TO_DESCRIBE = 1024
# Intervals widen, and the fallback takes over, between novelties of 1 and these, so that answers do not jump.
_WHOLLY_OUTSIDE = 1.2
_FAR_OUTSIDE = 2.0


class Reading(NamedTuple):
    """What a model makes of spectra, with amounts standardised.

    Attributes:
        amounts: ``(n, targets)``.
        sizes: of the likely errors, beside the usual ones.
        novelty: ``(n,)``.
    """

    amounts: Any
    sizes: Any
    novelty: Any


class Quantifier(Node):
    """`AutoRegressor`'s model: the blend for spectra like those it has seen, and the fallback for others."""

    weights: Any
    levels: Any
    detectors: Any
    fallback: Any
    window: tuple[int, int] = fixed()

    def __call__(self, x: Any) -> Any:
        return self.read(x).amounts

    def read(self, x: Any) -> Reading:
        """For ``(n, points)`` of NumPy, in float64, or of JAX."""
        xp = x.__array_namespace__()
        is_finite = xp.isfinite(x).all(axis=1, keepdims=True)
        x = x[:, slice(*self.window)].astype(float if xp is np else x.dtype)
        signs = outside.novelty(self.detectors, x, xp)
        novelty, unexplained = signs.max(axis=1), signs[:, 1:]
        usual = xp.where(unexplained < _FAR_OUTSIDE, blended(self.weights, x, xp), 0)
        amounts = usual + levels.looked_up(self.levels, "means", usual, xp)
        if xp is not np or (unexplained > 1).any():
            change = outside.fall_back(self.fallback, x, xp) - amounts
            # Just outside lie odd samples too, for which the blend is better unless the two disagree.
            disagreement = _ramp(xp.abs(change).max(axis=1, keepdims=True), 0.5, 1)
            doubt = xp.maximum(_ramp(unexplained, _WHOLLY_OUTSIDE, _FAR_OUTSIDE), disagreement)
            amounts += _ramp(unexplained) * doubt * change
        sizes = levels.looked_up(self.levels, "sizes", usual, xp)
        return Reading(xp.where(is_finite, amounts, xp.nan), sizes, novelty)


@dataclass(repr=False, eq=False, kw_only=True)
class AutoRegressor(RegressorMixin, Estimator):
    """Takes raw spectra and their amounts, and blends pretreatments and kernel models on held-out groups.

    There may be one target or several, with NaN where one is missing. Without groups, spectra with the same
    amounts are taken as replicates. `jaxraman.quantify` gives a table of amounts, intervals and flags.

    Args:
        random_state: the same integer gives the same model on the same machine.

    Attributes:
        target_names_: a name for each target.
        target_units_: a unit for each, or "".
        summary_: sentences that say what was chosen, and how.
        held_out_rmse_: each target's error on held-out groups or, after `adapt`, on held-out standards.
    """

    task = Amounts()

    random_state: Any = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`. `y` and `groups` default to those that `Spectra` carry."""
        prepared = Prepared.of(X)
        y, x = self._begin(prepared, y), prepared.checked()[0]
        units, held = training_units(y, getattr(prepared.X, "groups", None) if groups is None else groups)
        rows = kernel.rows_to_study(y)
        sample, ones = np.asarray(x[rows]), np.ones(len(rows))
        named = getattr(prepared.X, "instruments", None)
        instruments = instrument_ids(sample, adapting.filled(y[rows]), None if named is None else named[rows])
        self.window_ = (0, self.n_features_in_)
        self.memory_ = adapting.remember(self, sample, y[rows], units[rows], instruments)
        training = adapting.Carried(sample, y[rows], units[rows], ones > 0, ones, ones, self.window_)
        everything = kernel.blocks(x, y) if len(rows) < self.task.known(y).sum() else None
        count = instruments.max() + 1
        how = f"Chosen on {len(np.unique(units[rows])):,} held-out {held}"
        self._blend(training, instruments, how + f" from {count} instruments" * int(count > 1), everything)
        return self

    def adapt(self, standards: Any, y: Any = None, groups: Any = None) -> Self:
        """A new model for another instrument, on its own axis, from about ten known samples measured there.

        They should span the amounts of interest, and need not be among those that the model was trained on.
        `y` and `groups` default to those that `Spectra` carry; a table's columns are matched by name.
        """
        self._check_fitted()
        moved, prepared = clone(self), Prepared.of(standards)
        x, axis = prepared.checked()
        y = self.task.standardised(self, prepared.X, y, len(x))
        vars(moved).update(axis | {name: value for name, value in vars(self).items() if "target_" in name})
        units = training_units(y, getattr(prepared.X, "groups", None) if groups is None else groups)[0]
        rows = kernel.rows_to_study(y)
        x, y, units = np.asarray(x[rows]), y[rows], np.unique(units[rows], return_inverse=True)[1]
        counts = [len(np.unique(units[own])) for own in ~np.isnan(y.T)]
        if few := [name for name, n in zip(self.target_names_, counts, strict=True) if n < _FEWEST_STANDARDS]:
            raise InputError(
                f"Adapting needs at least {_FEWEST_STANDARDS} different samples, and better ten, with a "
                f"known amount of {listed(few)}."
            )
        carried = adapting.carry_over(self.memory_, moved, x, y, units)
        carried = carried._replace(units=_same_samples_joined(carried))
        moved.n_outputs_, moved.window_ = self.n_outputs_, carried.window
        moved.memory_ = self.memory_
        how = f"Adapted to {units.max() + 1} standards, each held out in turn"
        moved._blend(carried, np.zeros(len(carried.x), int), how)
        return moved

    def predict(self, X: Any) -> NDArray[Any]:
        """The amounts, shaped like `y`.

        For spectra outside what the model has seen it warns, and gives a rough, cautious estimate.
        """
        if isinstance(X, jax.core.Tracer):
            return self._run(self.predictor(), X)
        return self.predictor().head(self._read(X, warn=True).amounts)

    def assess(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """`predict`, and each spectrum's novelty: 0 is typical, and above 1 is outside the model."""
        found = self._read(X)
        return self.predictor().head(found.amounts), found.novelty

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[NDArray[Any], NDArray[Any]]:
        """Lower and upper limits that hold the true amount for about that share of new samples' spectra.

        Outside the model they are as wide as the training amounts' own spread, and promise nothing.
        """
        return self._limits(self._read(X, warn=True), coverage)

    def assess_interval(self, X: Any, coverage: float = 0.9) -> tuple[NDArray[np.float64], ...]:
        """The amounts, their lower and upper limits, and the novelty, in one pass and with no warning."""
        found = self._read(X)
        return self.predictor().head(found.amounts), *self._limits(found, coverage), found.novelty

    def _limits(self, found: Reading, coverage: float) -> tuple[NDArray[Any], NDArray[Any]]:
        usual = intervals.half_width(self.errors_, coverage) * found.sizes
        wide = np.maximum(intervals.half_width(self.spread_, coverage), usual)
        half, head = usual + _ramp(found.novelty[:, None]) * (wide - usual), self.predictor().head
        return head(found.amounts - half), head(found.amounts + half)

    def _read(self, X: Any, warn: bool = False) -> Reading:
        predictor = self.predictor()
        parts = self._map_input(
            X.X if isinstance(X, Prepared) else X,
            lambda block: predictor.model.read(*predictor.views(block)),  # type: ignore[attr-defined]
        )
        found = Reading(*map(np.concatenate, zip(*parts, strict=True)))
        if warn and (count := int((found.novelty > 1).sum())):
            warnings.warn(
                f"{count:,} of {len(found.novelty):,} spectra are outside what the model has seen, so their "
                "amounts are rough at best; assess says which. For another instrument, use adapt.",
                JaxramanWarning,
                stacklevel=3,
            )
        return found

    def _blend(
        self, training: adapting.Carried, instruments: NDArray[Any], how: str, everything: Any = None
    ) -> None:
        x, y, units, is_own, _, votes, _ = training
        seed = int(check_random_state(self.random_state).randint(2**30))
        chosen = choose(training, everything)
        with one_blas_thread:
            self.levels_, corrected = levels.learn(chosen.held_out, y, votes, units)
            errors, sizes = y - corrected, levels.looked_up(self.levels_, "sizes", chosen.held_out, np)
            self.errors_ = intervals.error_table((errors / sizes)[is_own], units[is_own])
            self.spread_ = intervals.error_table(y - np.nanmean(y, axis=0), units)
            self.held_out_rmse_ = np.sqrt(np.nanmean(errors[is_own] ** 2, axis=0)) * self.target_scale_

            by_scale = any(not (view.snv or view.unit) for view in chosen.shares)
            rows = sample_rows(len(x), _MOST_TO_DESCRIBE)
            x, y, instruments = x[rows], y[rows], instruments[rows]
            self.detectors_ = outside.learn_detectors(x, units[rows], instruments, by_scale, is_own[rows])
            y = np.where(np.isnan(y), blended(chosen.model, x, np), y) if np.isnan(y).any() else y
            self.fallback_ = outside.learn_fallback(x, y, instruments, seed)
        self.summary_ = self._summary(how, chosen.shares)
        self.weights_ = chosen.model

    def _summary(self, how: str, shares: Counter[View]) -> str:
        leading = ", ".join(f"{share:.0%} {view.name}" for view, share in shares.most_common(3))
        each = zip(self.target_names_, self.held_out_rmse_, self.target_units_, strict=True)
        errors = ", ".join(f"{name} {rmse:.3g} {unit}".strip() for name, rmse, unit in each)
        return f"{how}: kernel models, led by {leading}. Held-out RMSE: {errors}."

    def _predictor(self) -> Predictor:
        model = Quantifier(self.weights_, self.levels_, self.detectors_, self.fallback_, self.window_)
        return Predictor((chain(None),), model, self.task.head(self))


def _ramp(values: Any, start: float = 1, end: float = _WHOLLY_OUTSIDE) -> Any:
    return ((values - start) / (end - start)).clip(0, 1)


def _same_samples_joined(carried: adapting.Carried) -> NDArray[np.intp]:
    """The units, where a standard with the very amounts of one remembered sample is held out with it."""
    units, y, old = carried.units.copy(), np.nan_to_num(carried.y, nan=np.inf), ~carried.is_standard
    for unit in np.unique(units[~old]):
        own = carried.units == unit
        same = np.unique(carried.units[old & np.isclose(y, y[own][0], rtol=0, atol=1e-6).all(axis=1)])
        if len(same) == 1:
            units[carried.units == same[0]] = unit
    return units

"""Intervals that allow for spectra of one patient or replicate being right or wrong together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special


class Score(NamedTuple):
    """A score, such as a share of right answers, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "none" if np.isnan(self.value) else f"{self.value:.1%} ({self.interval})"

    @property
    def interval(self) -> str:
        """In words."""
        return "no interval" if np.isnan(self.low) else f"95% interval {self.low:.1%} to {self.high:.1%}"


def balanced_accuracy(
    truth: NDArray[Any], predicted: NDArray[Any], units: NDArray[Any], rows: NDArray[Any] | None = None
) -> Score:
    """The mean recall of the classes in `truth`. The other arguments are `share`'s."""
    return share(truth == predicted, units, rows, np.unique(truth, return_inverse=True)[1])


def share(right: NDArray[Any], units: NDArray[Any], rows: Any = None, strata: Any = None) -> Score:
    """The share of answers that are right, with Wilson's interval for the effective sample size.

    That size comes from the variance between `units`, as in Korn and Graubard's interval for surveys.

    Args:
        right: for each answer.
        units: the independent sample that each comes from.
        rows: the spectrum that each is about, where repeated folds answer one several times.
        strata: codes from 0 of the parts that weigh equally in the share.
    """
    if not len(right):
        return Score(np.nan, np.nan, np.nan)
    strata = np.zeros(len(right), int) if strata is None else strata
    sizes = np.bincount(strata)
    shares = np.bincount(strata, right) / sizes
    weights = 1 / (sizes[strata] * len(sizes))
    variance, freedom = _variance(weights * (right - shares[strata]), units, len(sizes))
    return _interval(shares.mean(), variance, freedom, _count(weights, units), _count(weights, rows))


def area_under_roc(
    inside: NDArray[np.bool_], chances: NDArray[Any], units: NDArray[Any], rows: NDArray[Any]
) -> Score:
    """The AUC of `chances` for the answers `inside` a class, with Obuchowski's variance between `units`."""
    if inside.all() or not inside.any():
        return Score(np.nan, np.nan, np.nan)
    won = np.empty(len(inside))
    for own in (inside, ~inside):
        others = np.sort(chances[~own])
        below = sum(np.searchsorted(others, chances[own], side) for side in ("left", "right"))
        won[own] = below / (2 * len(others))
    won[~inside] = 1 - won[~inside]
    value, weights = won[inside].mean(), 1 / np.where(inside, inside.sum(), (~inside).sum())
    variance, freedom = _variance(weights * (won - value), units, 2)
    groups = min(_count(weights[own], units[own]) for own in (inside, ~inside))
    return _interval(value, variance, freedom, groups, _count(weights / 2, rows))


def root_mean_square(errors: NDArray[Any], units: NDArray[Any]) -> Score:
    """The mean of the columns' RMSE, NaN left out, with a t interval over `units` on a log scale."""
    squares = errors[:, np.isfinite(errors).any(axis=0)] ** 2
    if not squares.size:
        return Score(np.nan, np.nan, np.nan)
    known, means = np.isfinite(squares), np.nanmean(squares, axis=0)
    value, rows = float(np.sqrt(means).mean()), known.any(axis=1)
    if not value or len(np.unique(units[rows])) < 2:
        return Score(value, np.nan, np.nan)
    slopes = 1 / (2 * np.sqrt(np.where(means > 0, means, 1)) * known.sum(axis=0) * len(means))
    variance, freedom = _variance(np.nansum((squares - means) * slopes, axis=1)[rows], units[rows], 1)
    # However alike the units' errors, their size is known no better than that of so many normal ones.
    error = max(np.sqrt(variance) / value, (2 * known.sum()) ** -0.5)
    factor = float(np.exp(special.stdtrit(freedom, 0.975) * error))
    return Score(value, value / factor, value * factor)


def effective_size(spread: float, variance: float, groups: float, spectra: float) -> float:
    """How many independent answers, each of variance `spread`, would give a mean of this `variance`.

    Groups that agree may be few enough to have missed one that fails whole, so both terms are given a
    quarter of such a group. With no variation at all, the size is that of `groups`.
    """
    unseen = 0.25 / groups
    return float(np.clip((spread + unseen) / (variance + unseen / groups), groups, max(groups, spectra)))


def wilson(value: float, size: float) -> Score:
    """Wilson's 95% interval for the share `value` of `size` answers."""
    pull = special.ndtri(0.975) ** 2 / size
    centre = (value + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * max(value * (1 - value), 0) + pull**2 / 4) / (1 + pull)
    return Score(
        float(value), float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1))
    )


def _interval(value: float, variance: float, freedom: int, groups: float, spectra: float) -> Score:
    size = effective_size(value * (1 - value), variance, groups, spectra)
    # However roughly the variance is known, each group is worth one answer.
    size = max(size * (special.ndtri(0.975) / special.stdtrit(freedom, 0.975)) ** 2, groups)
    return wilson(value, size)


def _totals(values: NDArray[Any], units: NDArray[Any] | None) -> NDArray[Any]:
    return values if units is None else np.bincount(np.unique(units, return_inverse=True)[1], values)


def _count(weights: NDArray[Any], units: NDArray[Any] | None) -> float:
    """Kish's count of the `units` among which `weights`, which sum to one, are spread."""
    return 1 / np.sum(_totals(weights, units) ** 2)


def _variance(deviations: NDArray[Any], units: NDArray[Any], means: int) -> tuple[float, int]:
    totals = _totals(deviations, units)
    freedom = max(len(totals) - means, 1)
    return np.sum(totals**2) * len(totals) / freedom, freedom

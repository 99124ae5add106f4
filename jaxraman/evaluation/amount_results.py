"""A regressor's answers for spectra that it never saw, and a chemometrician's figures of merit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman.evaluation.class_results import pooled_about
from jaxraman.evaluation.intervals import Score, root_mean_square
from jaxraman.spectra import Spectra
from jaxraman.tasks.amounts import regression_scores

#: The share of new samples that the held-out intervals are meant to cover.
COVERAGE = 0.9
ERROR = "RMSE as a share of the standard deviation (lower is better)"
_FEWEST_BLANKS = 3
_FEWEST_TO_SUSPECT = 8
_SUSPECT_DEVIATIONS = 3.5


@dataclass(frozen=True)
class AmountValidation:
    """Out-of-fold amounts. With repeated folds a row is answered once in each.

    Attributes:
        targets: the unit of each target by its name, "" where unknown.
        rows: the rows that were tested.
        truth: ``(rows, targets)`` reference amounts, NaN where missing.
        units: each row's sample: its group or, without one, the spectra with equal amounts.
        predicted: shaped like `truth`, each from a model that never saw the row's sample.
        baseline_predicted: those of tuned PLS on the same folds, or None.
        intervals: ``(rows, targets, 2)`` ends of the model's intervals, or None.
        protocol: sentences that say how the spectra were split.
        about: for each row, those of "name", "group", "repeat" and "fold" that are known.
        coverage: the share of references that `intervals` are meant to hold.
    """

    targets: dict[str, str]
    rows: NDArray[np.intp]
    truth: NDArray[np.float64]
    units: NDArray[Any]
    predicted: NDArray[np.float64]
    baseline_predicted: Any
    intervals: Any
    protocol: str
    about: pd.DataFrame
    coverage: float = COVERAGE

    @property
    def score(self) -> Score:
        """The RMSE as a share of the target's standard deviation, averaged over targets; lower is better."""
        return self._relative(self.predicted)

    @property
    def baseline(self) -> Score:
        """Tuned PLS's."""
        return self._relative(self.baseline_predicted)

    def _relative(self, predicted: NDArray[Any]) -> Score:
        spread = pd.DataFrame(self.truth).std(ddof=0).to_numpy()
        return root_mean_square((predicted - self.truth) / np.where(spread > 0, spread, np.nan), self.units)

    @property
    def by_sample(self) -> "AmountValidation":
        """The same for the mean of each sample's replicates, which are a group's spectra of equal amounts."""
        levels = np.unique(np.nan_to_num(self.truth, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
        answers, first, samples, about = pooled_about(self.about, self.units, levels)
        ours, theirs = (
            None if each is None else pd.DataFrame(each).groupby(answers).mean().to_numpy()
            for each in (self.predicted, self.baseline_predicted)
        )
        protocol = f"By sample, with the mean of the replicates of each of {samples.max() + 1:,}."
        means: dict[str, Any] = {"predicted": ours, "baseline_predicted": theirs, "intervals": None}
        known: dict[str, Any] = {"rows": samples, "truth": self.truth[first], "units": self.units[first]}
        return replace(self, protocol=protocol, about=about, **known, **means)

    @property
    def by_target(self) -> pd.DataFrame:
        """A row a target: "rmse" between "rmse_low" and "rmse_high", "bias", "r2" and "rpd".

        Tuned PLS's follow, as "baseline_rmse" and so on. "coverage" is the share of the intervals that
        held the reference. "detection_limit" is 3.3 times the RMSE of the blanks, whose amount is 0, over
        the slope of predicted on reference; it is NaN with under three blanks.
        """
        table = []
        for column, (name, unit) in enumerate(self.targets.items()):
            if not (known := np.isfinite(self.truth[:, column])).any():
                continue
            truth, rows = self.truth[known, column], self.rows[known]
            row = {"target": name, "unit": unit, "tested": len(np.unique(rows))}
            for prefix, predicted in (("", self.predicted), ("baseline_", self.baseline_predicted)):
                if predicted is not None:
                    scores = regression_scores(truth, found := predicted[known, column])
                    _, low, high = root_mean_square((found - truth)[:, None], self.units[known])
                    scores = {"rmse": scores["rmse"], "rmse_low": low, "rmse_high": high} | scores
                    row |= {prefix + score: value for score, value in scores.items()}
            if self.intervals is not None:
                lows, highs = self.intervals[known, column].T
                row["coverage"] = np.mean((lows <= truth) & (truth <= highs))
            row["detection_limit"] = _detection_limit(truth, self.predicted[known, column], rows)
            table.append(row)
        return pd.DataFrame(table)

    @property
    def predictions(self) -> pd.DataFrame:
        """A row an answer: `about`, then each target's "NAME_reference", "NAME_predicted" and interval."""
        columns = dict(self.about)
        for column, name in enumerate(self.targets):
            columns[f"{name}_reference"] = self.truth[:, column]
            columns[f"{name}_predicted"] = self.predicted[:, column]
            if self.intervals is not None:
                columns[f"{name}_low"], columns[f"{name}_high"] = self.intervals[:, column].T
        return pd.DataFrame(columns)

    def suspects(self) -> pd.DataFrame:
        """The samples whose mean error is over 3.5 robust standard deviations from the median error."""
        names = self.about["group" if "group" in self.about else "name"].astype(str)
        found = []
        for column, target in enumerate(self.targets):
            pairs = {"reference": self.truth[:, column], "predicted": self.predicted[:, column]}
            table = pd.DataFrame({"sample": names, "unit": self.units, **pairs}).dropna(subset=list(pairs))
            samples = table.groupby(["unit", "reference"], as_index=False).agg(
                sample=("sample", "first"), predicted=("predicted", "mean")
            )
            errors = samples["predicted"] - samples["reference"]
            distances = (errors - errors.median()).abs()
            samples = samples.assign(target=target, deviations=distances / (1.4826 * distances.median()))
            is_far = (samples["deviations"] > _SUSPECT_DEVIATIONS) & (len(samples) >= _FEWEST_TO_SUSPECT)
            found.append(samples.loc[is_far, ["sample", "target", "reference", "predicted", "deviations"]])
        return pd.concat(found).sort_values("deviations", ascending=False, ignore_index=True)

    def cells(self) -> list[dict[str, str]]:
        """`by_target` in words, for a page or the terminal."""
        lines = []
        for row in self.by_target.to_dict("records"):
            for prefix, model in (("", "jaxraman"), ("baseline_", "tuned PLS")):
                if f"{prefix}rmse" in row:
                    target = "" if prefix else with_unit(row["target"], row["unit"])
                    lines.append({"Target": target, "Model": model} | _cells(row, prefix, self.coverage))
        return [{name: line[name] for name in line if any(each[name] for each in lines)} for line in lines]


def target_units(spectra: Spectra) -> dict[str, str]:
    """The unit of each target that `spectra` carry, by its name; "" where unknown."""
    if spectra.targets is None:
        return {}
    return {str(name): spectra.targets.attrs.get("units", {}).get(name) or "" for name in spectra.targets}


def with_unit(name: str, unit: str) -> str:
    """Such as "glucose (g/L)"."""
    return f"{name} ({unit})" if unit and unit not in name.partition(" ")[2] else name


def figures(amount: float) -> str:
    """An amount to three significant figures, with no exponent where it is large."""
    return f"{amount:.0f}" if abs(amount) >= 999.5 else f"{amount:.3g}"


def _cells(row: dict[Any, Any], prefix: str, coverage: float) -> dict[str, str]:
    def cell(name: str, form: str = "") -> str:
        value = row.get(prefix + name, np.nan)
        return "" if np.isnan(value) else format(value, form) if form else figures(value)

    span = f" ({cell('rmse_low')} to {cell('rmse_high')})" if cell("rmse_low") else ""
    return {
        "RMSE": cell("rmse") + span,
        "Bias": cell("bias"),
        "R2": cell("r2", ".3f"),
        "RPD": cell("rpd", ".1f"),
        f"In {coverage:.0%} interval": cell("coverage", ".0%"),
        "Detection limit": cell("detection_limit"),
    }


def _detection_limit(truth: NDArray[Any], predicted: NDArray[Any], rows: NDArray[Any]) -> float:
    blank = truth == 0
    if len(np.unique(rows[blank])) < _FEWEST_BLANKS or truth.min() < 0 or blank.all():
        return np.nan
    slope = np.polyfit(truth, predicted, 1)[0]
    return 3.3 * np.sqrt(np.mean(predicted[blank] ** 2)) / slope if slope > 0 else np.nan

"""A leaderboard whose intervals allow for folds and seeds not being independent."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from jaxraman.errors import InputError
from jaxraman.evaluation.intervals import effective_size, wilson

#: The columns of a sweep's table that set one contest apart from another.
CONTEST = ["task", "data", "budget", "dimensions", "protocol"]
#: Stands for a data set's name in the contests that average over them.
OVERALL = "(mean of the data sets)"
_ENTRY = ["method", "settings"]
_TEXT = ["budget", "settings", "error"]
_DEFAULT_METRICS = {
    "classify": "balanced_accuracy",
    "cluster": "nmi",
    "embed": "trustworthiness",
    "regress": "relative_rmse",
}
_SHARES = ("accuracy", "precision", "recall", "f1", "auroc")
_RISK = 0.05
_ERRORS = ("log_loss", "rmse", "relative_rmse")
#: The values that a score can take, if not 0 to 1.
_BOUNDS = dict.fromkeys((*_ERRORS, "rpd"), (0, np.inf)) | {
    "mcc": (-1, 1),
    "r2": (-np.inf, 1),
    "bias": (-np.inf, np.inf),
}


def leaderboard(
    results: pd.DataFrame, metric: str | None = None, baseline: str | None = None
) -> pd.DataFrame:
    """Rank the methods of a `compare` table on each data set and budget, with 95% intervals.

    Seeds are averaged inside each fold, so more of them do not pass for more data. Folds share training
    spectra, so their variance is inflated as Nadeau and Bengio propose. With a single split, only the seeds
    vary, and with several data sets, their mean is ranked too; "over" says which it was. However well those
    agree, a share such as accuracy is no surer than the independent groups that were tested allow.

    Args:
        results: what `compare` returned, or some of its rows.
        metric: the score to rank by, in the tasks that have it. By default: balanced accuracy for
            classifiers, relative RMSE for regressors, NMI for clusterers and trustworthiness for embeddings.
        baseline: the method to take differences from; by default, the best of each contest.

    Returns:
        A row for each contest, method and settings, best first: "mean" from "low" to "high", and the paired
        "difference" from "versus", between "difference_low" and "difference_high". Those two hold for all
        of a contest's differences at once. A method with "failed" fits ranks below those without.
    """
    scores = results.columns[results.columns.get_loc("n_labelled") + 1 :]
    known = [name for name in scores if name != "error" and not name.startswith(("param_", "n_"))]
    if metric is not None and metric not in known:
        raise InputError(
            f"The results have no score called {metric!r}; they have {', '.join(known) or 'none'}."
        )
    if baseline is not None and baseline not in set(results["method"]):
        raise InputError(f"The baseline {baseline!r} is not among the methods that were compared.")
    # A table that was read back from CSV has NaN for empty text.
    results = results.assign(**{name: results[name].astype(object).fillna("") for name in _TEXT})
    rows = []
    for task, part in results.groupby("task", sort=False):
        chosen = metric if metric is not None and part[metric].notna().any() else _DEFAULT_METRICS[task]
        part = part.assign(score=part.get(chosen, np.nan))
        for key, contest in part.groupby(CONTEST, sort=False, dropna=False):
            over = "fold" if contest["fold"].nunique() > 1 else "seed"
            rows += _ranked(contest, dict(zip(CONTEST, key, strict=True)), over, chosen, baseline)
        across = [name for name in CONTEST if name != "data"]
        for key, contest in part.groupby(across, sort=False, dropna=False):
            if contest["data"].nunique() > 1:
                heading = dict.fromkeys(CONTEST, OVERALL) | dict(zip(across, key, strict=True))
                rows += _ranked(contest, heading, "data", chosen, baseline)
    return pd.DataFrame(rows).astype({"dimensions": "Int64"})


def cost(metric: str, score: float) -> float:
    """A score turned so that less is better."""
    return abs(score) if metric in (*_ERRORS, "bias") else -score


def _ranked(
    contest: pd.DataFrame, heading: dict[str, Any], over: str, metric: str, baseline: str | None
) -> list[dict[str, Any]]:
    entries = dict(list(contest.groupby(_ENTRY, sort=False)))
    # A fit's score, by data set, fold and seed, so that differences pair fit with fit.
    fits = {key: rows.set_index(["data", "fold", "seed"])["score"] for key, rows in entries.items()}
    means = {key: scores.groupby(over).mean().mean() for key, scores in fits.items()}
    failed = {key: int((rows["error"] != "").sum()) for key, rows in entries.items()}
    order = sorted(entries, key=lambda key: (np.isnan(means[key]), failed[key] > 0, cost(metric, means[key])))
    reference = next((key for key in order if key[0] == baseline), order[0])

    splits = contest[contest["error"] == ""].drop_duplicates(["data", "fold"])
    groups, spectra = splits["n_groups"].sum(), splits["n_test"].sum()
    overlap = splits["n_test"].mean() / splits["n_train"].mean() if over == "fold" else 0
    counted = any(word in metric for word in _SHARES)
    bounds = _BOUNDS.get(metric, (0, 1))
    widest = bounds[1] - bounds[0]
    risk = _RISK / max(len(order) - 1, 1)

    def size(spread: float, error: float) -> float:
        # Seeds share their test spectra, so their agreement says nothing of other groups.
        return groups if over == "seed" else effective_size(spread, error**2, groups, spectra)

    rows = []
    for rank, key in enumerate(order, 1):
        mean, error, reach = _mean_and_reach(fits[key], over, overlap, _RISK)
        gap, gap_error, gap_reach = _mean_and_reach(fits[key] - fits[reference], over, overlap, risk)
        if not counted:  # replicates that are all equal, as without randomness, measure nothing
            reach, gap_reach = (value if value > 1e-12 else np.nan for value in (reach, gap_reach))
        low, high = mean - reach, mean + reach
        if counted and np.isfinite(mean):
            floor = wilson(mean, size(mean * (1 - mean), error))
            low, high = np.minimum(low, floor.low), np.maximum(high, floor.high)
            # The methods disagree on at least `gap` of the spectra, and may on a few more than were seen.
            tested = size(abs(gap), gap_error)
            disagreement = abs(gap) + 2 / tested
            gap_reach = np.maximum(gap_reach, stats.norm.isf(risk / 2) * np.sqrt(disagreement / tested))
        gap_reach = 0 if key == reference else gap_reach
        gap_low, gap_high = np.clip([gap - gap_reach, gap + gap_reach], -widest, widest)
        rows.append(
            heading
            | {"rank": rank, "method": key[0], "settings": key[1], "metric": metric, "mean": mean}
            | {"low": np.clip(low, *bounds), "high": np.clip(high, *bounds)}
            | {"versus": " ".join(reference).strip(), "difference": gap}
            | {"difference_low": gap_low, "difference_high": gap_high}
            | {
                "over": "data sets" if over == "data" else f"{over}s",
                "fits": len(fits[key]),
                "failed": failed[key],
            }
        )
    return rows


def _mean_and_reach(scores: pd.Series, over: str, overlap: float, risk: float) -> tuple[float, float, float]:
    """The mean over replicates, its standard error, and half its t interval; NaN with one replicate."""
    replicates = scores.groupby(over).mean().dropna()
    count = len(replicates)
    if count < 2:
        return replicates.mean(), np.nan, np.nan
    error = np.sqrt(replicates.var() * (1 / count + overlap))
    return replicates.mean(), error, stats.t.isf(risk / 2, count - 1) * error

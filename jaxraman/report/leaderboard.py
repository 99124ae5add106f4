"""The page of a comparison: a ranked table, with its intervals drawn, for each contest."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxraman.evaluation.ranking import CONTEST, leaderboard
from jaxraman.report.page import write_page

_TASKS = {"classify": "classification", "cluster": "clustering", "embed": "embedding", "regress": "amounts"}
_REPLICATES = {
    "folds": "Intervals come from the folds, widened as they share training spectra, and for few groups.",
    "seeds": "With one split, intervals come from the seeds and, for a share, the number of groups tested.",
    "data sets": "Intervals come from the differences between data sets, which weigh equally.",
}


class Contest(NamedTuple):
    """One part of a leaderboard, in words.

    Attributes:
        cells: for each method, its text under each heading.
        bars: for each method, where its low end, mean and high end lie, in percent of the contest's range.
    """

    title: str
    caption: str
    cells: list[dict[str, str]]
    bars: list[list[float]]


def leaderboard_report(
    results: pd.DataFrame,
    path: str | os.PathLike[str],
    metric: str | None = None,
    baseline: str | None = None,
    *,
    title: str = "Comparison",
    command: str | None = None,
) -> None:
    """Write the page of a `compare` table.

    Args:
        results: what `compare` returned.
        path: the HTML file.
        metric: as for `jaxraman.evaluation.leaderboard`.
        baseline: likewise.
        title: the page's heading.
        command: the command line that repeats the run.
    """
    failed = results[results["error"].notna() & (results["error"] != "")]
    failures = failed.groupby(["data", "method", "error"], sort=False).size().reset_index(name="fits")
    write_page(
        "leaderboard.html",
        path,
        title=title,
        subtitle=f"{len(results):,} results, every method on the same splits",
        contests=list(contests(leaderboard(results, metric, baseline))),
        failures=failures.rename(columns=str.capitalize).to_dict("records"),
        command=command,
    )


def contests(board: pd.DataFrame) -> Iterator[Contest]:
    """Each contest of a `leaderboard`, for the page or the terminal."""
    for _, rows in board.groupby(CONTEST, sort=False, dropna=False):
        first = rows.iloc[0]
        ends = rows[["low", "mean", "high"]]
        least, most = ends.min().min(), ends.max().max()
        places = 100 * (ends - least) / (most - least or 1)
        cells = [_cells(row) for row in rows.itertuples()]
        yield Contest(_title(first), _REPLICATES[first["over"]], cells, places.round(1).to_numpy().tolist())


def _title(row: pd.Series) -> str:
    parts = [_TASKS[row["task"]]]
    if budget := str(row["budget"]):
        parts.append(f"{budget} labelled a class" if budget.isdigit() else f"{budget} of the labels")
    if not pd.isna(row["dimensions"]):
        parts.append(f"{row['dimensions']} dimensions")
    if row["protocol"] == "whole":
        parts.append("fitted to every spectrum")
    return f"{row['data']}: {', '.join(parts)}"


def _cells(row: Any) -> dict[str, str]:
    name = f"{row.method} {row.settings}".strip()
    compared = name != row.versus and np.isfinite(row.difference)
    difference = f"{row.difference:+.3f} ({_span(row.difference_low, row.difference_high, '+')})"
    clear = row.difference_low > 0 or row.difference_high < 0
    return {
        "Rank": str(row.rank),
        "Method": name + f" ({row.failed} of {row.fits} fits failed)" * bool(row.failed),
        row.metric.replace("_", " "): f"{row.mean:.3f}" if np.isfinite(row.mean) else "none",
        "95% interval": _span(row.low, row.high),
        f"Difference from {row.versus}": difference + " clear" * bool(clear) if compared else "",
    }


def _span(low: float, high: float, sign: str = "") -> str:
    return f"{low:{sign}.3f} to {high:{sign}.3f}" if np.isfinite(low) else "no interval"

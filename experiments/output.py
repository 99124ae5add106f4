"""The folder that a command writes its tables and figures into."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import jaxraman as jr
from jaxraman._runtime.atomic import atomic_write

_ROW = ["data", "budget", "dimensions", "method", "settings"]


class Output:
    """Writes into `folder`. Every Markdown table names the `command`, so a subset is never taken for all."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command

    def table(self, name: str, table: pd.DataFrame) -> None:
        """Write NAME.csv and NAME.md, and print the table."""
        jr.io.write_table(table, self._path(f"{name}.csv"))
        rows = [table.columns, *table.itertuples(index=False)]
        lines = [f"| {' | '.join(map(_cell, row))} |" for row in rows]
        lines.insert(1, "|---" * table.shape[1] + "|")
        text = "\n".join([f"# {name}", "", f"    {self.command}", "", *lines, ""])
        with atomic_write(self._path(f"{name}.md")) as stream:
            stream.write(text.encode(errors="backslashreplace"))
        print(f"\n{name}\n{table.round(3).to_string(index=False)}", flush=True)

    def scores(self, name: str, results: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
        """Write the fits of a `jr.compare` table, their leaderboard, and the means of `metrics`.

        Returns:
            The means, with the first metric's 95% interval under "low" and "high".
        """
        jr.io.write_table(results, self._path(f"{name}-fits.csv"))
        if (results["error"] != "").all():
            raise jr.errors.TrainingError(f"Every fit of {name} failed: {results['error'].iloc[0]}")
        page = self._path(f"{name}.html")
        jr.report.leaderboard_report(results, page, metrics[0], title=name, command=self.command)
        board = jr.evaluation.leaderboard(results, metrics[0])
        means = results.groupby(_ROW, sort=False, dropna=False)[list(metrics)].mean().reset_index()
        table = means.merge(board[[*_ROW, "low", "high", "failed"]], on=_ROW, how="left")
        table = table[[*_ROW, metrics[0], "low", "high", *metrics[1:], "failed"]]
        unused = [column for column in [*_ROW, "failed"] if not table[column].dropna().astype(bool).any()]
        self.table(name, table.drop(columns=unused))
        return table

    def figure(self, name: str, figure: Any) -> None:
        """Write NAME.png."""
        with atomic_write(self._path(f"{name}.png")) as stream:
            figure.savefig(stream, format="png", dpi=120)

    def _path(self, name: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name


def panels(rows: int, columns: int, width: float = 5.2, height: float = 3.8) -> tuple[Figure, Any]:
    """A figure, and its ``(rows, columns)`` axes, each of this size in inches."""
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def title(ax: Any, *parts: object) -> None:
    """Title a panel with users' text, which is never read as mathtext."""
    ax.set_title(": ".join(map(str, parts)), fontsize=10, parse_math=False)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-4 else f"{value:.3f}"
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", " ".join(str(value).split()))

"""A classifier's answers for spectra that it never saw, and their scores by spectrum, sample and class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman.evaluation.intervals import Score, area_under_roc, balanced_accuracy, share
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import Rows


@dataclass(frozen=True)
class Validation:
    """Out-of-fold results. With repeated folds a row is answered once in each, and scores are their mean.

    Attributes:
        classes: the class names.
        rows: the labelled rows that were tested.
        truth: their indices into `classes`.
        units: their groups or, without groups, their sets of exact copies.
        probabilities: ``(rows, classes)``, each from a model that never saw the row or its group.
        baseline_probabilities: those of logistic regression after the "raman" recipe, on the same folds.
        protocol: sentences that say how the spectra were split, and what went untested.
        about: for each row, those of "name", "group", "repeat" and "fold" that are known.
    """

    classes: NDArray[Any]
    rows: NDArray[np.intp]
    truth: NDArray[np.int32]
    units: NDArray[Any]
    probabilities: NDArray[np.float64]
    baseline_probabilities: Any
    protocol: str
    about: pd.DataFrame | None = None

    @property
    def score(self) -> Score:
        """The balanced accuracy, with its interval."""
        return balanced_accuracy(self.truth, self.probabilities.argmax(axis=1), self.units, self.rows)

    @property
    def baseline(self) -> Score:
        """Logistic regression's."""
        guesses = self.baseline_probabilities.argmax(axis=1)
        return balanced_accuracy(self.truth, guesses, self.units, self.rows)

    @property
    def by_sample(self) -> "Validation | None":
        """The same for one answer a sample, from its spectra's mean probabilities; None without groups.

        A sample is a group's spectra of one class, so a patient's tumour and normal tissue are two.
        """
        if self.about is None or "group" not in self.about:
            return None
        answers, first, samples, about = pooled_about(self.about, self.units, self.truth)
        ours, theirs = (
            None if chances is None else pd.DataFrame(chances).groupby(answers).mean().to_numpy()
            for chances in (self.probabilities, self.baseline_probabilities)
        )
        count = samples.max() + 1
        samples_are = (
            "groups" if count == len(np.unique(self.units)) else "samples (a group's spectra of one class)"
        )
        protocol = (
            f"By sample: one answer for each of the {count:,} {samples_are}, from its mean probabilities."
        )
        known = self.classes, samples, self.truth[first], self.units[first]
        return Validation(*known, np.asarray(ours), theirs, protocol, about)

    @property
    def by_class(self) -> pd.DataFrame:
        """A row for each tested class, against the rest: its "sensitivity", "specificity" and "auc".

        Each has the ends of its 95% interval beside it, as "auc_low" and "auc_high".
        """
        guesses, table = self.probabilities.argmax(axis=1), []
        for code in np.unique(self.truth):
            inside, called = self.truth == code, guesses == code
            scores = {
                "sensitivity": share(called[inside], self.units[inside], self.rows[inside]),
                "specificity": share(~called[~inside], self.units[~inside], self.rows[~inside]),
                "auc": area_under_roc(inside, self.probabilities[:, code], self.units, self.rows),
            }
            row = {"class": self.classes[code], "tested": len(np.unique(self.rows[inside]))}
            for name, score in scores.items():
                row |= {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}
            table.append(row)
        return pd.DataFrame(table)

    @property
    def predictions(self) -> pd.DataFrame:
        """A row an answer: `about`, then "label", "predicted", "confidence" and each ``p_<class>``."""
        answers = {
            "label": self.classes[self.truth],
            "predicted": self.classes[self.probabilities.argmax(axis=1)],
            "confidence": self.probabilities.max(axis=1),
        }
        chances = {f"p_{name}": each for name, each in zip(self.classes, self.probabilities.T, strict=True)}
        about = {"name": self.rows} if self.about is None else dict(self.about)
        return pd.DataFrame(about | answers | chances)

    def cells(self) -> list[dict[str, str]]:
        """`by_class` in words, for a page or the terminal."""

        def cell(row: dict[Any, Any], name: str, form: str) -> str:
            value, low, high = (format(row[name + end], form) for end in ("", "_low", "_high"))
            return f"{value} ({low} to {high})" if np.isfinite(row[name]) else "none"

        return [
            {
                "Class": str(row["class"]),
                "Tested": f"{row['tested']:,}",
                "Sensitivity": cell(row, "sensitivity", ".1%"),
                "Specificity": cell(row, "specificity", ".1%"),
                "AUC": cell(row, "auc", ".3f"),
            }
            for row in self.by_class.to_dict("records")
        ]


def named(spectra: Spectra, rows: Rows, by_group: bool) -> pd.DataFrame:
    """The name, or else the number, of each of `rows`, and perhaps its group."""
    table = pd.DataFrame({"name": rows if spectra.names is None else spectra.names[rows]})
    return table.assign(group=np.asarray(spectra.groups)[rows]) if by_group else table


def pooled_about(about: pd.DataFrame, units: Any, truth: Any) -> tuple[Any, Any, Any, pd.DataFrame]:
    """How answers pool, one for each repeat of a sample: a unit's spectra with the same truth.

    Returns:
        The pool of each answer; and of each pool its first answer, its sample, and its row of `about`.
    """
    keys = pd.DataFrame({"unit": units, "truth": truth, "repeat": about.get("repeat", 1)})
    samples = keys.groupby(["unit", "truth"], sort=False).ngroup().to_numpy()
    pools = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    _, first, sizes = np.unique(pools, return_index=True, return_counts=True)
    about = about.iloc[first].drop(columns=["name"] if "group" in about else [], errors="ignore")
    return pools, first, samples[first], about.assign(spectra=sizes).reset_index(drop=True)

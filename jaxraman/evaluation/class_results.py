"""A classifier's answers for spectra that it never saw, and their scores by spectrum, sample and class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman.evaluation.intervals import Score, area_under_roc, balanced_accuracy, share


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
        keys = pd.DataFrame({"unit": self.units, "truth": self.truth, "repeat": self.about.get("repeat", 1)})
        samples = keys.groupby(["unit", "truth"], sort=False).ngroup().to_numpy()
        answers = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        _, first, sizes = np.unique(answers, return_index=True, return_counts=True)
        ours, theirs = (
            None if chances is None else pd.DataFrame(chances).groupby(answers).mean().to_numpy()
            for chances in (self.probabilities, self.baseline_probabilities)
        )
        count = samples.max() + 1
        sample = "a group" if count == keys["unit"].nunique() else "a group's spectra of one class"
        protocol = f"By sample, with one answer for each of {count:,} ({sample}) from its mean probabilities."
        about = self.about.iloc[first].drop(columns="name", errors="ignore").assign(spectra=sizes)
        known = self.classes, samples[first], self.truth[first], self.units[first]
        return Validation(*known, np.asarray(ours), theirs, protocol, about.reset_index(drop=True))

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

    def class_cells(self) -> list[dict[str, str]]:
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

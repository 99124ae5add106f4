"""AutoClassifier on raw spectra: its probabilities, class sets, unknown spectra and suggestions."""

import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jaxraman as jr
from experiments.command import Run
from experiments.data import preprocess
from experiments.defaults.accuracy import LABELS_A_CLASS, Sets
from jaxraman.evaluation import thin_labels

_COVERAGE = 0.9
_FALSE_ALARMS = 0.05
_FEWEST_CLASSES = 4
_FIRST_LABELS = 2


def _auto(run: Run, seed: int = 0) -> jr.AutoClassifier:
    return jr.AutoClassifier(steps=run.options.steps, random_state=seed)


def _halves(spectra: jr.Spectra, seed: int) -> list[np.ndarray]:
    return train_test_split(
        np.arange(len(spectra)), test_size=0.4, stratify=spectra.labels, random_state=seed
    )


def _folds(run: Run, spectra: jr.Spectra) -> list[tuple[np.ndarray, np.ndarray]]:
    units = jr.io.duplicate_ids(spectra.intensity) if spectra.groups is None else spectra.groups.astype(str)
    maker = StratifiedGroupKFold(min(run.options.folds, len(set(units))))
    return list(maker.split(units, spectra.labels.astype(str), units))


def calibration(run: Run, sets: Sets) -> None:
    """Out-of-fold log loss beside logistic regression's, the sets' coverage, and false alarms."""
    rows = []
    for name, spectra in sets.items():
        x, y = preprocess(spectra, run.options.preprocessing).intensity, spectra.labels.astype(str)
        tables, peer = [], np.empty((len(y), len(set(y))))
        for train, test in _folds(run, spectra):
            model = _auto(run).fit(spectra[train], y[train])
            tables.append(jr.identify(model, spectra[test], _COVERAGE).set_index(test))
            logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
            peer[test] = logistic.fit(x[train].astype(float), y[train]).predict_proba(x[test].astype(float))
        table = pd.concat(tables).sort_index()
        class_sets = table["classes"].str.split(" | ", regex=False)
        rows.append(
            {
                "data": name,
                "balanced_accuracy": balanced_accuracy_score(y, table["best_guess"]),
                "logistic_balanced_accuracy": balanced_accuracy_score(y, np.unique(y)[peer.argmax(axis=1)]),
                "log_loss": log_loss(y, table[[f"p_{label}" for label in np.unique(y)]]),
                "logistic_log_loss": log_loss(y, peer),
                "confidence": table["confidence"].mean(),
                "right": np.mean(table["best_guess"] == y),
                "coverage": np.mean([label in own for label, own in zip(y, class_sets, strict=True)]),
                "set_size": class_sets.map(len).mean(),
                "called_unknown": (table["novelty"] > 1).mean(),
            }
        )
    run.output.table("calibration", pd.DataFrame(rows))


def novelty(run: Run, sets: Sets) -> None:
    """How much of a class that training never saw is called unknown, and how much of the other classes.

    Each class is left out in turn. The rest are split 60/40 by spectrum, and then by folds of whole groups.
    """
    rows = []
    for name, spectra in sets.items():
        y, folds = spectra.labels.astype(str), _folds(run, spectra)
        for number, left_out in enumerate(np.unique(y) if len(set(y)) >= _FEWEST_CLASSES else ()):
            splits = {"by spectrum": _halves(spectra, 0), "by group": folds[number % len(folds)]}
            for split, parts in splits.items():
                train, test = (spectra[part[y[part] != left_out]] for part in parts)
                if len(test):
                    model = _auto(run).fit(train if split == "by group" else train.replace(groups=None))
                    found = _caught(model, test, spectra[y == left_out])
                    rows.append({"split": split, "data": name, "left_out": left_out, **found})
    if rows:
        run.output.table("novelty-by-class", table := pd.DataFrame(rows))
        run.output.table("novelty", table.groupby(["split", "data"]).mean(numeric_only=True).reset_index())


def _caught(model: jr.AutoClassifier, known: jr.Spectra, new: jr.Spectra) -> dict[str, float]:
    scores = [model.assess(each)[1] for each in (known, new)]
    found = {"auroc": roc_auc_score(np.repeat([0, 1], [len(known), len(new)]), np.concatenate(scores))}
    for name, spectra, score in zip(("false_alarms", "caught"), (known, new), scores, strict=True):
        samples = None if spectra.groups is None else spectra.groups.astype(str) + spectra.labels.astype(str)
        found[f"default_{name}"] = np.mean(score > 1)
        for column, groups in ((name, None), (f"pooled_{name}", samples)):
            with warnings.catch_warnings(action="ignore", category=jr.errors.JaxramanWarning):  # of drift
                table = jr.identify(model, spectra, groups=groups, false_alarms=_FALSE_ALARMS)
            found[column] = np.mean(table["label"] == "unknown")
    return found


def suggestions(run: Run, sets: Sets) -> None:
    """From two labels a class to five on average, by `jr.suggest` or at random."""
    rows = []
    for name, spectra in sets.items():
        for seed in range(run.options.seeds):
            train, test = (spectra[half] for half in _halves(spectra, seed))
            given = thin_labels(train.labels, _FIRST_LABELS, seed)
            first = _auto(run, seed).fit(train, given)
            count = (LABELS_A_CLASS - _FIRST_LABELS) * len(first.classes_)
            picks = {
                "suggested": jr.suggest(first, train, count, given),
                "random": np.random.default_rng(seed).permutation(np.flatnonzero(given == -1))[:count],
            }
            scores = {"before": balanced_accuracy_score(test.labels, first.predict(test))}
            for way, picked in picks.items():
                labels = given.copy()
                labels[picked] = train.labels[picked]
                scores[way] = balanced_accuracy_score(
                    test.labels, _auto(run, seed).fit(train, labels).predict(test)
                )
            rows.append({"data": name, **scores})
    run.output.table("suggestions", pd.DataFrame(rows).groupby("data", sort=False).mean().reset_index())

"""Whether more labels would help: the held-out score of a quick model, given fewer."""

import warnings
from itertools import product

import numpy as np
from matplotlib.ticker import NullLocator, PercentFormatter

from jaxraman.auto.candidates import usual_recipe
from jaxraman.estimators.linear import LinearClassifier
from jaxraman.evaluation.budgets import thin_labels
from jaxraman.evaluation.intervals import Score, balanced_accuracy
from jaxraman.features.prepared import Prepared
from jaxraman.report.drawing import ACCENT, canvas, classes_of
from jaxraman.report.sections import Section, drawn_sample
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import make_folds

_FEW_A_CLASS = 50
_SHARES = (0.125, 0.25, 0.5, 1.0)
_FOLDS, _DRAWS = 3, 3
_A_GAIN = 0.02


def learning_curve(spectra: Spectra) -> dict[float, Score]:
    """A linear model's balanced accuracy on held-out groups, by the mean labels a class in training."""
    codes = classes_of(spectra.labels, len(spectra))[1]
    plan = make_folds(spectra.intensity, codes, spectra.groups, _FOLDS)
    if not plan.splits:
        return {}
    whole, model = Prepared(spectra), LinearClassifier(preprocessing=usual_recipe(spectra.shape[1]))
    folds = [(whole.subset(train), codes[train], test) for train, test in plan.splits]
    curve = {}
    for share in _SHARES:
        counts, tested, guesses = [], [], []
        for draw, (seen, known, test) in product(range(_DRAWS if share < 1 else 1), folds):
            labels = thin_labels(known, share, draw)
            counts.append((labels >= 0).sum() / (codes.max() + 1))
            with warnings.catch_warnings(action="ignore"):  # that one label a class looks like regression
                guesses.append(model.fit(seen, labels).predict(spectra[test]))
            tested.append(test)
        rows = np.concatenate(tested)
        score = balanced_accuracy(codes[rows], np.concatenate(guesses), plan.units[rows], rows)
        curve[round(float(np.mean(counts)), 1)] = score
    return curve


def more_labels(spectra: Spectra) -> list[Section]:
    """The section that shows `learning_curve`, if the typical class has few labels."""
    codes = classes_of(spectra.labels, len(spectra))[1]
    is_few = np.median(np.bincount(codes[codes >= 0])) <= _FEW_A_CLASS
    if not is_few or len(curve := learning_curve(drawn_sample(spectra))) < 2:
        return []
    counts, (values, lows, highs) = list(curve), np.transpose(list(curve.values()))
    ax = canvas(None, 6, 3.4)
    ax.fill_between(counts, lows, highs, color=ACCENT, alpha=0.15, lw=0)
    ax.plot(counts, values, color=ACCENT, marker="o")
    ax.set(xscale="log", xlabel="Labels a class in training", ylabel="Balanced accuracy")
    ax.set_xticks(counts, [f"{count:g}" for count in counts])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    verdict = (
        "It is still rising, so more labels would probably help."
        if values[-1] - values[-2] >= _A_GAIN
        else "That is little gain, so more labels of the same samples would probably add little."
    )
    text = (
        f"From {counts[-2]:g} to {counts[-1]:g} labels a class, the score went from {values[-2]:.1%} to "
        f"{values[-1]:.1%}. {verdict}"
    )
    caption = (
        f"A quick linear model, not the saved one, in {_FOLDS} folds with some of the labels hidden, "
        "and its 95% interval."
    )
    return [Section("Would more labels help?", text, figures=[[(ax, "Learning curve", caption)]])]

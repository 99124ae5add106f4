"""Figures of held-out results, and of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray
from sklearn.metrics import auc, confusion_matrix, roc_curve

from jaxraman.errors import InputError
from jaxraman.evaluation.class_results import Validation
from jaxraman.report.drawing import ACCENT, FAINT, SOFT, WIDE, canvas, colours, name_rows, plain

_BASELINE = "logistic regression"
_MOST_CELLS_NUMBERED = 40**2
_MOST_CURVES_NAMED = 6
_LOSS_POINTS = 200


def plot_confusion(validation: Validation, ax: Axes | None = None) -> Axes:
    """How many held-out spectra of each class were given each class, shaded by their share of the row."""
    classes, guesses = validation.classes, validation.probabilities.argmax(axis=1)
    counts = confusion_matrix(validation.truth, guesses, labels=np.arange(len(classes)))
    ax = plot_counts(counts, classes, classes, ax)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def plot_counts(counts: NDArray[Any], rows: Any, columns: Any, ax: Axes | None = None) -> Axes:
    """A table of counts, such as classes against clusters, shaded by each one's share of its row."""
    rows_take, columns_take = (0.08 * max(len(plain(name)) for name in names) for names in (rows, columns))
    width = min(1 + rows_take + max(0.55 * len(columns), 2.6), WIDE)
    fit = columns_take * len(columns) <= width - rows_take - 1
    ax = canvas(ax, width, 0.8 + (0 if fit else 0.7 * columns_take) + np.clip(0.45 * len(rows), 2.2, 8))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    if counts.size <= _MOST_CELLS_NUMBERED:
        size = 10 if max(counts.shape) <= 12 else 7.5
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            ax.text(column, row, counts[row, column], ha="center", va="center", size=size, color=colour)
    names = [plain(name) for name in columns]
    slant: dict[str, Any] = {} if fit else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **slant)
    name_rows(ax, rows, range(len(rows)))
    ax.tick_params(length=0, labelsize=min(9, 360 / max(counts.shape)))
    ax.spines[:].set_visible(False)
    return ax


def plot_roc(validation: Validation, ax: Axes | None = None) -> Axes:
    """Each tested class against the rest, on held-out spectra; and their mean, beside the baseline's.

    Of many classes, the six with the least area are coloured and named. Two classes have one curve.
    """
    ax = _unit_square(ax)
    tested, grid = np.unique(validation.truth), np.linspace(0, 1, 501)
    palette, is_pair = colours(len(validation.classes)), len(validation.classes) == 2
    tested = tested[1:] if is_pair else tested
    for name, probabilities, style in _contenders(validation):
        curves = [roc_curve(validation.truth == code, probabilities[:, code])[:2] for code in tested]
        areas = np.array([auc(*curve) for curve in curves])
        mean = np.mean([np.interp(grid, *curve) for curve in curves], axis=0)
        line = curves[0] if is_pair else ([0, *grid], [0, *mean])
        ax.plot(*line, label=f"{name}, area {areas.mean():.3f}", **style)
        if name != _BASELINE and not is_pair:
            for rank, own in enumerate(np.argsort(areas, kind="stable")):
                # A space first, since a legend passes over names that start with an underscore.
                label = f" {plain(validation.classes[tested[own]])}, {areas[own]:.3f}"
                if rank < _MOST_CURVES_NAMED:
                    ax.plot(*curves[own], color=palette[tested[own]], lw=0.9, label=label)
                else:
                    ax.plot(*curves[own], color=FAINT, lw=0.6, zorder=1)
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    title = f"Finding {plain(validation.classes[1])}" if is_pair else None
    ax.legend(loc="lower right", edgecolor="none", fontsize=8, title=title, title_fontsize=9)
    return ax


def plot_calibration(validation: Validation, ax: Axes | None = None) -> Axes:
    """Confidence against the share of held-out answers that were right, with every class weighted alike."""
    ax = _unit_square(ax)
    truth = validation.truth
    weights = 1 / np.bincount(truth)[truth]
    for name, probabilities, style in _contenders(validation):
        confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
        bins = np.array_split(np.argsort(confidence), np.clip(len(truth) // 25, 2, 10))
        points = [np.average([confidence[rows], right[rows]], 1, weights[rows]) for rows in bins]
        ax.plot(*np.transpose(points), marker="o", ms=4, label=name, **style)
    ax.set(xlabel="Confidence", ylabel="Answers that were right")
    ax.legend(loc="best", frameon=False, fontsize=9)
    return ax


def _contenders(validation: Validation) -> list[tuple[str, NDArray[Any], dict[str, Any]]]:
    both: list[Any] = [
        ("this model", validation.probabilities, {"color": ACCENT, "lw": 2, "zorder": 4}),
        (_BASELINE, validation.baseline_probabilities, {"color": SOFT, "lw": 1.4, "ls": "--"}),
    ]
    return [each for each in both if each[1] is not None]


def _unit_square(ax: Axes | None) -> Axes:
    ax = canvas(ax, 4.7, 4.2)
    ax.plot([0, 1], [0, 1], color=FAINT, lw=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_histogram(
    values: Any, name: str, span: tuple[float, float], limit: float | None = None, ax: Axes | None = None
) -> Axes:
    """How many spectra have each value, those beyond `span` counted at its ends; with a line at `limit`."""
    ax = canvas(ax, 4.7, 3)
    ax.hist(np.clip(values, *span), bins=30, range=span, color=ACCENT)
    if limit is not None:
        ax.axvline(limit, color=SOFT, ls="--", lw=1)
    ax.set(xlabel=name, ylabel="Spectra")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return ax


def plot_losses(model: Any, ax: Axes | None = None) -> Axes:
    """The weighted loss terms of a fitted network, such as one of an `AutoClassifier`'s `members_`."""
    if not (histories := getattr(model, "history_", None)):
        raise InputError(f"This {type(model).__name__} is not a fitted network, so it has no loss curves.")
    ax = canvas(ax, 8, 3)
    for (name, values), colour in zip(histories.items(), colours(len(histories)), strict=False):
        runs = np.array_split(np.arange(len(values)), min(len(values), _LOSS_POINTS))
        ax.plot(
            [run.mean() for run in runs],
            [values[run].mean() for run in runs],
            color=colour,
            lw=1.2,
            label=name,
        )
    ax.set(xlabel="Step", ylabel="Loss")
    ax.margins(x=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax

"""Figures of held-out amounts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from jaxraman.evaluation.amount_results import AmountValidation, figures, with_unit
from jaxraman.report.drawing import ACCENT, FAINT, SOFT, WIDE, canvas, plain

_MOST_GROUPS_NAMED = 40


def plot_predicted(validation: AmountValidation, target: str | None = None, ax: Axes | None = None) -> Axes:
    """Held-out amounts of one `target`, by default the first, against the reference; tuned PLS's in grey."""
    column, name = _column(validation, target)
    truth, ax = validation.truth[:, column], canvas(ax, 4.7, 4.2)
    contenders = [
        ("this model", validation.predicted, ACCENT, 3),
        ("tuned PLS", validation.baseline_predicted, FAINT, 2),
    ]
    for model, predicted, colour, layer in contenders:
        if predicted is not None:
            rmse = np.sqrt(np.nanmean((predicted[:, column] - truth) ** 2))
            _dots(
                ax,
                truth,
                predicted[:, column],
                color=colour,
                zorder=layer,
                label=f"{model}, RMSE {figures(rmse)}",
            )
    # The baseline's wild answers would squeeze the model's into a corner.
    shown = np.concatenate([truth, validation.predicted[np.isfinite(truth), column]])
    low, high = np.nanmin(shown), np.nanmax(shown)
    span = low - 0.08 * (high - low or 1), high + 0.08 * (high - low or 1)
    ax.plot(span, span, color=SOFT, lw=0.8, zorder=1)
    ax.set(xlim=span, ylim=span, xlabel=f"Reference {name}", ylabel="Predicted")
    ax.legend(loc="upper left", frameon=False, fontsize=9)
    return ax


def plot_residuals(
    validation: AmountValidation, target: str | None = None, by: Any = None, ax: Axes | None = None
) -> Axes:
    """Predicted minus reference, against the reference; or by a name for each row, such as its group."""
    column, name = _column(validation, target)
    truth = validation.truth[:, column]
    errors, known = validation.predicted[:, column] - truth, np.isfinite(truth)
    is_wide = by is not None and len(set(by)) > 8
    ax = canvas(ax, WIDE if is_wide else 4.7, 4.2 if by is None else 3.2)
    ax.axhline(0, color=SOFT, lw=0.8)
    ax.set_ylabel("Predicted minus reference")
    if by is None:
        _dots(ax, truth, errors, color=ACCENT)
        ax.set_xlabel(f"Reference {name}")
        return ax
    places, names = pd.factorize(np.asarray(by)[known].astype(str), sort=True)
    _dots(ax, places, errors[known], color=FAINT)
    means = np.bincount(places, errors[known]) / np.bincount(places)
    ax.plot(means, "_", color=ACCENT, ms=np.clip(500 / len(names), 3, 24), mew=2)
    ax.set_xlim(-0.6, len(names) - 0.4)
    if len(names) <= _MOST_GROUPS_NAMED:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(names) > 3 else {}
        ax.set_xticks(range(len(names)), [plain(each) for each in names], size=8, **slant)
    else:
        ax.set(xticks=[], xlabel=f"All {len(names):,}, in order of name")
    return ax


def _column(validation: AmountValidation, target: str | None) -> tuple[int, str]:
    name = next(iter(validation.targets)) if target is None else target
    return list(validation.targets).index(name), plain(with_unit(name, validation.targets[name]))


def _dots(ax: Axes, x: Any, y: Any, **style: Any) -> None:
    ax.scatter(x, y, s=np.clip(5000 / len(x), 4, 22), lw=0, alpha=0.8, rasterized=True, **style)

"""The papers' figures that `jaxraman.report` has no function for."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

import jaxraman as jr
from experiments.output import title


def plot_tsne(features: Any, labels: Any, ax: Any, *heading: object) -> None:
    """A t-SNE map of `features`, coloured by `labels`."""
    mapper = TSNE(perplexity=min(30, (len(features) - 1) / 3), random_state=0)
    title(jr.report.plot_embedding(mapper.fit_transform(np.asarray(features)), labels, ax), *heading)


def plot_heat_map(shares: pd.DataFrame, ax: Any, *heading: object) -> None:
    """A table of shares, in percent, shaded from its lowest to its highest."""
    image = ax.imshow(shares, cmap="Blues", aspect="auto", origin="lower")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if image.norm(share) > 0.55 else "black"
        ax.text(column, row, f"{100 * share:.1f}", ha="center", va="center", color=colour)
    ax.set_xticks(range(shares.shape[1]), shares.columns)
    ax.set_yticks(range(len(shares)), shares.index)
    ax.set(xlabel=shares.columns.name, ylabel=shares.index.name)
    title(ax, *heading)


def plot_curves(curves: pd.DataFrame, ax: Any, *heading: object, **style: Any) -> None:
    """A line for each column against the index."""
    for name, curve in curves.items():
        ax.plot(curves.index.to_numpy(float), curve.to_numpy(float), label=name, lw=1.1, **style)
    ax.set_xlabel(curves.index.name, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if curves.shape[1] > 1:
        ax.legend(frameon=False, fontsize=8)
    title(ax, *heading)


def along_axis(spectra: jr.Spectra, **curves: Any) -> pd.DataFrame:
    """`curves` as columns, indexed by the axis of `spectra`."""
    return pd.DataFrame(curves, pd.Index(spectra.axis, name=spectra.unit))

"""Figures in which each spectrum is a point."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike, NDArray

from jaxraman._runtime.blocks import sample_rows
from jaxraman.errors import InputError
from jaxraman.report.drawing import FAINT, WIDE, canvas, class_legend, classes_of, colours, plain
from jaxraman.spectra import Spectra

_MOST_POINTS = 50_000
MOST_MAPS = 12
_MAPS_A_ROW = 4


def plot_embedding(
    embedding: ArrayLike, labels: Any = None, ax: Axes | None = None, grey: str = "unlabelled"
) -> Axes:
    """The first two of ``(spectra, dimensions)`` coordinates, coloured by `labels`; unlabelled ones grey."""
    points = np.asarray(embedding)
    classes, codes = classes_of(labels, len(points))
    flat = points.shape[1] == 1
    points = np.column_stack([points, np.arange(len(points))]) if flat else points
    # Shuffled, so that no class hides the others; the unlabelled lie beneath.
    rows = np.random.default_rng(0).permutation(sample_rows(len(points), _MOST_POINTS))
    rows = rows[np.argsort(codes[rows] >= 0, kind="stable")]
    palette = colours(len(classes)) if len(classes) else colours(1)[:1]
    ax = canvas(ax, 8, 5.4)
    size = np.clip(12_000 / len(rows), 1.5, 26)
    ax.scatter(
        points[rows, 0], points[rows, 1], s=size, c=palette[codes[rows]], lw=0, alpha=0.85, rasterized=True
    )
    ax.set(xlabel="Dimension 1", ylabel="Row" if flat else "Dimension 2")
    class_legend(ax, classes, grey if (codes < 0).any() else None)
    return ax


def maps_in(spectra: Spectra) -> dict[str, NDArray[np.intp]]:
    """The rows of each map by name. Where positions repeat, the maps are the files, or else the groups."""
    if spectra.coordinates is None or spectra.coordinates.shape[1] < 2:
        return {}
    table = pd.DataFrame(spectra.coordinates[:, :2], columns=["x", "y"]).assign(map="")
    if spectra.names is not None:
        table["map"] = [str(name).rpartition("#")[0] for name in spectra.names]
    if spectra.groups is not None and table.dropna().duplicated().any():
        table["map"] = [str(group) for group in spectra.groups]
    maps = table.dropna().groupby("map", sort=False)
    return {
        str(name): own.index.to_numpy() for name, own in maps if min(own.x.nunique(), own.y.nunique()) > 1
    }


def plot_class_image(spectra: Spectra, ax: Axes | None = None, grey: str = "no class") -> Axes:
    """Each spectrum at its map position, coloured by its label. Of many maps, 12 are drawn, as tiles."""
    classes, codes = classes_of(spectra.labels, len(spectra))
    ax = _draw_maps(spectra, colours(len(classes))[codes], ax, tall=len(classes) > 12)
    class_legend(ax, classes, grey if (codes < 0).any() else None)
    return ax


def plot_image(
    spectra: Spectra,
    values: ArrayLike,
    name: str = "",
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A value a spectrum, such as confidence or an amount, at its map position; NaN is grey.

    The colours run between `limits`, by default the 1st and 99th percentiles.
    """
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)]
    low, high = limits or (np.percentile(finite, [1, 99]) if len(finite) else (0, 1))
    scale = ScalarMappable(Normalize(low, high), colormaps["viridis"].with_extremes(bad=FAINT))
    ax = _draw_maps(spectra, scale.to_rgba(values), ax)
    figure: Any = ax.figure
    figure.colorbar(scale, ax=ax, shrink=0.8, label=plain(name)).outline.set_visible(False)
    return ax


def _draw_maps(spectra: Spectra, shades: NDArray[Any], ax: Axes | None, tall: bool = False) -> Axes:
    if not (maps := maps_in(spectra)):
        raise InputError("An image needs spectra with x and y coordinates.")
    names = [list(maps)[i] for i in np.linspace(0, len(maps) - 1, min(len(maps), MOST_MAPS)).astype(int)]
    across = min(len(names), _MAPS_A_ROW)
    down = -(-len(names) // across)
    ax = canvas(ax, WIDE if across > 1 else 8, max(2 * down, 4.8 if across == 1 or tall else 3))
    for index, name in enumerate(names):
        tile, rows = ax, maps[name]
        if len(names) > 1:
            left, bottom = index % across / across, 1 - (index // across + 1) / down
            tile = ax.inset_axes(
                (left, bottom, 0.94 / across, 0.84 / down), xticks=[], yticks=[], frame_on=False
            )
            tile.set_title(plain(name), fontsize=9)
        _draw_map(tile, np.asarray(spectra.coordinates)[rows, :2], shades[rows])
    if len(names) > 1:
        ax.set_axis_off()
    ax.set(xlabel="x", ylabel="y")
    return ax


def _draw_map(ax: Axes, positions: NDArray[Any], shades: NDArray[Any]) -> None:
    (xs, column), (ys, row) = (np.unique(values, return_inverse=True) for values in positions.T)
    if len(xs) * len(ys) <= 4 * len(positions):  # a raster, perhaps with gaps
        image = np.zeros((len(ys), len(xs), 4))
        image[row, column] = shades
        ax.pcolormesh(xs, ys, image, shading="nearest", rasterized=True)
    else:
        size = np.clip(30_000 / len(positions), 1, 60)
        ax.scatter(xs[column], ys[row], s=size, c=shades, marker="s", lw=0, rasterized=True)
    ax.set_aspect("equal")

"""Figures along the spectral axis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxraman._runtime.blocks import sample_rows
from jaxraman.report.drawing import (
    FAINT,
    SOFT,
    WIDE,
    canvas,
    classes_of,
    colours,
    label_axis,
    name_rows,
    position,
    stack_height,
)
from jaxraman.report.importance import strongest_bands
from jaxraman.spectra import Spectra

_MOST_A_CLASS = 1000


def plot_class_means(spectra: Spectra, ax: Axes | None = None) -> Axes:
    """Each class's mean spectrum within one standard deviation, stacked on one scale.

    A class of over 1,000 spectra is drawn from 1,000 of them. Without labels, all are one class.
    """
    classes, codes = classes_of(spectra.labels, len(spectra))
    names = list(classes) or ["all spectra"]
    members = [np.flatnonzero(codes == code) for code in range(len(classes))] or [np.arange(len(codes))]
    samples = (
        spectra.intensity[rows[sample_rows(len(rows), _MOST_A_CLASS)]].astype(float) for rows in members
    )
    means, spreads = np.array([(sample.mean(axis=0), sample.std(axis=0)) for sample in samples]).swapaxes(
        0, 1
    )
    means -= means.min(axis=1, keepdims=True)
    gap = (0.9 if len(names) < 12 else 0.55) * np.max(means + spreads) or 1.0
    means -= gap * np.arange(len(names))[:, None]

    ax = canvas(ax, WIDE, stack_height(len(names)))
    for mean, spread, colour in zip(means, spreads, colours(len(names)), strict=False):
        ax.fill_between(
            spectra.axis, mean - spread, mean + spread, color=colour, alpha=0.2, lw=0, rasterized=True
        )
        ax.plot(spectra.axis, mean, color=colour, lw=1, rasterized=True)
    start = np.median(means[:, : max(means.shape[1] // 10, 1)] + gap * np.arange(len(names))[:, None])
    name_rows(ax, names, start - gap * np.arange(len(names)))
    ax.margins(x=0, y=0.02)
    label_axis(ax, spectra)
    return ax


def plot_preprocessing(before: Spectra, after: Spectra) -> tuple[Axes, Axes]:
    """`plot_class_means` of the spectra as read and as preprocessed, side by side in a new figure."""
    height = stack_height(len(classes_of(before.labels, len(before))[0]))
    left, right = Figure((WIDE, height), layout="constrained").subplots(1, 2)
    plot_class_means(before, left).set_title("As read", fontsize=11)
    plot_class_means(after, right).set_title("After preprocessing", fontsize=11)
    return left, right


def plot_band_importance(importance: Spectra, ax: Axes | None = None) -> Axes:
    """The result of `band_importance`: a row a class, each on its own scale, its strongest bands named."""
    count = len(importance)
    heights = importance.intensity.clip(0)
    heights = 0.68 * heights / np.maximum(heights.max(axis=1, keepdims=True), np.finfo(float).tiny)
    ax = canvas(ax, WIDE, max(stack_height(count), 0.34 * count))
    rows: Any = zip(heights, strongest_bands(importance), colours(count), strict=False)
    for row, (height, bands, colour) in enumerate(rows):
        ax.fill_between(importance.axis, -row, height - row, color=colour, lw=0.6)
        for band in bands:
            top = np.interp(band, importance.axis, height) - row
            ax.annotate(
                position(band),
                (band, top),
                (6, 1),
                textcoords="offset points",
                va="top" if top + row > 0.45 else "bottom",
                size=8,
                color=SOFT,
            )
    name_rows(ax, np.asarray(importance.labels), 0.1 - np.arange(count))
    ax.set_ylim(0.8 - count, 0.85)
    ax.margins(x=0)
    label_axis(ax, importance)
    return ax


def plot_pairs(new: Spectra, usual: Spectra, names: Any, ax: Axes | None = None) -> Axes:
    """Each row of `new` in colour over the same row of `usual` in grey, each scaled to its own range."""
    ax = canvas(ax, WIDE, max(stack_height(len(new)), 0.3 * len(new)))
    for spectra, palette, width in ((usual, [FAINT] * len(new), 2.2), (new, colours(len(new)), 0.9)):
        inside = (spectra.axis >= usual.axis[0]) & (spectra.axis <= usual.axis[-1])
        for row, (values, colour) in enumerate(zip(spectra.intensity[:, inside], palette, strict=False)):
            heights = 0.9 * (values - np.nanmin(values)) / ((np.nanmax(values) - np.nanmin(values)) or 1)
            ax.plot(spectra.axis[inside], heights - row, color=colour, lw=width, rasterized=True)
    name_rows(ax, list(names), 0.45 - np.arange(len(new)))
    ax.margins(x=0, y=0.02)
    label_axis(ax, new)
    return ax

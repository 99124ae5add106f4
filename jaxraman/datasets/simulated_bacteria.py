"""Simulated raw Raman spectra of single bacterial cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.datasets.spectrometer import Study, add_detector_noise, band_profiles, check_count
from jaxraman.errors import InputError
from jaxraman.spectra import Spectra

_LOW, _HIGH = 600.0, 1800.0
# Each constituent's usual bands, as (centre in cm-1, full width, height in a typical cell).
_CONSTITUENTS = {
    "protein": [
        (621, 10, 0.08), (643, 10, 0.10), (758, 12, 0.16), (829, 14, 0.14), (853, 16, 0.22), (936, 26, 0.18),
        (1003, 9, 0.85), (1032, 14, 0.22), (1174, 14, 0.12), (1208, 14, 0.16), (1246, 44, 0.45),
        (1338, 34, 0.40), (1450, 32, 0.65), (1606, 20, 0.18), (1662, 42, 0.80),
    ],
    "nucleic acid": [
        (668, 14, 0.10), (725, 12, 0.26), (782, 14, 0.45), (811, 14, 0.16), (1098, 22, 0.24),
        (1320, 26, 0.22), (1482, 16, 0.20), (1576, 16, 0.34),
    ],
    "lipid": [(1064, 16, 0.10), (1128, 14, 0.12), (1300, 20, 0.22), (1440, 24, 0.36), (1740, 24, 0.05)],
    "carbohydrate": [(865, 28, 0.08), (942, 22, 0.08), (1048, 32, 0.14), (1124, 22, 0.12), (1380, 30, 0.10)],
    "cytochrome": [(749, 10, 0.18), (1129, 12, 0.12), (1312, 14, 0.10), (1585, 14, 0.14)],
    "storage polymer": [(838, 14, 0.08), (1057, 16, 0.04), (1354, 16, 0.04), (1730, 18, 0.07)],
}  # fmt: skip
_CENTRES, _WIDTHS, _HEIGHTS = np.concatenate(list(_CONSTITUENTS.values())).T
_CONSTITUENT = np.repeat(np.arange(len(_CONSTITUENTS)), [len(bands) for bands in _CONSTITUENTS.values()])

_MARKERS = 3
_MARKER_WIDTH = 16.0
_MARKER_HEIGHT = 0.085
# Standard deviations of a constituent's log amount.
_BETWEEN_CLASSES, _BETWEEN_BATCHES, _BETWEEN_CELLS = 0.06, 0.06, 0.18
# Photons from a band of height 1. A finer axis shares them among more pixels.
_COUNTS_PER_WAVENUMBER = 500.0


def class_bands(n_classes: int = 6, random_state: int = 0) -> dict[str, NDArray[np.float64]]:
    """The centres, in cm-1, of the three weak bands that mark each class of `simulate`.

    They depend on these two arguments alone, and are 16 cm-1 wide at half height.

    >>> {label: len(centres) for label, centres in class_bands(2).items()}
    {'strain_1': 3, 'strain_2': 3}
    """
    check_count("n_classes", n_classes, 1)
    check_count("random_state", random_state, 0)
    rng = np.random.default_rng([random_state, 0])
    # One slot a marker, so that no two coincide; each class has one in each third of the axis.
    slots = rng.permuted(np.arange(_MARKERS * n_classes).reshape(_MARKERS, -1), axis=1).T
    position = (slots + rng.uniform(0.25, 0.75, slots.shape)) / slots.size
    centres = _LOW + 30 + position * (_HIGH - _LOW - 60)
    return {f"strain_{n + 1:0{len(str(n_classes))}}": row for n, row in enumerate(centres)}


def simulate(
    n_classes: int = 6,
    n_per_class: int | Sequence[int] = 100,
    n_points: int = 600,
    n_batches: int = 4,
    random_state: int = 0,
    *,
    separation: float = 1.0,
    batch_effect: float = 1.0,
    spike_rate: float = 0.05,
) -> Spectra:
    """Simulated raw Raman spectra of bacterial cells, in counts on 600-1800 cm-1.

    Every class has the same bands of protein, nucleic acid, lipid, carbohydrate, cytochrome and storage
    polymer. Classes differ by three weak bands (see `class_bands`) and slightly in composition. Cells differ
    in composition, brightness and fluorescence, and carry shot noise and cosmic spikes. Each culture batch
    has its own composition, fluorescence, wavenumber calibration and instrument response.

    Args:
        n_classes: how many strains; they are labelled "strain_1" and so on.
        n_per_class: spectra of each class, or one count a class.
        n_points: points on the axis.
        n_batches: cultures of each class, among which its spectra are shared evenly.
        random_state: the seed, of the classes themselves as well as of the cells.
        separation: scales the differences between classes; 0 leaves none.
        batch_effect: scales the differences between batches; 0 leaves none.
        spike_rate: the mean number of cosmic spikes a spectrum.

    Returns:
        Float32 spectra ordered by class and batch. A group is one batch of one class, and the coordinates
        are positions on that group's own map.

    >>> simulate(n_classes=3, n_per_class=[20, 10, 5], n_points=200)
    <Spectra: 35 of 200 points, 600-1800 cm-1, 3 classes>
    """
    check_count("n_points", n_points, 2)
    check_count("n_batches", n_batches, 1)
    scales = {"separation": separation, "batch_effect": batch_effect, "spike_rate": spike_rate}
    for name, scale in scales.items():
        if not 0 <= scale <= 100:
            raise InputError(f"{name} must be between 0 and 100, not {scale!r}.")
    markers = class_bands(n_classes, random_state)
    study = Study(list(markers), n_per_class, n_batches, "batch")
    axis = np.linspace(_LOW, _HIGH, n_points)
    rng = np.random.default_rng([random_state, 1])
    composition = rng.normal(0, _BETWEEN_CLASSES * separation, (n_classes, len(_CONSTITUENTS)))
    heights = _MARKER_HEIGHT * separation * rng.uniform(0.7, 1.3, (n_classes, _MARKERS))
    centres = list(markers.values())
    brightness = _COUNTS_PER_WAVENUMBER * (axis[1] - axis[0])

    intensity, batches = study.blank(n_points)
    for label, cells in batches:
        shapes = brightness * _batch_shapes(axis, centres[label], batch_effect, rng)
        amounts = _cell_amounts(len(cells), composition[label], heights[label], batch_effect, rng)
        np.matmul(amounts.astype(np.float32), shapes.astype(np.float32), out=cells)
    add_detector_noise(intensity, rng)
    _add_spikes(intensity, spike_rate, brightness, rng)
    return study.spectra(intensity, axis)


def _batch_shapes(
    axis: NDArray[Any], markers: NDArray[Any], batch_effect: float, rng: np.random.Generator
) -> NDArray[Any]:
    """The shared bands, the class's bands and three fluorophores, as one day's instrument sees them."""
    miscalibration, tilt, bow = batch_effect * rng.normal(0, [0.4, 0.05, 0.03])
    centres = np.append(_CENTRES, markers) + miscalibration
    bands = band_profiles(axis, centres, np.append(_WIDTHS, [_MARKER_WIDTH] * _MARKERS))
    x = np.linspace(-1, 1, len(axis))
    fluorophores = [np.exp(-0.8 * (x + 1)), np.exp(-(((x - 0.3) / 0.9) ** 2)), np.ones_like(x)]
    return np.vstack([bands, *fluorophores]) * np.exp(tilt * x + bow * x**2)


def _cell_amounts(
    n: int, composition: NDArray[Any], markers: NDArray[Any], batch_effect: float, rng: np.random.Generator
) -> NDArray[Any]:
    """How much of each of `_batch_shapes` each of a batch's `n` cells holds."""

    def varied(width: int, between_batches: float, between_cells: float) -> NDArray[Any]:
        batch = rng.normal(0, between_batches * batch_effect, width)
        return np.exp(batch + rng.normal(0, between_cells, (n, width)))

    constituents = np.exp(composition) * varied(len(composition), _BETWEEN_BATCHES, _BETWEEN_CELLS)
    shared = _HEIGHTS * constituents[:, _CONSTITUENT] * varied(len(_HEIGHTS), 0.015, 0.05)
    own = markers * varied(_MARKERS, 0.1, 0.2)
    fluorescence = [2.5, 1.0, 0.5] * varied(3, 0.3, 0.35)
    focus = varied(1, 0.1, 0.25)
    return focus * np.hstack([shared, own, fluorescence])


def _add_spikes(intensity: NDArray[Any], rate: float, brightness: float, rng: np.random.Generator) -> None:
    """Cosmic rays: one pixel each, and half of them spill into the next."""
    n, n_points = intensity.shape
    hits = rng.poisson(rate * n)
    rows, pixels = rng.integers(n, size=hits), rng.integers(n_points, size=hits)
    heights = brightness * rng.lognormal(1.2, 0.6, hits)
    np.add.at(intensity, (rows, pixels), heights)
    spill = rng.uniform(-0.6, 0.6, hits).clip(0)
    np.add.at(intensity, (rows, np.minimum(pixels + 1, n_points - 1)), heights * spill)

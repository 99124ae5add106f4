"""Simulated raw SERS spectra of endotoxin-like compounds and their mixtures."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.datasets.spectrometer import Study, add_detector_noise, band_profiles, check_count
from jaxraman.errors import InputError
from jaxraman.spectra import Spectra

_LOW, _HIGH = 300.0, 2500.0
# The bands of the sugars, phosphates and fatty acids that all the compounds have, in cm-1.
_SHARED = np.array([552, 614, 735, 794, 855, 917, 981, 1003, 1050, 1131, 1260, 1333, 1380, 1450, 1592, 1640])
_OWN_BANDS = 2
_BANDS_FROM, _BANDS_TO = 400.0, 1800.0
_COUNTS_PER_WAVENUMBER = 4000.0  # of the background at 300 cm-1
_BAND_HEIGHT = 0.06  # typically, as a share of that


def simulate_mixtures(
    n_compounds: int = 6,
    n_per_class: int | Sequence[int] = 60,
    n_points: int = 1100,
    n_substrates: int = 4,
    random_state: int = 0,
    *,
    linear: Sequence[str] = ("A+B", "C+D"),
    nonlinear: Sequence[str] = ("A+C", "B+D"),
) -> Spectra:
    """Simulated raw SERS spectra of compounds "A", "B", ... and mixtures, in counts on 300-2500 cm-1.

    The compounds share most bands, at different heights, and each has two of its own. The background is a
    falling Gaussian plus a Lorentzian plus a constant; 300-400 and 1800-2500 cm-1 hold nothing else but
    noise. Enhancement and background vary between substrates and between spots. There are no cosmic spikes.

    Args:
        n_compounds: how many pure compounds, up to 26.
        n_per_class: spectra of each class, or one count a class: compounds, then `linear`, then `nonlinear`.
        n_points: points on the axis.
        n_substrates: substrates of each class, among which its spectra are shared evenly.
        random_state: the seed, of the compounds themselves as well as of the measurements.
        linear: two-part mixtures whose bands are a weighted sum of their parts' bands.
        nonlinear: two-part mixtures whose parts interact on the metal: band heights change and two new
            bands appear, so that no weighted sum of the parts fits.

    Returns:
        Float32 spectra ordered by class and substrate. A group is one substrate of one class.

    >>> sorted(set(simulate_mixtures(3, linear=["A+B"], nonlinear=["B+C"]).labels))
    ['A', 'A+B', 'B', 'B+C', 'C']
    """
    check_count("n_compounds", n_compounds, 1)
    check_count("n_points", n_points, 2)
    check_count("n_substrates", n_substrates, 1)
    check_count("random_state", random_state, 0)
    if n_compounds > len(ascii_uppercase):
        raise InputError(f"n_compounds must be at most {len(ascii_uppercase)}, not {n_compounds}.")
    compounds = list(ascii_uppercase[:n_compounds])
    classes = [*compounds, *linear, *nonlinear]
    parts = _parts([*linear, *nonlinear], compounds)
    study = Study(classes, n_per_class, n_substrates, "substrate")
    rng = np.random.default_rng(random_state)

    n_own = _OWN_BANDS * len(classes)
    centres = np.append(_SHARED, rng.uniform(480, 1720, n_own))
    widths = rng.uniform(14, 32, len(centres))
    shared = rng.lognormal(0, 0.5, len(_SHARED)) * rng.lognormal(0, 0.25, (len(classes), len(_SHARED)))
    own = np.repeat(np.eye(len(classes)), _OWN_BANDS, axis=1) * rng.uniform(0.3, 0.7, n_own)
    heights = np.hstack([shared, own])
    for row, (first, second) in enumerate(parts, n_compounds):
        share = rng.uniform(0.35, 0.65)
        mixed = share * heights[first] + (1 - share) * heights[second]
        if classes[row] in nonlinear:
            mixed *= rng.lognormal(0, 0.4, len(mixed))
            mixed[len(_SHARED) :] += own[row]
        heights[row] = mixed

    axis = np.linspace(_LOW, _HIGH, n_points)
    # A Lorentzian's tails never end; these fade out before the ranges that anchor a baseline.
    fade = (np.minimum(axis - _BANDS_FROM, _BANDS_TO - axis) / 60).clip(0, 1)
    intensity, substrates = study.blank(n_points)
    for label, spots in substrates:
        n = len(spots)
        bands = fade * band_profiles(axis, centres + rng.normal(0, 0.5), widths)
        enhancement = rng.lognormal(0, 0.25) * rng.lognormal(0, 0.25, (n, 1))
        orientation = rng.lognormal(0, 0.04, len(centres)) * rng.lognormal(0, 0.15, (n, len(centres)))
        signal = _BAND_HEIGHT * (enhancement * orientation * heights[label]) @ bands
        spots[:] = _COUNTS_PER_WAVENUMBER * (axis[1] - axis[0]) * (signal + _backgrounds(axis, n, rng))
    add_detector_noise(intensity, rng)
    return study.spectra(intensity, axis)


def _parts(mixtures: list[str], compounds: list[str]) -> list[list[int]]:
    """The two compounds of each mixture."""
    pairs: list[list[int]] = []
    for mixture in mixtures:
        names = mixture.split("+")
        if len(names) != 2 or len(set(names) & set(compounds)) != 2:
            raise InputError(
                f"The mixture {mixture!r} is not two of the compounds A-{compounds[-1]} joined by '+'; "
                "change linear and nonlinear, which are lists, or n_compounds."
            )
        pair = sorted(map(compounds.index, names))
        if pair in pairs:
            raise InputError(f"The mixture {mixture!r} is given twice.")
        pairs.append(pair)
    return pairs


def _backgrounds(axis: NDArray[Any], n: int, rng: np.random.Generator) -> NDArray[Any]:
    """`n` backgrounds of one substrate. Both curves peak below the axis, so each falls all the way."""
    typical = np.array([0.45, 150, 800, 0.75, 100, 250, 0.1])
    drawn = typical * rng.lognormal(0, 0.12, len(typical)) * rng.lognormal(0, 0.05, (n, len(typical)))
    height, below, sigma, lorentz_height, lorentz_below, half_width, ground = drawn.T[:, :, None]
    gaussian = height * np.exp(-(((axis - _LOW + below) / sigma) ** 2) / 2)
    return gaussian + lorentz_height / (1 + ((axis - _LOW + lorentz_below) / half_width) ** 2) + ground

"""Telling an axis from other numbers, and turning a reader's block into `Spectra`."""

import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.block import Block, tell
from jaxraman.io.options import Options, option
from jaxraman.spectra import Spectra

INDEX = "index"
# No band lies further from the laser line than this, in cm-1.
MOST_SHIFT = 5000
OTHER_LIGHT_UNITS = ("µm", "eV")
_WAVENUMBERS_AN_EV = 8065.543937
_UNITS = {
    "cm-1": r"cm\W{0,3}1|1\s*/\s*cm|wave\s*n|shift|wellenzahl",
    "nm": r"(?<![a-z])nm\b|nanomet",
    "µm": r"(?<![a-z])[uμ]m\b|micromet|micron",
    "eV": r"(?<![a-z])ev\b",
    INDEX: r"^\W*(pixel|channel)",
}


def unit_in(text: str) -> str | None:
    """The axis unit that a heading such as "Raman shift (cm⁻¹)" states or implies."""
    text = unicodedata.normalize("NFKC", text).lower()
    stated = next((unit for unit, pattern in _UNITS.items() if re.search(pattern, text)), None)
    return stated or ("nm" if re.search(r"wave\s*length|wellenl|lambda", text) else None)


def is_index(values: NDArray[Any]) -> bool:
    """Whether the values count up from 0 or 1."""
    return bool(len(values) and values[0] in (0, 1) and (np.diff(values) == 1).all())


def is_regular(values: NDArray[Any]) -> bool:
    """Whether the values, once sorted, are spaced as a spectrometer's are and as intensities are not."""
    steps = np.diff(np.sort(values[np.isfinite(values)]))
    return len(steps) >= 7 and bool(np.quantile(abs(np.diff(steps)), 0.75) < 0.1 * np.median(steps))


def is_axis(values: NDArray[Any]) -> bool:
    """Whether the values run one way, but for a few joins between windows, or are a shuffled axis."""
    steps = np.diff(values[np.isfinite(values)])
    if not len(steps):
        return False
    if (steps > 0).all() or (steps < 0).all():
        return True
    one_way = max((steps > 0).mean(), (steps < 0).mean()) >= 0.95
    return not repeats_often(values) and bool(one_way or is_regular(values))


def repeats_often(values: NDArray[Any]) -> bool:
    """Whether more values recur than rounding or overlapping windows explain."""
    values = np.sort(values[np.isfinite(values)])  # `np.unique` would import numpy.ma, which takes longer
    return bool((np.diff(values) == 0).sum() > 0.1 * len(values))


def default_unit(axis: NDArray[Any]) -> str:
    """The unit of an axis whose file states none."""
    return INDEX if is_index(axis) else "cm-1"


def to_spectra(block: Block, options: Options) -> Spectra:
    """A block on its final axis, in its final unit."""
    intensity, axis, unit = np.atleast_2d(block.intensity), block.axis, block.unit
    points = intensity.shape[1]
    if not len(intensity) or points < 2:
        raise ReadError("it holds no spectrum of two points or more.")
    if options.axis is not None:
        axis = np.linspace(*options.axis, points) if isinstance(options.axis, tuple) else options.axis
        unit = None
        if len(axis) != points:
            raise ReadError(f"its spectra have {points} points, but {option('axis')} has {len(axis)}.")
    axis = np.arange(points, dtype=float) if axis is None else np.asarray(axis, float)
    steps = np.diff(axis)
    if _starts_with_a_stray(steps):
        raise ReadError(
            f"its axis leaps from {axis[0]:g} to {axis[1]:g} and then runs evenly, so its first numbers "
            "look like a header; remove them, or put a # before a line of them."
        )
    if not ((steps > 0).all() or (steps < 0).all()) and np.isfinite(axis).all() and not repeats_often(axis):
        intensity, axis = _averaged_repeats(intensity, axis)
    unit = options.unit or unit or default_unit(axis)
    return Spectra(intensity, axis, unit=unit, names=block.names, coordinates=block.coordinates)


def _starts_with_a_stray(steps: NDArray[Any]) -> bool:
    """Whether a line such as "1 1024" above the data has been taken for their first point."""
    rest = abs(steps[1:])
    return len(rest) >= 30 and bool(abs(steps[0]) > 20 * rest.max() > 0)


def _averaged_repeats(intensity: NDArray[Any], axis: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    distinct, counts = np.unique(axis, return_counts=True)
    if len(distinct) == len(axis):
        return intensity, axis
    tell("Intensities were averaged where an axis gives the same value more than once.")
    ordered = intensity[:, np.argsort(axis)]
    return np.add.reduceat(ordered, np.cumsum(counts) - counts, axis=1, dtype=float) / counts, distinct


def to_raman_shift(spectra: Spectra, laser: float) -> Spectra:
    """Spectra in nm, µm, eV or absolute wavenumbers as Raman shift; intensities are left as counted."""
    if spectra.axis[0] <= 0:
        raise ReadError(f"An axis that starts at {spectra.axis[0]:g} is not in nm; set {option('unit')}.")
    if spectra.unit in OTHER_LIGHT_UNITS:
        light = 1e4 / spectra.axis if spectra.unit == "µm" else _WAVENUMBERS_AN_EV * spectra.axis
    else:
        light = spectra.axis if spectra.unit != "nm" and spectra.axis[0] > MOST_SHIFT else 1e7 / spectra.axis
    return spectra.replace(axis=1e7 / laser - light, unit="cm-1")

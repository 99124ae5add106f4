"""Bringing the spectra of many files onto one axis."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import INDEX, MOST_SHIFT, OTHER_LIGHT_UNITS, to_raman_shift
from jaxraman.io.block import tell
from jaxraman.io.options import option
from jaxraman.io.tables.fields import Field
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import as_text

_LEAST_RANGE = 0.9
_MOST_SET_ASIDE = 0.1


@dataclass(eq=False)
class Part:
    """Spectra of one file, with its path below the folder read and the laser line that it records."""

    file: str
    spectra: Spectra
    laser: float | None
    fields: list[Field]
    states_unit: bool


def unify_units(parts: list[Part], laser: float | None, raman_shift: bool) -> None:
    """Convert nm and absolute wavenumbers where that was asked for, or is needed to join other files."""
    is_asked = laser is not None or raman_shift
    absolute = [part for part in parts if _is_absolute(part, laser or part.laser, is_asked)]
    if is_asked or (absolute and any(p.spectra.unit == "cm-1" and p not in absolute for p in parts)):
        for part in absolute:
            line = laser or part.laser
            if line is None or not line > 0:
                raise ReadError(f"{part.file} is in nm and has no laser line; set {option('laser')} in nm.")
            part.spectra = to_raman_shift(part.spectra, line)
        if absolute and laser is None:
            tell(f"The axis became Raman shift by each file's laser line, as in {absolute[0].file}.")
        elif unstated := [part.file for part in absolute if not part.states_unit]:
            tell(f"{unstated[0]} states no unit, and its axis became Raman shift as it fits the laser line.")
        elif laser is not None and not absolute:
            tell(f"{option('laser')} was not used, since no axis is known to be in nm; see {option('unit')}.")
    elif line := next((part.laser for part in absolute if part.laser), None):
        tell(f"The axis is as saved; raman_shift=True (--raman-shift) makes it Raman shift for {line:g} nm.")
    examples = {part.spectra.unit: part.file for part in reversed(parts)}
    if len(examples) > 1:
        mixed = " and ".join(f"{file} in {unit}" for unit, file in examples.items())
        raise ReadError(f"The axes differ in unit, with {mixed}; read them apart, or set {option('unit')}.")


def _is_absolute(part: Part, laser: float | None, is_asked: bool) -> bool:
    """Whether the axis is that of the scattered light: in nm, or with values that only it could have."""
    axis = part.spectra.axis
    if part.spectra.unit != "cm-1" or not laser or not laser > 0 or axis[0] <= 0:
        return part.spectra.unit == "nm" or (
            is_asked and bool(laser) and part.spectra.unit in OTHER_LIGHT_UNITS
        )
    if axis[0] > MOST_SHIFT:
        return bool(np.abs(1e7 / laser - axis[[0, -1]]).max() < MOST_SHIFT)
    low, high = 1e7 / laser - 1e7 / axis[[0, -1]]
    return is_asked and not part.states_unit and bool(low > -1000 and 0 < high < MOST_SHIFT)


def without_short_files(parts: list[Part]) -> list[Part]:
    """The parts, less the few whose range would cost all the others over a tenth of theirs."""
    if len(parts) < 2 or parts[0].spectra.unit == INDEX:
        return parts
    ends = np.array([part.spectra.axis[[0, -1]] for part in parts])
    counts = np.array([len(part.spectra) for part in parts])
    low, high = np.median(np.repeat(ends, counts, axis=0), axis=0)
    shares = (np.minimum(ends[:, 1], high) - np.maximum(ends[:, 0], low)) / (high - low)
    # Many files that are a little short are another setting or instrument, and join on the common range.
    is_few = counts[shares < _LEAST_RANGE].sum() <= max(_MOST_SET_ASIDE * counts.sum(), 1)
    is_short = shares < (_LEAST_RANGE if is_few else 0.5)
    if not 0 < 2 * counts[is_short].sum() < counts.sum():
        return parts
    short = [
        f"{p.file}{'' if p.spectra.names is None else f'#{p.spectra.names[0]}'} ({a:g}-{b:g})"
        for p, (a, b), is_so in zip(parts, ends, is_short, strict=True)
        if is_so
    ]
    tell(f"Set aside, for lacking much of {low:g}-{high:g} {parts[0].spectra.unit}: {listed(short)}.")
    return [part for part, is_so in zip(parts, is_short, strict=True) if not is_so]


def merged(parts: list[Part]) -> Spectra:
    """All the parts as one `Spectra`; a lone part is returned as it is, so a mapped file stays mapped."""
    if len(parts) == 1:
        return parts[0].spectra
    axis = _common_axis(parts)
    each = [part.spectra for part in parts]
    intensity = np.concatenate([spectra.resample(axis).intensity for spectra in each])
    return Spectra(intensity, axis, unit=each[0].unit, names=_names(each), coordinates=_coordinates(each))


def _common_axis(parts: list[Part]) -> NDArray[np.float64]:
    counts: Counter[bytes] = Counter()
    for part in parts:
        counts[part.spectra.axis.tobytes()] += len(part.spectra)
    commonest, count = counts.most_common(1)[0]
    axis, unit = np.frombuffer(commonest).copy(), parts[0].spectra.unit
    if len(counts) == 1:
        return axis
    if unit == INDEX:
        odd = next(part.file for part in parts if part.spectra.axis.tobytes() != commonest)
        raise ReadError(f"{odd} differs in length from the rest, and they have no axis to be resampled by.")
    latest = max(parts, key=lambda part: part.spectra.axis[0])
    earliest = min(parts, key=lambda part: part.spectra.axis[-1])
    low, high = latest.spectra.axis[0], earliest.spectra.axis[-1]
    axis = axis[(axis >= low) & (axis <= high)]
    limits = f"{latest.file} starts at {low:g} and {earliest.file} ends at {high:g} {unit}"
    if len(axis) < 2:
        raise ReadError(f"The axes have no range in common: {limits}.")
    if 2 * count <= counts.total():  # Most are interpolated anyway, so keep the whole common range.
        axis = np.interp(axis, axis[[0, -1]], [low, high])
    tell(f"The axes differ, so spectra were resampled onto {len(axis)} points of the common range: {limits}.")
    return axis


def _names(each: list[Spectra]) -> NDArray[Any] | None:
    if all(spectra.names is None for spectra in each):
        return None
    return np.concatenate([np.full(len(s), None) if s.names is None else as_text(s.names) for s in each])


def _coordinates(each: list[Spectra]) -> NDArray[np.float64] | None:
    width = max((s.coordinates.shape[1] for s in each if s.coordinates is not None), default=0)
    if not width:
        return None
    place, start = np.full((sum(map(len, each)), width), np.nan), 0
    for spectra in each:
        if spectra.coordinates is not None:
            place[start : start + len(spectra), : spectra.coordinates.shape[1]] = spectra.coordinates
        start += len(spectra)
    return place

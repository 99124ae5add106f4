"""Bringing the spectra of many files onto one axis."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import INDEX, to_raman_shift
from jaxraman.io.block import tell
from jaxraman.io.options import option
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import is_labelled


@dataclass
class Part:
    """Spectra of one file, with its path below the folder read and the laser line that it records."""

    file: str
    spectra: Spectra
    laser: float | None


def unify_units(parts: list[Part], laser: float | None, raman_shift: bool) -> None:
    """Convert nanometres where that was asked for, or is needed to join other files."""
    units = {part.spectra.unit for part in parts}
    in_nm = [part for part in parts if part.spectra.unit == "nm"]
    if laser is not None or raman_shift or {"nm", "cm-1"} <= units:
        for part in in_nm:
            line = laser or part.laser
            if line is None or not line > 0:
                raise ReadError(f"{part.file} is in nm and has no laser line; set {option('laser')} in nm.")
            part.spectra = to_raman_shift(part.spectra, line)
        if in_nm and laser is None:
            tell(f"Nanometres became Raman shift by each file's laser line, as in {in_nm[0].file}.")
        if laser is not None and not in_nm:
            tell(f"{option('laser')} was not used, since no axis is known to be in nm; see {option('unit')}.")
    elif line := next((part.laser for part in in_nm if part.laser), None):
        tell(f"The axis is in nm, as saved; raman_shift=True (--raman-shift) converts it for {line:g} nm.")
    examples = {part.spectra.unit: part.file for part in reversed(parts)}
    if len(examples) > 1:
        mixed = " and ".join(f"{file} in {unit}" for unit, file in examples.items())
        raise ReadError(f"The axes differ in unit, with {mixed}; read them apart, or set {option('unit')}.")


def merged(parts: list[Part]) -> Spectra:
    """All the parts as one `Spectra`; a lone part is returned as it is, so a mapped file stays mapped."""
    if len(parts) == 1:
        return parts[0].spectra
    axis = _common_axis(parts)
    each = [part.spectra for part in parts]
    intensity = np.concatenate([spectra.resample(axis).intensity for spectra in each])
    known = {field: _joined(each, field) for field in ("labels", "groups", "names")}
    return Spectra(intensity, axis, unit=each[0].unit, coordinates=_coordinates(each), **known)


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


def as_text(values: NDArray[Any]) -> NDArray[Any]:
    """Labels as an object array of str, None where there is none."""
    known = is_labelled(values)
    return np.array([str(value) if ok else None for value, ok in zip(values, known, strict=True)], object)


def _joined(each: list[Spectra], field: str) -> NDArray[Any] | None:
    arrays = [getattr(spectra, field) for spectra in each]
    if all(array is None for array in arrays):
        return None
    if all(array is not None and array.dtype.kind in "fiu" for array in arrays):
        return np.concatenate(arrays)
    return np.concatenate(
        [np.full(len(s), None) if a is None else as_text(a) for s, a in zip(each, arrays, strict=True)]
    )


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

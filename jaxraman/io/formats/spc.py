"""Galactic (Thermo GRAMS) SPC, in the new layout of either byte order and in the old one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import MAX_POINTS, Block, check_size, unpacked
from jaxraman.io.formats.binary import scalar, unreadable
from jaxraman.io.options import Options

_SHORT_VALUES, _MULTI, _UNEVEN_Z, _TEXT_LABELS, _OWN_AXES, _STORED_AXIS = 0x01, 0x04, 0x18, 0x20, 0x40, 0x80
_NEW, _NEW_BIG_ENDIAN, _OLD = 0x4B, 0x4C, 0x4D
_FLOAT = -128
# By code. "-" leaves the unit unstated; diodes, channels and points are an index.
_UNITS = (
    "- cm-1 µm nm s min Hz kHz MHz m/z ppm days years cm-1 eV - index index degrees °F °C K index ms µs ns "
    "GHz cm m mm h"
)
_DOUBLE_INTERFEROGRAM = 255
_SUBHEADER = 32


@dataclass
class _File:
    data: bytes
    flags: int
    order: str
    old: bool

    def field(self, kind: str, offset: int) -> Any:
        return scalar(self.data, self.order + kind, offset)

    def floats(self, count: int, offset: int) -> NDArray[Any]:
        return unpacked(self.data, self.order + "f4", count, offset)


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    flags, version = unpacked(data, "u1", 2, 0).tolist()
    if version not in (_NEW, _NEW_BIG_ENDIAN, _OLD):
        raise unreadable("it is not a Galactic SPC file")
    file = _File(data, flags, ">" if version == _NEW_BIG_ENDIAN else "<", version == _OLD)
    if file.old:
        (points, first, last), offset = file.floats(3, 4).tolist(), 224
    else:
        points, first, last, offset = file.field("u4", 4), file.field("f8", 8), file.field("f8", 16), 512
    count = file.field("u4", 24) if flags & _MULTI and not file.old else 1
    check_size(count, len(data) // _SUBHEADER, "spectra")
    if flags & _OWN_AXES and not file.old:
        return _separate_blocks(file, count, directory=points)
    check_size(points, min(MAX_POINTS, len(data)), "points")
    points = int(points)
    axis = np.linspace(first, last, points)
    if flags & _STORED_AXIS:
        axis, offset = file.floats(points, offset), offset + 4 * points
    if flags & _MULTI and file.old:  # The old layout does not store the count.
        count = -((offset - len(data)) // (_SUBHEADER + (2 if flags & _SHORT_VALUES else 4) * points))
    if count < 1:
        raise ReadError("it holds no spectra.")
    starts, rows = [], []
    for _ in range(count):
        starts.append(offset)
        values, offset = _values(file, offset, offset + _SUBHEADER, points)
        rows.append(values)
    return [Block(np.array(rows), axis, _unit(file), coordinates=_positions(file, starts))]


def _separate_blocks(file: _File, count: int, directory: int) -> list[Block]:
    """Spectra with an axis each. Where a directory says where they start, they need not be in order."""
    unit = _unit(file)
    if unit == "m/z":
        raise ReadError("it holds lists of mass peaks, not spectra on an axis.")
    # Some writers leave the number of points in place of the directory's offset.
    has_directory = directory >= 512 + _SUBHEADER * count + 6 * file.field("u4", 528)
    listed = unpacked(file.data, file.order + "u4", 3 * count, directory)[::3] if has_directory else None
    starts, blocks, offset, total = [], [], 512, 0
    for index in range(count):
        starts.append(offset := offset if listed is None else int(listed[index]))
        points = file.field("u4", offset + 16)
        check_size(total := total + points, len(file.data), "points")
        axis = file.floats(points, offset + _SUBHEADER)
        values, offset = _values(file, offset, offset + _SUBHEADER + 4 * points, points)
        blocks.append(Block(values[None], axis, unit))
    if not blocks:
        raise ReadError("it holds no spectra.")
    if (place := _positions(file, starts)) is not None:
        for block, position in zip(blocks, place, strict=True):
            block.coordinates = position[None]
    return blocks


def _unit(file: _File) -> str | None:
    code, units = file.field("u1", 16 if file.old else 28), _UNITS.split()
    label = file.data[194 if file.old else 218 :][:30].split(b"\0")[0] if file.flags & _TEXT_LABELS else b""
    coded = "index" if code == _DOUBLE_INTERFEROGRAM else units[code] if code < len(units) else "-"
    return (unit_in(label.decode("latin-1")) if label else None) or (None if coded == "-" else coded)


def _values(file: _File, subheader: int, offset: int, count: int) -> tuple[NDArray[Any], int]:
    """One spectrum, and where it ends."""
    exponent = file.field("i2", 2) if file.old else file.field("i1", 3)
    exponent = _FLOAT if exponent == -_FLOAT else exponent
    width = 2 if file.flags & _SHORT_VALUES else 4
    if file.flags & _MULTI:  # Only then does each spectrum have its own exponent.
        own = file.field("i1", subheader + 1)
        # Some writers mark floats in the main header alone, so there the numbers themselves decide.
        is_disputed = exponent == _FLOAT != own and (width == 4 or not own)
        exponent = _FLOAT if is_disputed and _are_floats(file.floats(count, offset)) else own
    if exponent == _FLOAT:
        return file.floats(count, offset).astype(np.float32), offset + 4 * count
    if file.old and width == 4:  # The high word of each value comes first.
        words = unpacked(file.data, "<u2", 2 * count, offset)
        integers = words.reshape(-1, 2)[:, ::-1].copy().view("<i4").ravel()
    else:
        integers = unpacked(file.data, f"{file.order}i{width}", count, offset)
    return np.ldexp(integers.astype(float), exponent - 8 * width), offset + width * count


def _are_floats(values: NDArray[Any]) -> bool:
    """Integers that are read as floats are absurdly large or small, or span dozens of powers of ten."""
    powers = np.sort(np.log10(np.abs(values[values != 0])))
    if not len(powers):
        return True
    low, high = powers[len(powers) // 10], powers[-1 - len(powers) // 10]
    return bool(-15 < low <= high < min(15, low + 9))


def _positions(file: _File, starts: list[int]) -> NDArray[Any] | None:
    """Z, such as a time; and W, where planes of spectra make a map."""
    count = len(starts)
    if count < 2:
        return None

    def stored(offset: int) -> NDArray[Any]:
        return np.array([file.field("f4", start + offset) for start in starts])

    planes = 0 if file.old else file.field("u4", 316)
    per_plane = count // planes if planes > 1 and not count % planes else count
    plane, within = np.divmod(np.arange(count), per_plane)
    first, following = file.floats(2, starts[0] + 4).tolist()
    step = (0 if file.old else file.field("f4", 312)) or (following and following - first)
    z = first + within * step if step and not file.flags & _UNEVEN_Z else stored(4)
    if per_plane == count:
        return z[:, None] if np.ptp(z) else None
    w_step = file.field("f4", 320)
    w = file.field("f4", starts[0] + 24) + plane * w_step if w_step else stored(24)[plane * per_plane]
    return np.column_stack([z if np.ptp(z) else within, w if np.ptp(w) else plane])

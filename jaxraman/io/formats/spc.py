"""Galactic (Thermo GRAMS) SPC, in the new layout of either byte order and in the old one."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.block import MAX_POINTS, Block, check_size, unpacked
from jaxraman.io.options import Options

_SHORT_VALUES, _MULTI, _UNEVEN_Z, _OWN_AXES, _STORED_AXIS = 0x01, 0x04, 0x18, 0x40, 0x80
_NEW, _NEW_BIG_ENDIAN, _OLD = 0x4B, 0x4C, 0x4D
_FLOAT_EXPONENT = -128
_UNITS = {1: "cm-1", 2: "µm", 3: "nm", 4: "s", 5: "min", 6: "Hz", 13: "cm-1", 14: "eV", 16: "index"}
_SUBHEADER = 32


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    flags, version = unpacked(data, "u1", 2, 0).tolist()
    if version not in (_NEW, _NEW_BIG_ENDIAN, _OLD):
        raise ReadError("it is not a Galactic SPC file; export it as text from its own software.")
    order, old = ">" if version == _NEW_BIG_ENDIAN else "<", version == _OLD

    def field(kind: str, offset: int) -> Any:
        return unpacked(data, order + kind, 1, offset).item()

    if old:
        exponent, points, first, last = field("i2", 2), field("f4", 4), field("f4", 8), field("f4", 12)
        unit, offset = _UNITS.get(field("u1", 16)), 224
    else:
        exponent, points, first, last = field("i1", 3), field("u4", 4), field("f8", 8), field("f8", 16)
        unit, offset = _UNITS.get(field("u1", 28)), 512
    axis = None
    if not flags & _OWN_AXES:
        check_size(points, min(MAX_POINTS, len(data)), "points")
        points = int(points)
        axis = np.linspace(first, last, points)
        if flags & _STORED_AXIS:
            axis, offset = unpacked(data, order + "f4", points, offset), offset + 4 * points
    width = 2 if flags & _SHORT_VALUES else 4
    count = 1
    if flags & _MULTI:  # The old layout does not store the count.
        count = -((offset - len(data)) // (_SUBHEADER + width * int(points))) if old else field("u4", 24)
        check_size(count, len(data) // _SUBHEADER, "spectra")

    blocks, start, step = [], field("f4", offset + 4), 0.0
    if flags & _MULTI:
        step = (0 if old else field("f4", 312)) or field("f4", offset + 8) - start
    for index in range(count):
        # Only a file of several spectra gives each its own exponent.
        own = field("i1", offset + 1) if flags & _MULTI and exponent != _FLOAT_EXPONENT else exponent
        z = field("f4", offset + 4) if flags & _UNEVEN_Z else start + index * step
        if flags & _OWN_AXES:
            points = field("u4", offset + 16)
            axis = unpacked(data, order + "f4", points, offset + _SUBHEADER)
            offset += 4 * points
        values = _values(data, offset + _SUBHEADER, points, own, width, order, old)
        offset += _SUBHEADER + values.size * (4 if own == _FLOAT_EXPONENT else width)
        blocks.append(Block(values[None], axis, unit, coordinates=[[z]] if count > 1 else None))
    if flags & _OWN_AXES or count < 2:
        return blocks
    place = np.concatenate([block.coordinates for block in blocks])
    intensity = np.concatenate([block.intensity for block in blocks])
    return [Block(intensity, axis, unit, coordinates=place if np.ptp(place) else None)]


def _values(
    data: bytes, offset: int, count: int, exponent: int, width: int, order: str, old: bool
) -> NDArray[Any]:
    if exponent == _FLOAT_EXPONENT:
        return unpacked(data, order + "f4", count, offset).astype(np.float32)
    if old and width == 4:  # The high word of each value comes first.
        integers = unpacked(data, "<u2", 2 * count, offset).reshape(-1, 2)[:, ::-1].copy().view("<i4").ravel()
    else:
        integers = unpacked(data, f"{order}i{width}", count, offset)
    return np.ldexp(integers.astype(float), exponent - 8 * width)

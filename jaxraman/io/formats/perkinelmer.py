"""PerkinElmer spectra (.sp) and Spotlight images (.fsm)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import Block, grid_positions, unpacked
from jaxraman.io.formats import text
from jaxraman.io.formats.binary import scalar, unreadable
from jaxraman.io.options import Options

_DATA_SET, _RANGE, _POINTS, _AXIS_LABEL, _VALUES = 120, -29838, -29835, -29833, -29828
_IMAGE_HEADER, _IMAGE_SPECTRUM = 5100, 5105


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if re.match(rb"PE [^\n]*ASCII", data[:200]):  # Older software saves text under the same suffix.
        blocks, stated = text.read(path, options), re.search(rb"#GR\s+(\S+)", data)
        return [replace(block, unit=_unit(stated[1]) if stated else block.unit) for block in blocks]
    if not data.startswith(b"PEPE"):
        raise unreadable("it is not in PerkinElmer's block format")
    records = list(_records(data))
    members = dict(reversed(records))
    if _IMAGE_HEADER in members:
        return [_image(members[_IMAGE_HEADER], [body for key, body in records if key == _IMAGE_SPECTRUM])]
    if not {_RANGE, _POINTS, _VALUES} <= members.keys():
        raise unreadable("it is cut short, or has no evenly spaced spectrum")
    # Each member starts with two bytes that give its type.
    first, last = unpacked(members[_RANGE], "<f8", 2, 2).tolist()
    points, size = scalar(members[_POINTS], "<u4", 2), scalar(members[_VALUES], "<u4", 2)
    if size != 8 * points:
        raise ReadError(f"it has {size // 8} points, but its header says {points}.")
    intensity = unpacked(members[_VALUES], "<f8", points, 6).copy()
    unit = _unit(members.get(_AXIS_LABEL, b"")[4:])
    return [Block(intensity[None], np.linspace(first, last, points), unit)]


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 44
    while offset + 6 <= len(data):
        key, size = scalar(data, "<i2", offset), scalar(data, "<u4", offset + 2)
        offset += 6
        if key != _DATA_SET:  # which only wraps the records that follow
            yield key, data[offset : offset + size]
            offset += size


def _unit(label: bytes) -> str | None:
    name = label.decode("latin-1").strip("\0 ")
    return unit_in(name) or name or None


def _image(header: bytes, spectra: list[bytes]) -> Block:
    offset = 2 + scalar(header, "<u2", 0)  # past its name
    x_step, y_step, _, first, last, _, _, x, y, _ = unpacked(header, "<f8", 10, offset).tolist()
    width, height, points = unpacked(header, "<u4", 3, offset + 80).tolist()
    if not spectra or len(spectra) != width * height or any(len(each) != 4 * points for each in spectra):
        raise ReadError(
            f"it does not hold the {width} by {height} spectra of {points} points that its header describes, "
            "so it is cut short or damaged."
        )
    offset += 92
    for _ in "xy":  # Their labels come before that of the spectral axis.
        offset += 2 + scalar(header, "<u2", offset)
    label = header[offset + 2 :][: scalar(header, "<u2", offset)]
    intensity = np.frombuffer(bytearray().join(spectra), "<f4").reshape(-1, points)
    place = grid_positions(x + x_step * np.arange(width), y + y_step * np.arange(height))
    return Block(
        intensity, np.linspace(first, last, points), unit_in(label.decode("latin-1")), coordinates=place
    )

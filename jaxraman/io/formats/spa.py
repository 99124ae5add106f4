"""Thermo OMNIC single spectra."""

from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError
from jaxraman.io.block import Block, unpacked
from jaxraman.io.options import Options

_ENTRY = np.dtype({"names": ["key", "offset", "size"], "formats": ["<u2", "<u4", "<u4"], "itemsize": 16})
_HEADER, _INTENSITIES = 2, 3
_UNITS = {1: "cm-1", 2: "index", 3: "nm", 4: "µm", 32: "cm-1"}


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if not data.startswith(b"Spectral Data File"):
        raise ReadError("it is not an OMNIC file; export it as text from its own software.")
    entries = unpacked(data, _ENTRY, unpacked(data, "<u2", 1, 294).item(), 304).tolist()
    places = {key: (offset, size) for key, offset, size in reversed(entries)}
    if not {_HEADER, _INTENSITIES} <= places.keys():
        raise ReadError("it has no block of intensities.")
    (header, _), (offset, size) = places[_HEADER], places[_INTENSITIES]
    points, unit = unpacked(data, "<u4", 2, header + 4).tolist()
    if size != 4 * points:
        raise ReadError(f"it has {size // 4} points, but its header says {points}.")
    intensity = unpacked(data, "<f4", points, offset).copy()
    first, last = unpacked(data, "<f4", 2, header + 16).tolist()
    return [Block(intensity[None], np.linspace(first, last, points), _UNITS.get(unit & 0xFF))]

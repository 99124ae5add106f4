"""Thermo OMNIC spectra (.spa) and groups of them (.spg), in the plain or the extended container."""

from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError, listed
from jaxraman.io.block import Block, check_size, tell, unpacked
from jaxraman.io.formats.binary import picked, scalar, unreadable
from jaxraman.io.options import Options, option

_FIELDS = {"names": ["key", "offset", "size"], "offsets": [0, 2, 6]}
_ENTRIES = {
    b"Spectral Data File": {**_FIELDS, "formats": ["u1", "<u4", "<u4"], "itemsize": 16},
    b"Spectral Exte File": {
        **_FIELDS,
        "formats": ["u1", "<u8", "<u4"],
        "offsets": [0, 2, 10],
        "itemsize": 22,
    },
}
_HEADER, _INTENSITIES, _TITLE = 2, 3, 107
_UNITS = {1: "cm-1", 2: "index", 3: "nm", 4: "µm", 32: "cm-1"}
_SINGLE_BEAM, _INTERFEROGRAM = 15, 22


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if data[:18] not in _ENTRIES:
        raise unreadable("it is not an OMNIC file")
    entries = unpacked(data, _ENTRIES[data[:18]], scalar(data, "<u2", 294), 304).tolist()
    headers, places, titles = (
        [(offset, size) for key, offset, size in entries if key == wanted]
        for wanted in (_HEADER, _INTENSITIES, _TITLE)
    )
    if not (headers and places):
        raise unreadable("it has no block of intensities")
    if path.suffix.lower() != ".spg":
        return [_block(data, headers[0][0], *places[0])]
    if len(headers) != len(places):
        raise ReadError(f"it has {len(headers)} headers for {len(places)} spectra, so it is damaged.")
    check_size(sum(size for _, size in places), len(data), "bytes of intensities")
    names = [data[offset : offset + 256].split(b"\0")[0].decode("cp1252", "replace") for offset, _ in titles]
    names = names if len(names) == len(places) else [""] * len(places)
    names = [name.strip() or str(index) for index, name in enumerate(names, 1)]
    kinds = {index: scalar(data, "u1", headers[index][0] + 12) for index in picked(names, options)}
    results = [index for index, kind in kinds.items() if kind not in (_SINGLE_BEAM, _INTERFEROGRAM)]
    chosen = results or list(kinds)
    if len({kinds[index] for index in chosen}) > 1:
        raise ReadError(
            f"its spectra ({listed(names)}) are of different kinds, such as absorbance and transmittance; "
            f"choose with {option('dataset')}."
        )
    if left := [names[index] for index in kinds if index not in chosen]:
        tell(f"Backgrounds and interferograms of {path.name} were left out: {listed(left)}.")
    blocks = [_block(data, headers[index][0], *places[index]) for index in chosen]
    for block, index in zip(blocks, chosen, strict=True):
        block.names = [names[index]]
    return blocks


def _block(data: bytes, header: int, offset: int, size: int) -> Block:
    points, unit = unpacked(data, "<u4", 2, header + 4).tolist()
    if size != 4 * points:
        raise ReadError(f"it has {size // 4} points, but its header says {points}.")
    intensity = unpacked(data, "<f4", points, offset).copy()
    first, last = unpacked(data, "<f4", 2, header + 16).tolist()
    return Block(intensity[None], np.linspace(first, last, points), _UNITS.get(unit & 0xFF))

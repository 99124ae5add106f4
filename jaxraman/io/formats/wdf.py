"""Renishaw WiRE files, by the vendor's library."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError
from jaxraman.io.block import Block, check_size, unpacked
from jaxraman.io.formats.binary import scalar
from jaxraman.io.options import Options

_UNITS = {"RamanShift": "cm-1", "Wavenumber": "cm-1", "Nanometre": "nm", "ElectronVolt": "eV", "Micron": "µm"}
_BLOCK_HEADER, _ORIGIN_COUNT = 16, 92


def read(path: Path, options: Options) -> list[Block]:
    wdf = require("wdf", "formats", "Reading Renishaw .wdf files")
    data = path.read_bytes()
    _check_blocks(data)
    with wdf.Wdf(str(path)) as file:
        # After an interrupted run the file has room for more spectra than it holds.
        count, points = file.hdr.ncollected, file.hdr.npoints
        section, start = file.find_section(wdf.WdfBlockId.DATA)
        check_size(count * points, (section.size - _BLOCK_HEADER) // 4, "values")
        check_size(file.hdr.xlistcount, points, "axis values")
        intensity = unpacked(data, "<f4", count * points, start + _BLOCK_HEADER).reshape(count, points)
        axis, wavenumber = file.xlist(), file.hdr.laser_wavenumber
        laser = 1e7 / wavenumber if wavenumber > 0 else None
        unit = _UNITS.get(axis.units.name, "index" if axis.units.name == "Pixels" else None)
        return [Block(intensity.copy(), np.array(axis), unit, laser, coordinates=_positions(file, count))]


def _check_blocks(data: bytes) -> None:
    """The library walks the chain of blocks unchecked, and never returns from one of size zero.

    What follows the blocks that are read does not matter: WiRE may leave its last block of settings short.
    """
    if not data.startswith(b"WDF1"):
        raise ReadError("it is not a Renishaw WiRE file.")
    offset, missing = 0, {b"DATA", b"XLST", *([b"ORGN"] if scalar(data, "<u4", _ORIGIN_COUNT) else [])}
    while missing:
        size = scalar(data, "<u8", offset + 8)
        if not _BLOCK_HEADER <= size <= len(data) - offset:
            raise ReadError(
                f"its block at byte {offset} does not fit the file, so it is cut short or damaged."
            )
        missing.discard(data[offset : offset + 4])
        offset += size


def _positions(file: Any, count: int) -> Any:
    """The stored position of each spectrum, since a map's grid header can disagree with them."""
    if not file.hdr.origincount:
        return None
    origins = {kind.name: origin for kind, origin in file.origins.items()}
    place = [origins[name][:count] for name in ("Spatial_X", "Spatial_Y", "Spatial_Z") if name in origins]
    if not place and count > 1 and "Time" in origins:
        times = origins["Time"][:count]
        place = [[(time - times[0]).total_seconds() for time in times]]
    return np.column_stack(place) if place else None

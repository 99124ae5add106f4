"""Jasco Spectra Manager files, as OLE compound documents or with one flat header."""

import io
from pathlib import Path

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError
from jaxraman.io.block import Block, check_size, tell, unpacked
from jaxraman.io.formats.binary import picked, scalar, unreadable
from jaxraman.io.options import Options, option

_UNITS = {0x10000100: "cm-1", 0x10000101: "cm-1", 0x10000103: "nm"}
_COMPOUND, _FLAT = b"\xd0\xcf\x11\xe0", b"L~S "
_FLAT_HEADER = 0x740


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if data.startswith(_COMPOUND):
        streams = _streams(data)
        header, start, values = streams["DataInfo"], 20, streams["Y-Data"]
        channels = scalar(header, "<u4", 12)
    elif data.startswith(_FLAT):
        streams, header, start, values = {}, data, 0x84, data[_FLAT_HEADER:]
        channels = scalar(header, "<u2", 0x82) or 1
    else:
        raise unreadable("it is not a Jasco spectrum of a known layout")
    points, code = scalar(header, "<u4", start), scalar(header, "<u4", start + 28)
    first, last, step = unpacked(header, "<f8", 3, start + 4).tolist()
    if code not in _UNITS:
        raise unreadable("its axis is not wavenumber, Raman shift or wavelength")
    if not 0 < channels <= 16 or len(values) != 4 * channels * points:
        raise unreadable("its values do not match its header, so it is a series, a map, or cut short")
    if "X-Data" in streams:  # A Raman camera's axis is uneven.
        axis = unpacked(streams["X-Data"], "<f4", points, 0)
    else:  # A scan that was stopped early keeps the last x that was planned.
        axis = first + step * np.arange(points) if step else np.linspace(first, last, points)
    channel = picked([str(number + 1) for number in range(channels)], options)[0]
    if channels > 1 and options.dataset is None:
        tell(f"The first of a Jasco file's {channels} channels was read; {option('dataset')} picks one.")
    return [Block(unpacked(values, "<f4", points, 4 * points * channel)[None].copy(), axis, _UNITS[code])]


def _streams(data: bytes) -> dict[str, bytes]:
    olefile = require("olefile", "formats", "Reading Jasco files")
    # The library follows a chain of sectors for as long as the file says, even round a loop.
    shift, small_shift = unpacked(data, "<u2", 2, 30).tolist()
    if shift not in (9, 12) or small_shift != 6:
        raise ReadError("its sectors have an impossible size, so it is damaged.")
    for offset in (44, 64, 72):
        check_size(scalar(data, "<u4", offset), len(data) >> shift, "sectors")
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        names = [name for name in ("DataInfo", "Y-Data", "X-Data") if file.exists(name)]
        if names[:2] != ["DataInfo", "Y-Data"]:
            raise unreadable("it holds no single Jasco spectrum")
        check_size(max(file.root.size, *map(file.get_size, names)), len(data), "bytes in a stream")
        return {name: file.openstream(name).read() for name in names}

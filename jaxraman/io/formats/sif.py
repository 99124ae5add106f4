"""Andor Solis files."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError
from jaxraman.io.block import Block
from jaxraman.io.formats.binary import camera_block, picked, pixel_centres, unreadable
from jaxraman.io.options import Options

_MAGIC = b"Andor Technology Multi-Channel File"
# Left, top, right, bottom, vertical binning and horizontal binning.
_TRACK = re.compile(rb"6553\d (\d{1,9}) \d+ (\d{1,9}) \d+ \d+ (\d{1,9})\b[ \d]*\n")


class _Bounded(io.BufferedReader):
    """A file that cannot be read past its end, where the library would wait for a space for ever."""

    length: int

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= self.length - self.tell():
            raise EOFError
        return super().read(size)


def read(path: Path, options: Options) -> list[Block]:
    parser = require("sif_parser", "formats", "Reading Andor .sif files")
    with _Bounded(io.FileIO(path)) as stream:
        stream.length = path.stat().st_size
        if not stream.peek(len(_MAGIC)).startswith(_MAGIC):
            raise unreadable("it is not an Andor file")
        try:
            frames, info = parser.np_open(stream, lazy="memmap")
        except (EOFError, ValueError, LookupError, ArithmeticError, SyntaxError, NameError) as error:
            raise unreadable("it is cut short, damaged, or of a version that is not known") from error
        stream.seek(0)
        tracks = _TRACK.findall(stream.read(info["offset"]).rpartition(info["ImageAxis"])[2])
    if not frames.size:
        raise ReadError("it holds no spectra.")
    first, last, binning = map(int, tracks[-1]) if tracks else (0, 0, 0)
    pixels = pixel_centres(first, last, binning, frames.shape[2])
    # The laser's field holds a default unless Solis was showing Raman shift. The calibration is nm even then.
    is_raman = b"raman" in info["FrameAxis"].lower() and 100 <= info["RamanExWavelength"] <= 5000
    laser = info["RamanExWavelength"] if is_raman else None

    def block(part: Any, polynomial: list[float] | None) -> Block:
        if not polynomial or not any(polynomial[1:]) or np.trim_zeros(polynomial, "b") == [0, 1]:
            return camera_block(part, pixels, "index", None)
        return camera_block(part, np.polyval(polynomial[::-1], pixels), "nm", laser)

    if "Calibration_data_for_frame_1" not in info:
        return [block(frames, info.get("PixelCalibration") or info.get("Calibration_data"))]
    chosen = picked([f"frame {number + 1}" for number in range(len(frames))], options)
    return [block(frames[i : i + 1], info[f"Calibration_data_for_frame_{i + 1}"]) for i in chosen]

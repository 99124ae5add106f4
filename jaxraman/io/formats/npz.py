"""NumPy archives."""

import math
import zipfile
from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError
from jaxraman.io.arrays import array_blocks
from jaxraman.io.block import Block, check_archive, check_size
from jaxraman.io.options import Options


def read(path: Path, options: Options) -> list[Block]:
    check_archive(path)
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in (member for member in archive.infolist() if member.filename.endswith(".npy")):
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                is_first_version = np.lib.format.read_magic(stream) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if is_first_version else None
                shape, _, dtype = (header or np.lib.format.read_array_header_2_0)(stream)
                if dtype.hasobject:
                    raise ReadError(f"{name} is pickled, which is unsafe to load; save it with .astype(str).")
                check_size(math.prod(shape) * dtype.itemsize, member.file_size, f"bytes in {name}")
                stream.seek(0)
                arrays[name] = np.lib.format.read_array(stream)
    return array_blocks(arrays, options)

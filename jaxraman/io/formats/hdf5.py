"""HDF5 files, at any depth of groups."""

from pathlib import Path
from typing import Any

from jaxraman._runtime.extras import require
from jaxraman.io.arrays import array_blocks
from jaxraman.io.block import Block
from jaxraman.io.options import Options


def read(path: Path, options: Options) -> list[Block]:
    h5py = require("h5py", "formats", "Reading HDF5")
    arrays = {}

    def collect(name: str, item: Any) -> None:
        # Data kept in other files is left alone, and so are the targets of MATLAB's cell references.
        if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual or name.startswith("#")):
            is_readable = item.shape is not None and h5py.check_ref_dtype(item.dtype) is None
            arrays.update({name: item} if is_readable else {})

    with h5py.File(path, "r") as file:
        file.visititems(collect)
        return array_blocks(arrays, options)

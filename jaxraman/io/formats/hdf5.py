"""HDF5 files, at any depth of groups."""

from pathlib import Path
from typing import Any

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError
from jaxraman.io.arrays import array_blocks
from jaxraman.io.block import Block
from jaxraman.io.options import Options


def read(path: Path, options: Options) -> list[Block]:
    h5py = require("h5py", "formats", "Reading HDF5")
    arrays = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and is_own_data(item) and h5py.check_ref_dtype(item.dtype) is None:
            arrays[name] = item

    with h5py.File(path, "r") as file:
        file.visititems(collect)
        try:
            return array_blocks(arrays, options)
        except OSError as error:
            codes = {code for array in arrays.values() for code in _filters(array)}
            if lacking := [code for code in codes if not h5py.h5z.filter_avail(code)]:
                raise ReadError(
                    f"it is compressed by HDF5 filter {lacking[0]}, which h5py lacks; "
                    "import hdf5plugin first, or save it with gzip."
                ) from error
            raise


def is_own_data(dataset: Any) -> bool:
    """Whether a data set has values inside the file. Those kept in other files are left alone."""
    return dataset.shape is not None and not (dataset.external or dataset.is_virtual)


def _filters(dataset: Any) -> list[int]:
    settings = dataset.id.get_create_plist()
    return [settings.get_filter(index)[0] for index in range(settings.get_nfilters())]

"""The variables of a MATLAB 7.3 file, which is HDF5, in the form that SciPy gives those of older files."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError
from jaxraman.io.arrays import loaded
from jaxraman.io.formats.hdf5 import is_own_data

_DEEPEST = 32


class Opaque:
    """A string, table, categorical or other object whose contents MATLAB does not document."""


def variables(path: Path) -> dict[str, Any]:
    h5py = require("h5py", "formats", "Reading MATLAB 7.3 files")
    seen: dict[Any, Any] = {}

    def value(item: Any, depth: int) -> Any:
        if depth > _DEEPEST:
            raise ReadError(f"its cells and structs nest more than {_DEEPEST} deep, which is the limit.")
        if "MATLAB_object_decode" in item.attrs and item.attrs["MATLAB_object_decode"] != 2:
            return Opaque()
        if isinstance(item, h5py.Group):
            return _struct(item, fields(item, depth + 1))
        if "MATLAB_empty" in item.attrs or not is_own_data(item):
            return np.empty(0)
        array = loaded(item).T
        if h5py.check_ref_dtype(item.dtype):
            cells = np.empty(array.shape, object)
            for index, reference in np.ndenumerate(array):
                cells[index] = once(item.file[reference], depth + 1)
            return cells.item() if cells.size == 1 else cells.squeeze()
        if item.attrs.get("MATLAB_class") in (b"char", "char"):
            rows = array.astype("<u2").reshape(len(array), -1)
            lines = [row.tobytes().decode("utf-16-le", "replace") for row in rows]
            return lines[0] if len(lines) == 1 else np.array(lines)
        return array.squeeze()

    def once(item: Any, depth: int) -> Any:
        if item.id not in seen:
            seen[item.id] = value(item, depth)
        elif isinstance(item, h5py.Group) or h5py.check_ref_dtype(item.dtype):
            raise ReadError("one of its cells or structs stands in two places, so it is damaged.")
        return seen[item.id]

    def fields(group: Any, depth: int) -> dict[str, Any]:
        own = [name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)]
        return {name: once(group[name], depth) for name in own if not name.startswith("#")}

    with h5py.File(path, "r") as file:
        return fields(file, 0)


def _struct(group: Any, fields: dict[str, Any]) -> Any:
    """A dict; or a list of them for an array of structs, whose fields are cells that have no class."""
    if "MATLAB_sparse" in group.attrs:
        return Opaque()
    cells = [each for each in fields.values() if isinstance(each, np.ndarray) and each.dtype == object]
    if not cells or len(cells) < len(fields) or any("MATLAB_class" in group[name].attrs for name in fields):
        return fields
    return [
        dict(zip(fields, row, strict=True)) for row in zip(*(each.ravel() for each in cells), strict=True)
    ]

"""MATLAB files of every version, with Eigenvector's data set objects, which WITec exports too."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.arrays import array_blocks, describe, stored_labels, texts
from jaxraman.io.axes import unit_in
from jaxraman.io.block import Block, grid_positions, tell
from jaxraman.io.formats import matlab73
from jaxraman.io.matrices import matrix_block
from jaxraman.io.options import Options, option
from jaxraman.spectra.container import as_targets

_BY_WITEC = re.compile(r"Created by (WITec|Project|Control|Suite)")
_PLAIN_ARRAYS = "save them with cellstr, double or table2array"


def read(path: Path, options: Options) -> list[Block]:
    if scipy.io.matlab.matfile_version(str(path))[0] == 2:
        variables = matlab73.variables(path)
    else:
        variables = scipy.io.loadmat(path, simplify_cells=True)
    found = dict(_flattened({k: v for k, v in variables.items() if not k.startswith("__")}, ""))
    arrays = {name: value for name, value in found.items() if isinstance(value, np.ndarray)}
    sets = {name: value for name, value in found.items() if isinstance(value, dict)}
    opaque = listed(name for name, value in found.items() if isinstance(value, matlab73.Opaque))
    objects = f"strings, tables or other objects that only MATLAB reads ({opaque}); {_PLAIN_ARRAYS}."
    try:
        is_plain = not sets or options.dataset in arrays
        blocks = array_blocks(arrays, options) if is_plain else _set_blocks(sets, arrays, options)
    except ReadError as error:
        if opaque and not any(array.dtype.kind in "fiu" and array.size > 1 for array in arrays.values()):
            raise ReadError(f"it holds {objects}") from error
        raise
    if opaque:
        tell(f"{path.name} also holds {objects}")
    return blocks


def _flattened(struct: dict[str, Any], folder: str) -> Iterator[tuple[str, Any]]:
    """Each array, data set object and unreadable object, by its path through the structs."""
    for name, value in struct.items():
        if isinstance(value, scipy.io.matlab.MatlabObject) and value.size == 1:
            value = value.item()
        if isinstance(value, scipy.io.matlab.mat_struct):
            value = {field: getattr(value, field) for field in value._fieldnames}
        if isinstance(value, scipy.io.matlab.MatlabOpaque | matlab73.Opaque) or hasattr(value, "toarray"):
            yield folder + name, matlab73.Opaque()
        elif isinstance(value, dict) and {"data", "axisscale"} <= value.keys():
            yield folder + name, value
        elif isinstance(value, dict):
            yield from _flattened(value, f"{folder}{name}/")
        elif _are_structs(value):
            yield from _flattened({str(index): item for index, item in enumerate(value)}, f"{folder}{name}/")
        else:
            yield folder + name, _array(value)


def _are_structs(value: Any) -> bool:
    is_list = isinstance(value, list) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim
    )
    return bool(is_list and len(value) and all(isinstance(item, dict) for item in value))


def _array(value: Any) -> NDArray[Any]:
    """Text as strings, and cells that are numbers or vectors of one length as a vector or matrix."""
    array = np.fromiter(value, object) if isinstance(value, list) else np.atleast_1d(value)
    if array.dtype.kind not in "UO":
        return array
    cells = [np.asarray(item) for item in array.ravel()]
    if len({cell.shape for cell in cells}) == 1 and all(cell.dtype.kind in "fiu" for cell in cells):
        return np.array(cells)
    # Rows of a character matrix are padded, and an empty cell is [].
    return np.array([str(cell.item()).strip() if cell.size == 1 else "" for cell in cells], str)


def _set_blocks(sets: dict[str, Any], arrays: dict[str, Any], options: Options) -> list[Block]:
    spectral = [name for name, fields in sets.items() if _scale(fields) is not None] or list(sets)
    if options.dataset is not None:
        if options.dataset not in sets:
            raise ReadError(
                f"it has nothing for {option('dataset', options.dataset)}; it has {listed(sets)}."
            )
        spectral = [options.dataset]
    # WITec exports an object for each graph; others keep one for each instrument or treatment.
    elif len(spectral) > 1 and not all(_BY_WITEC.search(str(sets[name].get("history"))) for name in spectral):
        raise ReadError(
            f"its spectra could be any of {listed(spectral, 20)}; choose with {option('dataset')}."
        )
    blocks = [_set_block(sets[name], options) for name in spectral]
    if len(blocks) == 1:
        others = [fields for name, fields in sets.items() if name not in spectral and _scale(fields) is None]
        blocks[0].targets = _properties(others, len(blocks[0].intensity))
        describe(blocks[0], arrays, options)
    return blocks


def _cell(fields: dict[str, Any], field: str, mode: int, part: int = 0) -> NDArray[Any]:
    """The first set of values (part 0) or their name (part 1) that a field holds for one dimension."""
    cells = fields.get(field)
    if not isinstance(cells, np.ndarray) or cells.dtype != object or not cells.size:
        return np.empty(0)
    cells = cells.reshape(len(cells), -1, order="F")
    return _array(cells[mode, part]) if mode < len(cells) and part < cells.shape[1] else np.empty(0)


def _scale(fields: dict[str, Any]) -> NDArray[Any] | None:
    data = np.atleast_2d(fields["data"])
    scale = _cell(fields, "axisscale", data.ndim - 1)
    return scale if scale.dtype.kind in "fiu" and scale.shape == data.shape[-1:] != (1,) else None


def _set_block(fields: dict[str, Any], options: Options) -> Block:
    data = np.atleast_2d(fields["data"])
    block = matrix_block(data, _scale(fields), options)
    about = [*_cell(fields, "axisscale", data.ndim - 1, 1), *_cell(fields, "title", data.ndim - 1)]
    block.unit = unit_in(" ".join(map(str, about)))
    count = len(block.intensity)
    if len(names := _cell(fields, "label", 0)) == count and names.dtype.kind == "U":
        block.names = texts(names)
    if len(classes := _cell(fields, "class", 0)) == count:
        block.labels = _classes(classes, fields.get("classlookup"))
    size = np.ravel(fields.get("imagesize", ()))
    if len(size) == 2 and np.prod(size, dtype=float) == count:
        scales = [_cell(fields, "imageaxisscale", mode) for mode in (0, 1)]
        fits = [len(scale) for scale in scales] == size.tolist()
        block.coordinates = grid_positions(*(scales if fits else map(np.arange, size.astype(int))))
    elif count > 1 and len(places := _cell(fields, "axisscale", 0)) == count and places.dtype.kind in "fiu":
        block.coordinates = places
    return block


def _classes(classes: NDArray[Any], lookup: Any) -> NDArray[Any]:
    """Classes by name where the object has a table of them. Class 0 is its mark for an unknown one."""
    if classes.dtype.kind == "U":
        return stored_labels(classes)
    table = lookup.ravel()[0] if isinstance(lookup, np.ndarray) and lookup.size else None
    if isinstance(table, np.ndarray) and table.dtype == object and table.size and not table.size % 2:
        names = {float(code): str(name) for code, name in table.reshape(-1, 2)}
        unnamed = {0.0: ""} if names.get(0.0, "Class 0") == "Class 0" else {}
        return stored_labels(np.array([(names | unnamed).get(float(code), f"{code:g}") for code in classes]))
    return stored_labels(np.where(classes == 0, -1, classes.astype(float)))


def _properties(sets: list[dict[str, Any]], count: int) -> Any:
    """The amounts in objects that have a row a spectrum, named columns and no axis."""
    columns: dict[str, Any] = {}
    for fields in sets:
        data, names = np.asarray(fields["data"]), _cell(fields, "label", 1)
        if names.dtype.kind == "U" and data.shape[:1] == (count,) and data.size == count * len(names):
            columns |= dict(zip(names.tolist(), data.reshape(count, -1).T, strict=True))
    return as_targets(columns) if columns else None

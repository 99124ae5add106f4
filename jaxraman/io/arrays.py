"""Finding spectra among named arrays, as NumPy, MATLAB and HDF5 files hold them."""

import math
import posixpath
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.mapped import is_large_and_mapped, on_disk
from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import is_axis, is_regular, unit_in
from jaxraman.io.block import MAX_VALUES, Block, check_size, grid_positions
from jaxraman.io.options import Options, option
from jaxraman.io.tables.headings import axis_rank, names_intensity, plain, role
from jaxraman.spectra.labels import as_labels, is_labelled

_ROLES = {"labels": ("label", "kind", "y"), "groups": ("subject", "group", "replicate"), "names": ("name",)}


def array_blocks(arrays: Mapping[str, Any], options: Options) -> list[Block]:
    """A block for each folder of arrays that holds intensities. Keys are paths; arrays may be lazy."""
    folders: dict[str, dict[str, Any]] = {}
    for path, array in arrays.items():
        folders.setdefault(posixpath.dirname(path), {})[posixpath.basename(path)] = array
    axes = {folder: name for folder, members in folders.items() if (name := _axis_name(members))}
    found = {}
    for folder, members in folders.items():
        above = [other for other in axes if f"{folder}/".startswith(f"{other}/") or not other]
        home = max(above, key=len) if above else next(iter(axes)) if len(axes) == 1 else None
        axis = None if home is None else loaded(folders[home][axes[home]]).ravel()
        others = {name: array for name, array in members.items() if name != axes.get(folder)}
        if name := _intensity_name(folder, others, axis, options):
            block = matrix_block(loaded(others.pop(name)), axis, options)
            block.unit = None if home is None else _unit(folders[home], axes[home])
            _describe(block, others, options)
            found[folder] = block
    if not found:
        raise ReadError(f"none of its arrays ({listed(arrays)}) fits as spectra; set {option('dataset')}.")
    if len(found) > 1:
        for folder, block in found.items():
            count = len(block.intensity)
            default = [folder] if count == 1 else [f"{folder}#{row}" for row in range(count)]
            block.names = default if block.names is None else block.names
    return list(found.values())


def loaded(array: Any) -> NDArray[Any]:
    check_size(math.prod(array.shape), MAX_VALUES, "values")
    return np.asarray(array)


def _length(array: Any) -> int:
    """The length of a vector, however many unit dimensions it has; otherwise 0."""
    size = math.prod(array.shape)
    return size if array.shape and size == max(array.shape) else 0


def _axis_name(members: Mapping[str, Any]) -> str | None:
    vectors = {name: a for name, a in members.items() if a.dtype.kind in "fiu" and _length(a) > 1}
    ranks = {name: rank for name in vectors if (rank := axis_rank(name)) is not None}
    if ranks:
        return min(ranks, key=ranks.__getitem__)
    for name, array in sorted(vectors.items(), key=lambda item: -_length(item[1])):
        fits = any(_length(array) in other.shape for key, other in members.items() if key != name)
        if fits and role(name) in (None, "x"):
            values = loaded(array).ravel().astype(float)
            if is_axis(values) and (role(name) == "x" or is_regular(values)):
                return name
    return None


def _intensity_name(folder: str, members: Mapping[str, Any], axis: Any, options: Options) -> str | None:
    numeric = {name: array for name, array in members.items() if array.dtype.kind in "fiu" and array.shape}
    if options.dataset is not None:
        wanted = options.dataset.strip("/")
        if chosen := [name for name in numeric if wanted in (name, posixpath.join(folder, name))]:
            return chosen[0]
        if not f"{folder}/".startswith(f"{wanted}/"):
            return None
    if axis is None:
        fits = [name for name, array in numeric.items() if not _length(array) or names_intensity(name)]
    else:
        fits = [
            name for name, array in numeric.items() if len(axis) in array.shape and axis_rank(name) is None
        ]
    fits = [name for name in fits if role(name) is None or plain(name) in ("x", "y", "spectrum")]
    matrices = [name for name in fits if not _length(numeric[name])]
    named = [name for name in matrices or fits if names_intensity(name) or role(name)]
    best = named or matrices or fits
    if len(best) > 1:
        raise ReadError(f"its spectra could be any of {listed(best)}; choose with {option('dataset')}.")
    return best[0] if best else None


def _unit(members: Mapping[str, Any], axis_name: str) -> str | None:
    for name, array in members.items():
        if plain(name) in ("unit", "axisunit") and array.dtype.kind in "USO" and math.prod(array.shape) == 1:
            return texts(loaded(array).ravel())[0]
    stated = getattr(members[axis_name], "attrs", {})
    return unit_in(f"{stated.get('units', '')} {stated.get('unit', '')}") or unit_in(axis_name)


def matrix_block(array: NDArray[Any], axis: NDArray[Any] | None, options: Options) -> Block:
    """A spectrum, a matrix either way round, or a map's cube, without copying it where that is possible."""
    if array.dtype.kind not in "fiu" or not 1 <= array.ndim <= 4 or not array.size:
        raise ReadError(f"an array of {array.dtype} and shape {array.shape} is not spectra.")
    if axis is None and options.axis is None and options.layout is None and array.ndim == 2:
        tall = array if array.shape[0] > array.shape[1] else array.T
        if tall.shape[1] == 2 and is_axis(tall[:, 0]) and is_regular(tall[:, 0].astype(float)):
            return Block(tall[:, 1:].T, tall[:, 0])
    known = axis if options.axis is None else options.axis
    points = array.shape[-1] if known is None or isinstance(known, tuple) else len(known)
    if options.layout == "columns" or (array.shape[-1] != points and array.shape[0] == points):
        array = np.moveaxis(array, 0, -1)
    array = array.reshape(1, -1) if _length(array) else array
    shape = array.shape[:-1]
    place = grid_positions(np.arange(shape[1]), np.arange(shape[0])) if len(shape) == 2 else None
    return Block(_floats(array.reshape(-1, array.shape[-1])), axis, coordinates=place)


def _floats(array: NDArray[Any]) -> NDArray[Any]:
    """Large mapped integers as floats in a temporary file, since `Spectra` would convert them in memory."""
    if array.dtype.kind == "f" or not is_large_and_mapped(array):
        return array
    dtype, step = np.result_type(array.dtype, np.float32), max(2**20 // array.shape[1], 1)
    return on_disk(array[start : start + step].astype(dtype) for start in range(0, len(array), step))


def texts(values: NDArray[Any]) -> NDArray[Any]:
    """Strings or bytes as an object array, None where empty."""
    return np.array([(v.decode() if isinstance(v, bytes) else str(v)) or None for v in values], object)


def stored_labels(values: NDArray[Any]) -> NDArray[Any]:
    """Labels from an array, where the number -1 and its NumPy spelling "-1" mark an unlabelled row."""
    if values.dtype.kind in "fiub":
        whole = values.dtype.kind == "f" and (values % 1 == 0).all()
        return values.astype(np.int64) if whole else values
    labels = as_labels(np.array([text or "" for text in texts(values)], str))
    return np.where(is_labelled(labels), labels, np.array(None))


def _describe(block: Block, members: Mapping[str, Any], options: Options) -> None:
    count = len(block.intensity)
    vectors = {name: array for name, array in members.items() if _length(array) == count}
    for field, choice in (
        ("labels", options.label_column),
        ("groups", options.group_column),
        ("names", None),
    ):
        if choice not in (None, "none", *vectors):
            raise ReadError(f"it has no array {choice!r} of {count} values; it has {listed(members)}.")
        named = [name for wanted in _ROLES[field] for name in members if role(name) == wanted]
        if field == "labels" and any(role(name) == "x" for name in vectors):
            named = [name for name in named if role(name) != "y"]
        fitting = [name for name in ([choice] if choice else named) if name in vectors]
        if not fitting and not choice and field != "names" and field[:-1] in map(role, named):
            raise ReadError(f"it has {count} spectra, but {named[0]} has shape {members[named[0]].shape}.")
        for name in fitting[:1]:
            values = loaded(vectors[name]).ravel()
            if field == "labels" and "labelled" not in vectors:
                values = stored_labels(values)
            elif values.dtype.kind in "USO" or field == "names":
                values = texts(values)
            setattr(block, field, values)
    place = [vectors[name] for wanted in "xyz" for name in vectors if role(name) == wanted]
    if "coordinates" in members and members["coordinates"].shape[:1] == (count,):
        block.coordinates = loaded(members["coordinates"])
    elif len(place) > 1 and all(array.dtype.kind in "fiu" for array in place):
        block.coordinates = np.column_stack([loaded(array).ravel() for array in place])

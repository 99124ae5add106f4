"""Finding spectra among named arrays, as NumPy, MATLAB and HDF5 files hold them."""

import math
import os
import posixpath
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import is_axis, unit_in
from jaxraman.io.axis_like import is_axis_like
from jaxraman.io.block import MAX_VALUES, Block, check_size
from jaxraman.io.matrices import matrix_block
from jaxraman.io.options import Options, option
from jaxraman.io.tables.headings import axis_rank, names_intensity, plain, role
from jaxraman.io.tables.readings import is_aside
from jaxraman.spectra.container import as_targets
from jaxraman.spectra.labels import as_labels, is_labelled

_ROLES = {"labels": ("label", "kind", "y"), "groups": ("subject", "group", "replicate"), "names": ("name",)}
_INSTRUMENTS = ("instrument", "instruments", "spectrometer", "device")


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
        named_axis = None if home is None else axes[home]
        if names := _intensity_names(folder, others, axis, options):
            chosen = [loaded(others.pop(name)) for name in names]
            intensity = chosen[0] if len(chosen) == 1 else np.stack([each.ravel() for each in chosen])
            block = matrix_block(intensity, axis, options)
            if block.axis is not None:
                block.unit = _unit(folders[folder if home is None else home], named_axis)
            block.names = names if len(names) > 1 else None
            describe(block, others, options)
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
    """A lazy array's values, unless they are more than the machine's memory."""
    if not isinstance(array, np.ndarray):
        check_size(math.prod(array.shape), MAX_VALUES, "values")
        size = math.prod(array.shape) * array.dtype.itemsize
        # Linux grants such a request, and ends the process once it is used.
        if hasattr(os, "sysconf") and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise MemoryError(f"one array takes {size / 2**30:.1f} GiB")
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
            if is_axis_like(values) or (role(name) == "x" and is_axis(values)):
                return name
    return None


def _intensity_names(folder: str, members: Mapping[str, Any], axis: Any, options: Options) -> list[str]:
    """The array that holds a folder's spectra, or the several that are one spectrum each."""
    numeric = {name: array for name, array in members.items() if array.dtype.kind in "fiu" and array.shape}
    if options.dataset is not None:
        wanted = options.dataset.strip("/")
        if chosen := [name for name in numeric if wanted in (name, posixpath.join(folder, name))]:
            return chosen[:1]
        if not f"{folder}/".startswith(f"{wanted}/"):
            return []
    if axis is None:
        fits = [name for name, array in numeric.items() if not _length(array) or names_intensity(name)]
    else:
        fits = [
            name for name, array in numeric.items() if len(axis) in array.shape and axis_rank(name) is None
        ]
    fits = [name for name in fits if role(name) is None or plain(name) in (*"xyz", "spectrum")]
    fits = [name for name in fits if not _length(numeric[name])] or fits
    fits = [name for name in fits if not _are_amounts(name, {each: numeric[each] for each in fits})]
    letters = [name for name in fits if plain(name) in (*"xyz", "spectrum")]
    named = [name for name in fits if names_intensity(name)]
    # X for a matrix, or y for a spectrum, stands out only from the likes of its errors or its baseline.
    best = named + letters if named else [name for name in fits if not (letters and is_aside(name))]
    if len(best) > 1 and not (best == letters == fits and _length(numeric[best[0]])):
        raise ReadError(f"its spectra could be any of {listed(best)}; choose with {option('dataset')}.")
    return best


def _are_amounts(name: str, matrices: Mapping[str, Any]) -> bool:
    """Whether this is the narrow Y that goes with a wide X."""
    shape = matrices[name].shape
    others = [array.shape for array in matrices.values() if len(array.shape) == len(shape) == 2]
    return plain(name) == "y" and any(rows == shape[0] and 4 * shape[1] <= points for rows, points in others)


def _unit(members: Mapping[str, Any], axis_name: str | None) -> str | None:
    for name, array in members.items():
        if plain(name) in ("unit", "axisunit") and array.dtype.kind in "USO" and math.prod(array.shape) == 1:
            return texts(loaded(array).ravel())[0]
    if axis_name is None:
        return None
    stated = getattr(members[axis_name], "attrs", {})
    return unit_in(f"{stated.get('units', '')} {stated.get('unit', '')}") or unit_in(axis_name)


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


def describe(block: Block, members: Mapping[str, Any], options: Options) -> None:
    """Fill in what the arrays beside the spectra say of each."""
    count = len(block.intensity)
    members = _without_targets(block, members, options)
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
            raise ReadError(
                f"it has {count} spectra, but {named[0]} has shape {members[named[0]].shape}; "
                f"if they are columns, set {option('layout', 'columns')}."
            )
        for name in fitting[:1]:
            values = loaded(vectors[name]).ravel()
            if field == "labels" and "labelled" not in vectors:
                values = stored_labels(values)
            elif values.dtype.kind in "USO" or field == "names":
                values = texts(values)
            setattr(block, field, values)
    for name in (name for name in vectors if plain(name) in _INSTRUMENTS):
        block.instruments = stored_labels(loaded(vectors[name]).ravel())
    place = [vectors[name] for wanted in "xyz" for name in vectors if role(name) == wanted]
    if "coordinates" in members and members["coordinates"].shape[:1] == (count,):
        block.coordinates = loaded(members["coordinates"])
    elif len(place) > 1 and all(array.dtype.kind in "fiu" for array in place):
        block.coordinates = np.column_stack([loaded(array).ravel() for array in place])


def _without_targets(block: Block, members: Mapping[str, Any], options: Options) -> Mapping[str, Any]:
    """Move measured amounts to the block, and return the arrays that are left."""
    count = len(block.intensity)
    numeric = {name: array for name, array in members.items() if array.dtype.kind in "fiu"}
    notes = {
        plain(name): list(texts(loaded(array).ravel()))
        for name, array in members.items()
        if plain(name) in ("targetnames", "targetunits")
    }
    headings = notes.get("targetnames")
    columns: dict[str, Any] = {}
    used: list[str] = []
    for name, array in numeric.items():
        is_table = len(array.shape) == 2 and not _length(array) and count in array.shape
        # One number a spectrum is a class unless it has a single name: several names are those of classes.
        is_named = bool(headings) and math.prod(array.shape) == count * len(headings or ())
        if plain(name) in ("target", "targets", "y") and (is_table or is_named) and not used:
            values = loaded(array)
            values = (values if values.shape[:1] == (count,) else values.T).reshape(count, -1)
            if headings and not is_named:
                raise ReadError(
                    f"it has {len(headings)} target names for the {values.shape[1]} columns of {name}."
                )
            names = headings or [f"target {number + 1}" for number in range(values.shape[1])]
            columns, used = dict(zip(names, values.T, strict=True)), [name]
            if len(columns) < len(names):
                raise ReadError(f"its target names ({listed(names)}) are not all different.")
    units = dict(zip(columns, notes.get("targetunits", ()), strict=False))
    asked = [name for name in options.targets if name in numeric and _length(numeric[name]) == count]
    columns |= {name: loaded(numeric[name]).ravel() for name in asked if name not in used}
    if columns:
        block.targets = as_targets(columns)
        if any(units.values()):
            block.targets.attrs["units"] = {name: unit for name, unit in units.items() if unit}
    return {
        name: a for name, a in members.items() if name not in (*used, *asked) or name == options.label_column
    }

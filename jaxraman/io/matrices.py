"""One bare array as spectra: which way round it is, and whether a row or column of it is the axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.mapped import is_large_and_mapped, on_disk
from jaxraman.errors import ReadError
from jaxraman.io.axis_like import is_axis_like
from jaxraman.io.block import Block, grid_positions, tell
from jaxraman.io.options import Options, option

# Below this many points, a line of a matrix is likelier a list of samples than a spectrum or its axis.
_FEW = 32
_MOST_AXES = 3


def matrix_block(array: NDArray[Any], axis: NDArray[Any] | None, options: Options) -> Block:
    """A spectrum, a matrix either way round, or a map's cube, without copying it where that is possible."""
    if array.dtype.kind not in "fiu" or not 1 <= array.ndim <= 4 or not array.size:
        raise ReadError(f"an array of {array.dtype} and shape {array.shape} is not spectra.")
    if (
        axis is None
        and array.ndim == 2
        and min(array.shape) > 1
        and (block := _with_own_axis(array, options))
    ):
        return block
    known = axis if options.axis is None else options.axis
    points = array.shape[-1] if known is None or isinstance(known, tuple) else len(known)
    if options.layout == "columns" or (array.shape[-1] != points and array.shape[0] == points):
        array = np.moveaxis(array, 0, -1)
    if array.size == max(array.shape):
        array = array.reshape(1, -1)
    elif axis is not None and array.ndim == 2 and np.array_equal(array[0], axis) and _axes_on_top(array):
        array = array[1:]
    shape = array.shape[:-1]
    place = grid_positions(np.arange(shape[1]), np.arange(shape[0])) if len(shape) == 2 else None
    return Block(_floats(array.reshape(-1, array.shape[-1])), axis, coordinates=place)


def _with_own_axis(array: NDArray[Any], options: Options) -> Block | None:
    """The spectra of a matrix that has an axis along one edge, or times or sample numbers, or both."""
    ways = {"rows": array, "columns": array.T}
    marked = [way for way, view in ways.items() if _axes_on_top(view[:, 1:])]
    if not marked:
        return _with_last_axis(array, options)
    way = _way_round(ways, marked, options)
    view, block = ways[way], Block(array, None)
    axes = _axes_on_top(view[:, 1:]) if way in marked else 0
    if marked != [way] or _starts_with_a_corner(view[0]):
        view, firsts = view[:, 1:], np.array(view[axes:, 0], float)
        field = "coordinates" if marked != [way] or (np.diff(firsts) > 0).all() else "labels"
        setattr(block, field, firsts if field == "coordinates" or (firsts % 1).any() else firsts.astype(int))
        tell(f"The first value of each spectrum in a matrix stands apart, and was read as its {field[:-1]}.")
    block.intensity = _floats(view[axes:])
    block.axis = _best_axis(view[:axes].astype(float)) if axes else None
    if axes and len(view) > 2:
        tell(f"The first {way[:-1]} of a matrix rises or falls smoothly, and was read as its axis.")
    return block


def _starts_with_a_corner(line: NDArray[Any]) -> bool:
    """Whether an axis follows a placeholder, such as 0 or NaN, that heads a number for each spectrum."""
    corner, first, later = map(float, line[[0, 1, 8]])
    step = (later - first) / 7
    return not (corner == first or 0 < (first - corner) * np.sign(step) <= 8 * abs(step))


def _with_last_axis(array: NDArray[Any], options: Options) -> Block | None:
    wide, way = (array.T, "columns") if array.shape[0] > array.shape[1] else (array, "rows")
    if options.layout not in (None, way):
        return None
    if len(wide) == 2 and len(np.unique(wide[0])) == wide.shape[1] and is_axis_like(np.sort(wide[0])):
        return Block(wide[1:], wide[0])
    if len(wide) < _FEW and _axes_on_top(wide[::-1]) == 1 and not _is_counted(wide[-1]):
        tell(f"The last {way[:-1]} of a matrix rises or falls smoothly, and was read as its axis.")
        return Block(_floats(wide[:-1]), wide[-1])
    return None


def _axes_on_top(view: NDArray[Any]) -> int:
    """How many of the first rows are axes. Where all are as smooth, as in simulated ramps, none is."""
    for count, row in enumerate(view[: _MOST_AXES + 1]):
        # A glance first, since a whole column touches every page of a mapped file.
        steps = np.diff(row[:64].astype(float))
        if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > 2 or not is_axis_like(row):
            return count
    return int(len(view) == 2)


def _is_counted(values: NDArray[Any]) -> bool:
    """Whether the values start from nothing, as sample numbers, times and dilutions do."""
    return bool(abs(float(values[1])) <= 2.01 * abs(float(values[2]) - float(values[1])))


def _way_round(ways: dict[str, NDArray[Any]], marked: list[str], options: Options) -> str:
    """Whether spectra are "rows" or "columns", given the ways in which an even run of numbers lies on top."""
    if options.layout in ways:
        return options.layout
    lengths = {way: view.shape[1] for way, view in ways.items()}
    if isinstance(options.axis, np.ndarray) and len(fits := _near(lengths, len(options.axis))) == 1:
        return fits[0]
    spectral = [way for way in marked if not _is_counted(ways[way][0])]
    longer, shorter = sorted(lengths, key=lambda way: -lengths[way])
    if len(spectral) == 1 and (spectral == [longer] or lengths[shorter] >= _FEW):
        return spectral[0]
    if lengths[shorter] < _FEW or (marked == [shorter] and not spectral):
        return longer
    if marked == ["rows"]:  # Pixel numbers above spectra that lie the usual way.
        return "rows"
    raise ReadError(
        f"its first {' and first '.join(way[:-1] for way in marked)} could be the axis, or could number "
        f"the spectra; set {option('layout')} to rows or columns."
    )


def _near(lengths: dict[str, int], points: int) -> list[str]:
    return [way for way, length in lengths.items() if length - points in (0, 1)]


def _best_axis(axes: NDArray[Any]) -> NDArray[Any]:
    """Raman shift, where it stands beside its wavelengths; else the first axis that is no count of pixels."""
    measured = [axis for axis in axes if not (np.diff(axis) == 1).all() or axis[0] > 1] or list(axes)
    for axis in measured:
        if any(other is not axis and np.ptp(axis + 1e7 / other) < 0.01 * np.ptp(axis) for other in measured):
            return axis
    return measured[0]


def _floats(array: NDArray[Any]) -> NDArray[Any]:
    """Large mapped integers as floats in a temporary file, since `Spectra` would convert them in memory."""
    dtype = np.result_type(array.dtype, np.float32)
    if array.dtype.kind == "f" and array.dtype.isnative:
        return array
    if not is_large_and_mapped(array):
        return array if array.dtype.isnative else array.astype(dtype)
    step = max(2**20 // array.shape[1], 1)
    return on_disk(array[start : start + step].astype(dtype) for start in range(0, len(array), step))

"""Running a row-wise function over any number of rows, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.placement import on_accelerator
from jaxraman._runtime.threads import side_by_side

SAMPLE_ROWS = 4096
_BLOCK_VALUES = 2**22
_CHUNK = 1024
CHUNK_SIZES = (1, 32, _CHUNK)
_ONLY_THE_LARGEST = ContextVar("only the largest chunk size", default=False)


def sample_rows(count: int, most: int = SAMPLE_ROWS) -> NDArray[np.intp]:
    """All row numbers, or a fixed random choice of `most`, ascending."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sample_each(codes: NDArray[Any], most: int) -> NDArray[np.intp]:
    """The rows whose code is not negative, at most `most` of each code, ascending."""
    kinds = (np.flatnonzero(codes == code) for code in range(codes.max() + 1))
    return np.sort(np.concatenate([rows[sample_rows(len(rows), most)] for rows in kinds]))


def row_blocks(intensity: NDArray[Any], values: int = _BLOCK_VALUES) -> Iterator[NDArray[Any]]:
    """The rows of `intensity`, at most about `values` values at a time."""
    rows = 1 << max(values // intensity.shape[1], 1).bit_length() - 1
    return (intensity[start : start + rows] for start in range(0, len(intensity), rows))


def map_blocks[T](function: Callable[[NDArray[Any]], T], intensity: NDArray[Any]) -> list[T]:
    """`function` of each block of rows; on CPU, a block a core, since no one step can keep several busy."""
    if not isinstance(intensity, np.ndarray) or (len(intensity) > _CHUNK and on_accelerator()):
        return list(map(function, row_blocks(intensity)))
    if len(intensity) <= _CHUNK:
        return [function(intensity)]
    blocks = np.split(intensity, range(_CHUNK, len(intensity), _CHUNK))
    return side_by_side([partial(function, block) for block in blocks])


@contextmanager
def largest_chunks() -> Iterator[None]:
    """Pad even one row to a full chunk: milliseconds slower, but its program is likelier to be cached."""
    token = _ONLY_THE_LARGEST.set(True)
    try:
        yield
    finally:
        _ONLY_THE_LARGEST.reset(token)


def map_rows(function: Callable[[Any], Any], rows: NDArray[Any], sizes: Sequence[int] = CHUNK_SIZES) -> Any:
    """`function` over `rows`, in chunks padded to one of the ascending `sizes`, so it compiles rarely.

    `function` returns an array, or a tree of arrays, with a row for each row given; so does this, in NumPy.
    """
    import jax  # readers use this module too, and never need JAX

    sizes = sizes[-1:] if _ONLY_THE_LARGEST.get() else sizes
    if len(rows) in sizes:
        return jax.tree.map(np.array, function(rows))
    size = next((size for size in sizes if size >= len(rows)), sizes[-1])
    results = []
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        if len(chunk) < size:
            chunk = np.pad(chunk, [(0, size - len(chunk))] + [(0, 0)] * (chunk.ndim - 1), mode="edge")
        results.append(function(chunk))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(rows)], *results)

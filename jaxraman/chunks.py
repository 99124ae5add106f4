"""Running a compiled row-wise function over any number of rows."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray


def map_rows(function: Callable[[Any], Any], rows: NDArray[Any], sizes: Sequence[int] = (1, 32, 1024)) -> Any:
    """`function` over `rows`, in chunks padded to one of the ascending `sizes`, so it compiles rarely.

    `function` returns an array, or a tree of arrays, with a row for each row given; so does this, in NumPy.
    """
    size = next((size for size in sizes if size >= len(rows)), sizes[-1])
    results = []
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        if len(chunk) < size:
            chunk = np.pad(chunk, [(0, size - len(chunk))] + [(0, 0)] * (chunk.ndim - 1), mode="edge")
        results.append(function(chunk))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(rows)], *results)

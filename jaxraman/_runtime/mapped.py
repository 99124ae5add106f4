"""Arrays that stay on disk, so that what is made from a large mapped file needs no memory either."""

import mmap
import tempfile
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGE_BYTES = 2**28


def is_large_and_mapped(array: Any) -> bool:
    """Whether `array` is a view of a file, and too large to copy lightly."""
    owner = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap) and array.nbytes >= _LARGE_BYTES


def on_disk(blocks: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """Blocks of rows as one array, mapped from a temporary file that goes when the array does."""
    with tempfile.TemporaryFile() as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block).data)
        file.flush()
        return np.memmap(file, block.dtype, "r+").reshape(-1, block.shape[1])

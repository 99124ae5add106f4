"""Exact copies among spectra, which must not lie on both sides of a split."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxraman._runtime.blocks import row_blocks


def duplicate_ids(intensity: ArrayLike) -> NDArray[np.intp]:
    """An id for each row, counted from 0 in order of first appearance, that exactly equal rows share.

    >>> duplicate_ids([[1, 2], [3, 4], [1, 2]])
    array([0, 1, 0])
    """
    seen: dict[bytes, int] = {}
    # Adding zero turns -0.0 into 0.0, so that equal values have equal bytes.
    rows = (row for block in row_blocks(np.asarray(intensity)) for row in np.ascontiguousarray(block + 0))
    return np.fromiter(
        (seen.setdefault(hashlib.sha256(row.data).digest()[:16], len(seen)) for row in rows), np.intp
    )

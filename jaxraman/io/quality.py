"""Finding spectra that deserve a look before they are trusted."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxraman.spectra import Spectra

_CHUNK_VALUES = 2**20
_PLATEAU_POINTS = 4
_SPIKE_OVER_NOISE = 15
_SPIKE_OVER_FLANKS = 6


def suspects(spectra: Spectra) -> dict[str, NDArray[np.intp]]:
    """The rows that look faulty, found a chunk at a time.

    Returns:
        Ascending row numbers under "flat" (one value throughout), "saturated" (four or more points in a
        row at the maximum), "spiked" (a rise one or two points wide, far above the noise and its own
        flanks), "duplicated" (equal to an earlier row) and "not finite".
    """
    marks = np.zeros((4, len(spectra)), bool)
    for start, chunk in _chunks(spectra.intensity):
        finite = np.isfinite(chunk).all(1)
        rows = np.where(finite[:, None], chunk, 0).astype(np.result_type(chunk, np.float32), copy=False)
        flat = rows.max(1) == rows.min(1)
        marks[:, start : start + len(rows)] = flat & finite, _saturated(rows) & ~flat, _spiked(rows), ~finite
    ids = duplicate_ids(spectra.intensity)
    repeated = np.ones(len(ids), bool)
    repeated[np.unique(ids, return_index=True)[1]] = False
    names = ("flat", "saturated", "spiked", "duplicated", "not finite")
    return dict(zip(names, map(np.flatnonzero, (*marks[:3], repeated, marks[3])), strict=True))


def duplicate_ids(intensity: ArrayLike) -> NDArray[np.intp]:
    """An id for each row, counted from 0 in order of first appearance, that exactly equal rows share.

    >>> duplicate_ids([[1, 2], [3, 4], [1, 2]])
    array([0, 1, 0])
    """
    rows = np.asarray(intensity)
    ids, seen = np.empty(len(rows), np.intp), dict[bytes, int]()
    for start, chunk in _chunks(rows):
        # Adding zero turns -0.0 into 0.0, so that equal values have equal bytes.
        digests = (hashlib.sha256(row.data).digest()[:16] for row in np.ascontiguousarray(chunk + 0))
        ids[start : start + len(chunk)] = [seen.setdefault(digest, len(seen)) for digest in digests]
    return ids


def _chunks(rows: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    step = max(_CHUNK_VALUES // max(rows.shape[1], 1), 1)
    return ((start, rows[start : start + step]) for start in range(0, len(rows), step))


def _saturated(rows: NDArray[Any]) -> NDArray[np.bool_]:
    top = rows == rows.max(1, keepdims=True)
    run = top
    for shift in range(1, _PLATEAU_POINTS):
        run = run[:, :-1] & top[:, shift:]
    return run.any(1)


def _spiked(rows: NDArray[Any]) -> NDArray[np.bool_]:
    found = np.zeros(len(rows), bool)
    if rows.shape[1] < 16:
        return found
    steps = np.abs(np.diff(rows, axis=1))
    least = _SPIKE_OVER_NOISE * np.maximum(np.median(steps, axis=1), 0.25 * steps.mean(1))[:, None]
    for width in (1, 2):
        # Around each candidate: two points before, its own points, and two points after.
        count = rows.shape[1] - width - 3
        at = [rows[:, offset : offset + count] for offset in range(width + 4)]
        height = np.minimum(at[2], at[1 + width]) - np.maximum(at[1], at[-2])
        flanks = np.maximum(at[1] - at[0], at[-2] - at[-1])
        found |= ((height > least) & (height > _SPIKE_OVER_FLANKS * flanks)).any(1)
    return found

"""Finding spectra that deserve a look before they are trusted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import row_blocks
from jaxraman.spectra import Spectra
from jaxraman.spectra.copies import duplicate_ids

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
    found: list[Any] = []
    for chunk in row_blocks(spectra.intensity, _CHUNK_VALUES):
        finite = np.isfinite(chunk).all(1)
        rows = np.where(finite[:, None], chunk, 0).astype(np.result_type(chunk, np.float32), copy=False)
        flat = rows.max(1) == rows.min(1)
        found.append([flat & finite, _saturated(rows) & ~flat, _spiked(rows), ~finite])
    marks = np.concatenate(found or [np.zeros((4, 0), bool)], axis=1)
    ids = duplicate_ids(spectra.intensity)
    repeated = np.ones(len(ids), bool)
    repeated[np.unique(ids, return_index=True)[1]] = False
    names = ("flat", "saturated", "spiked", "duplicated", "not finite")
    return dict(zip(names, map(np.flatnonzero, (*marks[:3], repeated, marks[3])), strict=True))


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

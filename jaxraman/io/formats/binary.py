"""What the readers of instruments' own files share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.block import Block, unpacked
from jaxraman.io.options import Options, option


def scalar(data: bytes, dtype: str, offset: int) -> Any:
    """The number at `offset`, which must lie inside `data`."""
    return unpacked(data, dtype, 1, offset).item()


def unreadable(reason: str) -> ReadError:
    """The refusal of a file that may well be sound."""
    return ReadError(f"{reason}; export it as text from its own software.")


def picked(titles: Sequence[str], options: Options) -> list[int]:
    """The parts of a file that `dataset` names, by title or by position from 1; all if it is not given."""
    if options.dataset is None:
        return list(range(len(titles)))
    wanted = options.dataset.strip().casefold()
    by_title = [index for index, title in enumerate(titles) if title.casefold() == wanted]
    chosen = by_title or [index for index in range(len(titles)) if str(index + 1) == wanted]
    if not chosen:
        raise ReadError(f"it has nothing for {option('dataset', options.dataset)}; it has {listed(titles)}.")
    return chosen


def camera_block(frames: NDArray[Any], axis: Any, unit: str | None, laser: float | None) -> Block:
    """A spectrum for each row of each of a camera's frames, placed by whichever of the two varies."""
    place = np.indices(frames.shape[:2]).reshape(2, -1).T[:, np.array(frames.shape[:2]) > 1]
    intensity = np.array(frames, np.result_type(frames.dtype, np.float32)).reshape(-1, frames.shape[2])
    return Block(intensity, axis, unit, laser, coordinates=place if place.size else None)


def pixel_centres(first: int, last: int, binning: int, count: int) -> NDArray[Any]:
    """Where `count` points lie on the sensor, from 1. Stitched spectra fit no region, and just count."""
    if first < 1 or binning < 1 or (last - first + 1) // binning != count:
        first = binning = 1
    return first + binning * np.arange(count) + (binning - 1) / 2

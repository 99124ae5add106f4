"""What a reader returns, and the checks that every reader shares."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import JaxramanWarning, ReadError

MAX_BYTES = 2**34
MAX_VALUES = 2**31
MAX_POINTS = 2**22


class NotSpectraError(ReadError):
    """The file is sound but holds something else; in a folder it is a stray."""


@dataclass
class Block:
    """Spectra of one file that share an axis, as stored. `axis` and `unit` are None where it does not say.

    A table gives its other columns as `fields`, among which labels and groups are chosen later.
    """

    intensity: NDArray[Any]
    axis: NDArray[Any] | None
    unit: str | None = None
    laser: float | None = None
    labels: Any = None
    groups: Any = None
    names: Any = None
    coordinates: Any = None
    targets: Any = None
    instruments: Any = None
    fields: list[Any] = field(default_factory=list)


def tell(message: str) -> None:
    """Let the user know of something that was done to their data."""
    warnings.warn(message, JaxramanWarning, stacklevel=2)


def check_size(count: float, limit: int, what: str) -> None:
    """Refuse a size taken from a file before anything is allocated for it."""
    if not 0 <= count <= limit:
        raise ReadError(f"it claims {count:,.0f} {what}, and the limit is {limit:,}.")


def unpacked(data: bytes, dtype: Any, count: int, offset: int) -> NDArray[Any]:
    """`count` values at `offset`, which must lie inside `data`."""
    if min(count, offset) < 0 or offset + count * np.dtype(dtype).itemsize > len(data):
        raise ReadError("it ends before the data that its header describes, so it is cut short or damaged.")
    return np.frombuffer(data, dtype, count, offset)


def check_archive(path: Path) -> None:
    """Refuse a zip archive that unpacks to more than the limit."""
    import zipfile

    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), MAX_BYTES, "unpacked bytes")


def grid_positions(fast: NDArray[Any], slow: NDArray[Any]) -> NDArray[Any]:
    """The ``(fast, slow)`` position of each point of a raster scan."""
    return np.stack(np.meshgrid(fast, slow), -1).reshape(-1, 2)

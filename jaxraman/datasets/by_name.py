"""Public data sets by name, whole or a few rows at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.datasets.catalogue import CATALOGUE
from jaxraman.errors import InputError, ReadError
from jaxraman.spectra import Spectra

Folder = str | os.PathLike[str]
_RECORDS_AT_ONCE = 4096  # bounds the memory that undecoded records take


class Source:
    """A data set on disk, indexed by row like a ``(spectra, points)`` array. `source` opens one.

    Attributes:
        axis: ascending, in cm-1.
        labels: each row's class name.
        groups: each row's sample or subject, or None where the authors give none.
    """

    dtype = np.dtype(np.float32)
    ndim = 2
    unit = "cm-1"

    def __init__(self, folder: Path) -> None:
        from jaxraman.datasets.builder import open_records

        self._folder = folder
        with self._reading():
            self._records, known = open_records(folder)
            self.axis = np.array(known["axis"])
            self.labels = np.array(known["labels"], dtype=object)
            self.groups = None if known["groups"] is None else np.array(known["groups"])
        self.shape = (len(self.labels), len(self.axis))
        self._rows = np.arange(len(self))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> NDArray[np.float32]:
        if isinstance(rows, tuple):
            raise InputError("A source is indexed by row only; select points from the rows that it returns.")
        chosen = self._rows[rows]
        intensity = np.empty((chosen.size, self.shape[1]), self.dtype)
        for start in range(0, chosen.size, _RECORDS_AT_ONCE):
            part = slice(start, start + _RECORDS_AT_ONCE)
            with self._reading():
                records = self._records.__getitems__(chosen.ravel()[part].tolist())
            intensity[part] = [record["intensity"] for record in records]
        return intensity.reshape(*chosen.shape, self.shape[1])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage surfaces as an error of JSON, protobuf, array-record or TFDS
            raise ReadError(
                f"The stored data set cannot be read ({type(error).__name__}); delete {self._folder} "
                "to have it built again."
            ) from error


def source(
    name: str, split: str | None = None, *, files: Folder | None = None, data_dir: Folder | None = None
) -> Source:
    """A public data set that stays on disk, for training that streams. The arguments are `load`'s."""
    _check_choice(name, split)
    from jaxraman.datasets.builder import prepare  # TFDS is optional, and slow to import

    return Source(prepare(name, split, _expanded(files), _expanded(data_dir)))


def load(
    name: str, split: str | None = None, *, files: Folder | None = None, data_dir: Folder | None = None
) -> Spectra:
    """A public data set, in its published order. It is downloaded, checked and stored on first use.

    Args:
        name: one of `NAMES`.
        split: for "bacteria_id" only, and needed there: "reference", "finetune" or "test".
        files: a folder that already holds the published files, loose or zipped. Nothing is then downloaded.
        data_dir: where to store it; by default ``$TFDS_DATA_DIR``, or else ``~/tensorflow_datasets``.

    Returns:
        Float32 spectra labelled with class names, and with groups where the authors give them.
    """
    rows = source(name, split, files=files, data_dir=data_dir)
    return Spectra(rows[:], rows.axis, rows.labels, rows.groups)


def _check_choice(name: str, split: str | None) -> None:
    if name not in CATALOGUE:
        raise InputError(f"There is no data set {name!r}; choose from {', '.join(CATALOGUE)}.")
    splits = CATALOGUE[name].splits
    if splits and split not in splits:
        raise InputError(f"The split of {name} must be one of {', '.join(splits)}, not {split!r}.")
    if not splits and split is not None:
        raise InputError(f"{name} is published without splits, so it has no split {split!r}.")


def _expanded(folder: Folder | None) -> Path | None:
    return None if folder is None else Path(folder).expanduser()

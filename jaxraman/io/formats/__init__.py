"""A module for each kind of file, with ``read(path, options) -> list[Block]``, imported on first use."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from jaxraman.errors import InputError, JaxramanError, ReadError
from jaxraman.io.block import MAX_BYTES, Block, NotSpectraError, check_size
from jaxraman.io.options import Options

READERS = {
    "text": ".txt .csv .tsv .tab .dat .asc .prn .dpt .xy .rruff .scope .absorbance .transmission",
    "excel": ".xlsx .xlsm .xls .ods",
    "parquet": ".parquet .pq",
    "npy": ".npy",
    "npz": ".npz",
    "matlab": ".mat",
    "hdf5": ".h5 .hdf5 .hdf .nxs",
    "jcamp": ".jdx .dx .jcamp .jcm",
    "labspec": ".xml",
    "spc": ".spc",
    "spa": ".spa",
    "wdf": ".wdf",
    "wip": ".wip .wid",
    "opus": ".opus",
    "closed": ".l6s .l6m .l6v .ngs .ngc .spg .srs .sp .spe .sif .wxd .jws",
}
_BY_SUFFIX = {suffix: reader for reader, suffixes in READERS.items() for suffix in suffixes.split()}


def reader_for(path: Path) -> str | None:
    """The reader that the file's suffix calls for. OPUS numbers its files .0, .1 and so on."""
    return "opus" if path.suffix[1:].isdigit() else _BY_SUFFIX.get(path.suffix.lower())


def read_blocks(path: Path, options: Options) -> list[Block]:
    """The spectra of one file; one of unknown suffix is tried as text."""
    reader, size = reader_for(path) or "text", path.stat().st_size
    if not size:
        raise ReadError("it is empty.")
    if reader != "npy":
        check_size(size, MAX_BYTES, "bytes")
    return importlib.import_module(f"{__name__}.{reader}").read(path, options)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one sentence that names it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        kind = NotSpectraError if isinstance(error, NotSpectraError) else ReadError
        reason = str(error)
        raise kind(f"Cannot read {path}: {reason[:1].lower()}{reason[1:]}") from error
    except JaxramanError:
        raise
    except Exception as error:  # Each format's library has its own ways to fail on a damaged file.
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        reason = getattr(error, "strerror", None) or f"it is damaged or not what its suffix says ({detail})"
        raise ReadError(f"Cannot read {path}: {reason}.") from error

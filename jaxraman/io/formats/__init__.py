"""A module for each kind of file, with ``read(path, options) -> list[Block]``, imported on first use."""

import errno
import importlib
import os
import re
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
    "omnic": ".spa .spg",
    "perkinelmer": ".sp .fsm",
    "jasco": ".jws .jrs",
    "spe": ".spe",
    "sif": ".sif",
    "asp": ".asp",
    "envi": ".hdr",
    "wdf": ".wdf",
    "wip": ".wip .wid",
    "opus": ".opus",
    "closed": ".l6s .l6m .l6v .ngs .ngc .srs .wxd",
}
UNPACKED = "jaxraman-unpacked-"
_BY_SUFFIX = {suffix: reader for reader, suffixes in READERS.items() for suffix in suffixes.split()}


def reader_for(path: Path) -> str | None:
    """The reader that the file's suffix calls for. OPUS numbers its files .0, .1 and so on."""
    suffix = path.suffix.lower()
    return "opus" if suffix[1:].isdigit() else _BY_SUFFIX.get(suffix)


def read_blocks(path: Path, options: Options) -> list[Block]:
    """The spectra of one file; one of unknown suffix is tried as text."""
    reader, size = reader_for(path) or "text", path.stat().st_size
    if not size:
        raise ReadError("it is empty.")
    if not os.access(path, os.R_OK):  # Some libraries report this as a file of the wrong kind.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if reader != "npy":
        check_size(size, MAX_BYTES, "bytes")
    return importlib.import_module(f"{__name__}.{reader}").read(path, options)


def shown(path: Path) -> Path:
    """A path as its user knows it: a file that was unpacked is named within its archive."""
    starts = [index for index, part in enumerate(path.parts) if part.startswith(UNPACKED)]
    return Path(*path.parts[starts[-1] + 1 :]) if starts else path


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one sentence that names it and the cause."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        kind = NotSpectraError if isinstance(error, NotSpectraError) else ReadError
        reason = re.sub(r"^[A-Z](?![A-Z])", lambda first: first[0].lower(), str(error))
        raise kind(f"Cannot read {shown(path)}: {reason}") from error
    except (JaxramanError, Warning):
        raise
    except Exception as error:
        raise ReadError(f"Cannot read {shown(path)}: {_cause(error)}.") from error


def _cause(error: Exception) -> str:
    """Each format's library has its own ways to fail on a damaged file, so damage is what is left."""
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    code = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or code == errno.ENOMEM or "memory allocation failed" in detail:
        return (
            f"it needs more memory than is free ({detail}); read a part of it, "
            "or save it as .npy, which stays on disk"
        )
    if isinstance(error, BlockingIOError):
        return "another program has locked it; close it there"
    if code and code != errno.EINVAL:  # which is what a seek to a false offset gives
        return os.strerror(code)
    if isinstance(error, ImportError):
        return f"a library that its reader needs does not load ({detail})"
    if isinstance(error, RecursionError):
        return "its contents nest too deeply"
    if isinstance(error, NotImplementedError):
        return (
            f"it uses a feature that cannot be read ({detail}); save it again without, or export it as text"
        )
    return f"it is damaged or not what its suffix says ({detail})"

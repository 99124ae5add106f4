"""Getting a data set's files, from its address or from the user's folder, and checking them.

TFDS's own downloader is not used: it checks only the SHA-256 of a whole download, but Bacteria-ID's archive
is made afresh by its host, and the marine set has only a Git blob id.
"""

import hashlib
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

from rich.console import Console
from rich.progress import wrap_file

from jaxraman._runtime.atomic import atomic_write
from jaxraman.datasets.catalogue import Published
from jaxraman.errors import ReadError, listed

_TIMEOUT = 60  # seconds of silence


def download(published: Published, names: Sequence[str], store: Path) -> list[Path]:
    """The files `names` in `store`, fetching those that it lacks. Only checked files are ever put there."""
    store.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (store / name).is_file() and _is_published(store / name, published.checksums[name]):
            continue
        if published.address.endswith("/"):
            with _downloaded(published.address + name, store) as stream:
                _keep(stream, store / name, published.checksums[name], published.address + name)
        else:
            with _downloaded(published.address, store) as stream:  # every split, so that it is fetched once
                found = _extract(stream, published.checksums, store, published.address)
            _check_found(names, found, published.address)
    return [store / name for name in names]


def find(published: Published, names: Sequence[str], folder: Path, store: Path) -> list[Path]:
    """The files `names` anywhere under `folder`; those that lie in zip archives are extracted to `store`."""
    if not folder.is_dir():
        raise ReadError(f"{folder} is not a folder; give the folder that holds {listed(names)}.")
    paths = {}
    for name in names:
        copies = sorted(folder.rglob(name))
        good = next((path for path in copies if _is_published(path, published.checksums[name])), None)
        if good:
            paths[name] = good
        elif copies:
            raise _mismatch(name, copies[0].parent)
    for archive in sorted(folder.rglob("*.zip")):
        if lacking := {name: published.checksums[name] for name in names if name not in paths}:
            store.mkdir(parents=True, exist_ok=True)
            with archive.open("rb") as stream:
                paths |= {name: store / name for name in _extract(stream, lacking, store, archive)}
    _check_found(names, list(paths), folder)
    return [paths[name] for name in names]


@contextmanager
def _downloaded(address: str, store: Path) -> Iterator[IO[bytes]]:
    """All that `address` serves, in a nameless file beside the store, as /tmp may be small."""
    console = Console(stderr=True)
    with tempfile.TemporaryFile(dir=store) as stream:
        try:
            with urlopen(address, timeout=_TIMEOUT) as response:
                size, quiet = response.length, not (console.is_terminal and response.length)
                bar = wrap_file(
                    response, size or 1, description="Downloading", console=console, disable=quiet
                )
                with bar as body:
                    shutil.copyfileobj(body, stream)
            if size and stream.tell() < size:
                raise ConnectionError(f"it was cut off after {stream.tell()} of {size} bytes")
        except (OSError, HTTPException) as error:
            raise ReadError(
                f"Could not download {address} ({error}); try again, or fetch it yourself and give its "
                "folder as files."
            ) from error
        stream.seek(0)
        yield stream


def _extract(archive: IO[bytes], checksums: dict[str, str], store: Path, origin: object) -> list[str]:
    """Keep the members whose base names are in `checksums`, from archives within `archive` too."""
    found = []
    try:
        with ZipFile(archive) as members:
            for member in members.namelist():
                path = PurePosixPath(member)
                if path.name in checksums:
                    with members.open(member) as stream:
                        _keep(stream, store / path.name, checksums[path.name], origin)
                    found.append(path.name)
                elif path.suffix == ".zip" and not path.name.startswith("._"):  # "._" is macOS's metadata
                    with members.open(member) as stream:
                        found += _extract(stream, checksums, store, origin)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise ReadError(f"{origin} is not a whole zip archive ({error}); download it again.") from error
    return found


def _keep(stream: IO[bytes], target: Path, checksum: str, origin: object) -> None:
    with atomic_write(target) as draft:
        shutil.copyfileobj(stream, draft)
        if not _matches(draft, target.suffix, checksum):
            raise _mismatch(target.name, origin)


def _is_published(path: Path, checksum: str) -> bool:
    with path.open("rb") as stream:
        return _matches(stream, path.suffix, checksum)


def _matches(stream: Any, suffix: str, checksum: str) -> bool:
    stream.seek(0)
    if suffix == ".npy":
        return hashlib.file_digest(stream, "sha256").hexdigest() == checksum
    # Git may change line endings as it checks a text file out.
    text = stream.read()
    unix = text.replace(b"\r\n", b"\n")
    return any(checksum in _checksums(form) for form in (text, unix, unix.replace(b"\n", b"\r\n")))


def _checksums(content: bytes) -> tuple[str, str]:
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False)
    return hashlib.sha256(content).hexdigest(), f"git:{blob.hexdigest()}"


def _mismatch(name: str, origin: object) -> ReadError:
    return ReadError(
        f"{name} from {origin} does not have the published checksum, so it is incomplete or was changed."
    )


def _check_found(names: Sequence[str], found: Sequence[str], origin: object) -> None:
    if missing := [name for name in names if name not in found]:
        raise ReadError(f"{origin} does not hold {listed(missing)}.")

"""A zipped folder, unpacked for as long as it is being read."""

import re
import shutil
import stat
import tempfile
import weakref
import zipfile
from pathlib import Path

from jaxraman.errors import ReadError
from jaxraman.io.block import MAX_BYTES, check_size
from jaxraman.io.formats import UNPACKED, blaming

MAX_FILES = 2**19
MAX_LEVELS = 32
MAX_NESTING = 3


class Unpacker:
    """Unpacks archives, within limits that they share. Their files go when this object does."""

    def __init__(self, hidden: tuple[str, ...]) -> None:
        self._hidden, self._files, self._bytes = hidden, 0, 0

    def folder(self, path: Path, nesting: int) -> Path:
        """The archive's contents; or the one folder that it holds, if that is all."""
        with blaming(path):
            if nesting >= MAX_NESTING:
                raise ReadError(
                    f"it lies inside {nesting} other archives, and the limit is {MAX_NESTING - 1}."
                )
            with _opened(path) as archive:
                members = self._members(archive)
                scratch = tempfile.mkdtemp(prefix=UNPACKED)
                weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
                if sum(member.file_size for member in members.values()) > shutil.disk_usage(scratch).free:
                    raise ReadError(f"there is no room to unpack it in {tempfile.gettempdir()}; set TMPDIR.")
                (root := Path(scratch, path.name)).mkdir()
                for parts, member in members.items():
                    (target := root.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as source, target.open("xb") as copy:
                        shutil.copyfileobj(source, copy)
        tops = list(root.iterdir())
        return tops[0] if len(tops) == 1 and tops[0].is_dir() else root

    def _members(self, archive: zipfile.ZipFile) -> dict[tuple[str, ...], zipfile.ZipInfo]:
        check_size(self._files + len(archive.infolist()), MAX_FILES, "files")
        members = {}
        for member in archive.infolist():
            name = member.filename.replace("\\", "/")  # as some Windows tools write it
            parts = tuple(part for part in name.split("/") if part not in ("", "."))
            if ".." in parts or name.startswith("/") or any(re.match(r"[A-Za-z]:", part) for part in parts):
                raise ReadError(f"its entry {name[:80]!r} points outside it.")
            if name.endswith("/") or not parts or any(part.startswith(self._hidden) for part in parts):
                continue
            if stat.S_ISLNK(member.external_attr >> 16):
                raise ReadError(f"its entry {name[:80]!r} is a link; zip the files themselves.")
            if member.flag_bits & 1:
                raise ReadError("it is protected by a password; unpack it first.")
            if parts in members:
                raise ReadError(f"it has two entries named {name[:80]!r}.")
            check_size(len(parts) - 1, MAX_LEVELS, "levels of folders")
            members[parts] = member
        self._files += len(archive.infolist())
        self._bytes += sum(member.file_size for member in members.values())  # zipfile stops at these sizes
        check_size(self._bytes, MAX_BYTES, "unpacked bytes")
        return members


def _opened(path: Path) -> zipfile.ZipFile:
    try:  # macOS writes names in UTF-8 without the flag that says so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)

"""The files that a path, folder, zipped folder or glob stands for."""

import filecmp
import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from jaxraman.errors import ReadError
from jaxraman.io.formats import reader_for, shown

if TYPE_CHECKING:
    from jaxraman.io.archives import Unpacker

PathLike = str | os.PathLike[str]
Source = PathLike | Iterable[PathLike]
_HIDDEN = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
_OFTEN_EXPORTED = (".spe", ".sif", ".jws", ".sp", ".spg", ".fsm", ".asp")
_NOTES = re.compile(r"(?i)(?<![a-z])(read_?me|licen[cs]e|labels?|meta(data)?|notes?|citation)(?![a-z])")
# The first line of a table that fit, predict, suggest, cluster or embed wrote.
_RESULT_HEADINGS = re.compile(
    rb"name,(label,confidence,best_guess,|(group,)?repeat,fold,|(?P<target>[^,]+),(?P=target)_low,|"
    rb"(best_guess,confidence|cluster|dimension_1)(,(dimension_\d+|label|group|x|y|z))*\r?\n)"
)


@dataclass
class Listing:
    """What a source expands to.

    Attributes:
        files: each file to read, once, in natural order within its source.
        named: those of `files` that were asked for by name, and so can never be strays.
        strays: files of no known kind in the folders, and jaxraman's own tables of results.
        root: the folder that names and folder levels are relative to.
        several_folders: whether `root` is only the common parent of folders that were given.
        places: where each file of an archive would be if that were a folder of its name.
        unpacker: keeps those files on disk for as long as this listing lives.
    """

    files: list[Path]
    named: set[Path]
    strays: list[Path]
    root: Path
    several_folders: bool
    places: dict[Path, Path] = field(default_factory=dict)
    unpacker: "Unpacker | None" = None

    def relative(self, path: Path) -> str:
        return os.path.relpath(self.places.get(path, path), self.root).replace(os.sep, "/")


def source_files(source: Source) -> list[Path]:
    """The files that `read` would open for `source`: a file, folder, glob or a list of them."""
    files = list_source(source, unpack=False).files
    return files + list(_envi_values(files))


def list_source(source: Source, unpack: bool = True) -> Listing:
    """Expand `source`, refusing a part of it that matches nothing."""
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not sources:
        raise ReadError("No file or folder was given to read.")
    listing, roots = Listing([], set(), [], Path(), False), []
    found: list[Path] = []
    for path in (Path(each).expanduser() for each in sources):
        if path.is_dir():
            roots.append(path)
            files = sorted(_walk(path, set()), key=_natural)
        elif path.exists():
            roots.append(path.with_suffix("") if _is_archive(path) else path.parent)
            files = [_envi_header(path) or path]
            listing.named.update([] if _is_archive(path) else files)
        else:
            matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
            if not matches:
                raise ReadError(f"There is no file or folder at {path}.")
            roots.append(next(parent for parent in path.parents if not re.search(r"[*?[]", str(parent))))
            matches = [match for match in matches if not match.name.startswith(_HIDDEN)]
            inside = (
                _walk(match, set()) if match.is_dir() else [_envi_header(match) or match] for match in matches
            )
            files = sorted((file for files in inside for file in files), key=_natural)
        if unpack:
            found += _with_archives_opened(files, listing, 0)
        else:
            found += files
            listing.named.update(_archives(files))
    first_spelling = {os.path.abspath(listing.places.get(p, p)): p for p in reversed(found)}  # noqa: PTH100
    _check_places(found, first_spelling, listing)
    kept = set(first_spelling.values()) - _envi_values(found)
    unique = [path for path in dict.fromkeys(found) if path in kept]
    known = {path for path in unique if path in listing.named or (reader_for(path) and not _is_result(path))}
    known -= _exported(known) - listing.named
    listing.files, listing.strays = [p for p in unique if p in known], [p for p in unique if p not in known]
    listing.root = Path(os.path.commonpath([os.path.abspath(root) for root in roots]))  # noqa: PTH100
    listing.several_folders = len(sources) > 1 and not listing.named
    return listing


def _exported(files: set[Path]) -> set[Path]:
    """Instrument files that stand beside their own text export, which may be cropped or in another unit.

    Read as well, they would put one measurement in two folds. A text file of a few lines is only a note.
    """
    natives = [path for path in files if path.suffix.lower() in _OFTEN_EXPORTED]
    texts = {path.with_suffix(""): path for path in files if reader_for(path) == "text"} if natives else {}
    exports = {path: texts.get(path.with_suffix("")) for path in natives}
    return {path for path, text in exports.items() if text and text.is_file() and text.stat().st_size > 2000}


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _archives(files: list[Path]) -> list[Path]:
    """The archives to open. Beside spectra, one is likely their backup, and would give each of them twice."""
    archives = [path for path in files if _is_archive(path)]
    homes = {path.parent for path in archives}
    # A README or a sheet of labels may stand beside archives, as in a download.
    others = [path for path in files if reader_for(path)] if archives else []
    return (
        [] if any(path.parent not in homes or not _NOTES.search(path.stem) for path in others) else archives
    )


def _with_archives_opened(files: list[Path], listing: Listing, nesting: int) -> list[Path]:
    if not (archives := set(_archives(files))):
        return files
    from jaxraman.io.archives import Unpacker

    listing.unpacker = listing.unpacker or Unpacker(_HIDDEN)
    opened = []
    for path in files:
        if path not in archives:
            opened.append(path)
            continue
        folder, place = listing.unpacker.folder(path, nesting), listing.places.get(path, path).with_suffix("")
        members = sorted(_walk(folder, set()), key=_natural)
        listing.places |= {member: place / member.relative_to(folder) for member in members}
        opened += _with_archives_opened(members, listing, nesting + 1)
    return opened


def _check_places(found: list[Path], first_spelling: dict[str, Path], listing: Listing) -> None:
    """An archive and a folder of one name may share files, which are read once; they must not differ."""
    for path in found if listing.places else ():
        first = first_spelling[os.path.abspath(listing.places.get(path, path))]  # noqa: PTH100
        if first != path and not filecmp.cmp(first, path, shallow=False):
            raise ReadError(
                f"{shown(first)} and {shown(path)} differ but would get one name; rename the archive."
            )


def _envi_values(files: list[Path]) -> set[Path]:
    """The files that ENVI headers describe, which are neither strays nor, as .dat, text."""
    if not (headers := [path for path in files if path.suffix.lower() == ".hdr"]):
        return set()
    from jaxraman.io.formats.envi import values_file

    return {values for header in headers if (values := values_file(header))}


def _envi_header(path: Path) -> Path | None:
    if reader_for(path) and path.suffix.lower() != ".dat":
        return None
    from jaxraman.io.formats.envi import header_file

    return header_file(path)


def _is_result(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(_RESULT_HEADINGS.match(stream.readline(4096)))


def _walk(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Every visible file below `folder`, through links but never round a loop of them."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(_HIDDEN)]
    except OSError as error:
        raise ReadError(f"Cannot read {folder}: {error.strerror}.") from error
    for entry in entries:
        if entry.is_dir():
            yield from _walk(folder / entry.name, above | {real})
        elif entry.is_file() or not Path(entry).exists():  # A broken link is reported; a pipe is not opened.
            yield folder / entry.name


def _natural(path: Path) -> tuple[list[str], str]:
    """An order in which 2 comes before 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts], str(path)

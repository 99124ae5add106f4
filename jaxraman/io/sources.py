"""The files that a path, folder or glob stands for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from jaxraman.errors import ReadError
from jaxraman.io.formats import reader_for

PathLike = str | os.PathLike[str]
Source = PathLike | Iterable[PathLike]
_HIDDEN = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
# The first line of a table that predict, suggest, cluster or embed wrote.
_RESULT_HEADINGS = re.compile(
    rb"name,(label,confidence,best_guess,|"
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
    """

    files: list[Path]
    named: set[Path]
    strays: list[Path]
    root: Path
    several_folders: bool

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")


def source_files(source: Source) -> list[Path]:
    """The files that `read` would open for `source`: a file, folder, glob or a list of them."""
    return list_source(source).files


def list_source(source: Source) -> Listing:
    """Expand `source`, refusing a part of it that matches nothing."""
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not sources:
        raise ReadError("No file or folder was given to read.")
    found: list[Path] = []
    named, roots = set(), []
    for path in (Path(each).expanduser() for each in sources):
        if path.is_dir():
            roots.append(path)
            found += sorted(_walk(path, set()), key=_natural)
        elif path.exists():
            roots.append(path.parent)
            found.append(path)
            named.add(path)
        else:
            matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
            if not matches:
                raise ReadError(f"There is no file or folder at {path}.")
            roots.append(next(parent for parent in path.parents if not re.search(r"[*?[]", str(parent))))
            matches = [match for match in matches if not match.name.startswith(_HIDDEN)]
            inside = (_walk(match, set()) if match.is_dir() else [match] for match in matches)
            found += sorted((file for files in inside for file in files), key=_natural)
    first_spelling = {os.path.abspath(path): path for path in reversed(found)}  # noqa: PTH100
    kept = set(first_spelling.values())
    unique = [path for path in dict.fromkeys(found) if path in kept]
    known = {path for path in unique if path in named or (reader_for(path) and not _is_result(path))}
    root = Path(os.path.commonpath([os.path.abspath(root) for root in roots]))  # noqa: PTH100
    files, strays = [p for p in unique if p in known], [p for p in unique if p not in known]
    return Listing(files, named, strays, root, len(sources) > 1 and not named)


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

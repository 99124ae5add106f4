"""Checks on where a command will write, made before its work starts."""

import os
from collections.abc import Hashable, Iterable
from fnmatch import fnmatch
from pathlib import Path

from jaxraman.errors import InputError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse an output that cannot be written, or that is an input or another output, through links too."""
    wanted: dict[Hashable, Path] = {}
    for path in filter(None, outputs):
        if reason := _obstacle(path):
            raise InputError(f"Cannot write {path}: {reason}.")
        if (identity := _identity(path)) in wanted:
            raise InputError(f"{wanted[identity]} and {path} are one file; give each output its own name.")
        wanted[identity] = path
    if not any(path.exists() for path in wanted.values()):
        return
    for source in inputs:
        if (identity := _identity(source)) in wanted:
            raise InputError(f"Cannot write {wanted[identity]}: it is also an input; choose another name.")


def check_outside(output: Path, data: Iterable[str]) -> None:
    """Refuse to write spectra where the next read of `data` would find them beside their originals."""
    target = Path(os.path.realpath(output))
    for source in data:
        if (pattern := Path(os.path.realpath(Path(source).expanduser()))).is_file():
            continue  # `check_outputs` guards a file that is named.
        depth, is_deep = len(pattern.parts), "**" in source
        if target.is_relative_to(pattern) or fnmatch(
            str(target if is_deep else Path(*target.parts[:depth])), str(pattern).replace("**/", "*")
        ):
            raise InputError(
                f"Cannot write {output} inside {source}, which would then hold every spectrum twice; "
                "choose a place outside it."
            )


def _obstacle(path: Path) -> str | None:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        return "it is a folder"
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    if os.path.lexists(target) and not target.is_file():
        return "it is not an ordinary file"
    if target.exists() and not os.access(target, os.W_OK):
        return "it is read-only"
    return None if os.access(target.parent, os.W_OK | os.X_OK) else "its folder is read-only"


def _identity(path: Path) -> Hashable:
    if not path.exists():
        return os.path.normcase(os.path.realpath(path))
    status = path.stat()
    return status.st_dev, status.st_ino

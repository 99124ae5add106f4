"""JAX's persistent compilation cache, which the command line turns on and the library never does."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_UNREADABLE = r"Error reading persistent compilation cache entry for '([\w.<>-]+)'"


def use_compilation_cache() -> None:
    """Keep compiled programs between runs, unless the user has chosen a folder. Call before importing JAX."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ or (folder := private_cache_folder()) is None:
        return
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    # A prediction is a few programs that each compile in under JAX's default threshold of a second.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@contextmanager
def repairing_the_cache() -> Iterator[None]:
    """Delete what JAX finds unreadable, as a kill may leave it. JAX never overwrites an entry."""

    def show(message: Warning | str, *rest: Any, **more: Any) -> None:
        folder = os.environ.get("JAX_COMPILATION_CACHE_DIR")
        if not (folder and (found := re.match(_UNREADABLE, str(message)))):
            return usual(message, *rest, **more)
        # The warning names only the function, so its other shapes are compiled again too.
        for entry in Path(folder).glob(f"{found[1]}-*"):
            entry.unlink(missing_ok=True)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", _UNREADABLE)
        usual, warnings.showwarning = warnings.showwarning, show
        yield


def private_cache_folder() -> Path | None:
    """A folder that only this user can enter, or None: whoever can write to the cache can run code."""
    try:
        chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
        parent = (chosen if chosen.is_absolute() else Path.home() / ".cache") / "jaxraman"
        parent.mkdir(0o700, parents=True, exist_ok=True)
        (folder := parent / "compiled").mkdir(0o700, exist_ok=True)
        own, above = folder.stat(), parent.stat()
    except (OSError, RuntimeError):  # no home, or a read-only one
        return None
    if os.name != "posix":
        return folder
    is_private = own.st_uid == above.st_uid == os.geteuid() and not (
        own.st_mode & 0o077 or above.st_mode & 0o002
    )
    return folder if is_private else None

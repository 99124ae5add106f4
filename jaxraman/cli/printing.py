"""Plain text for the terminal. Results go to standard output; notes and errors to standard error."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from jaxraman.errors import JaxramanWarning

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Print one line of results."""
    _write(text, sys.stdout)


def note(text: str) -> None:
    """Print one line that the user should know."""
    _write(f"Note: {' '.join(text.splitlines())}", sys.stderr)


def complain(text: str) -> None:
    """Print why the command stops."""
    _write(f"Error: {' '.join(text.splitlines())}", sys.stderr)


def say_table(rows: Iterable[Sequence[object]]) -> None:
    """Print indented rows, with their columns lined up."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def counted(count: int, one: str = "spectrum", many: str = "spectra") -> str:
    """Such as "1 spectrum" or "1,200 spectra"."""
    return f"{count:,} {one if count == 1 else many}"


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each distinct `JaxramanWarning` once, as a note. Other warnings show only under ``-W``."""
    seen: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, JaxramanWarning):
            if sys.warnoptions:
                usual(message, category, *place, **more)
        elif str(message) not in seen:
            seen.add(str(message))
            note(str(message))

    with warnings.catch_warnings(action="always", category=JaxramanWarning):
        usual, warnings.showwarning = warnings.showwarning, show
        yield


def _write(text: str, stream: TextIO) -> None:
    """A name from a user's file can neither steer the terminal nor stop the run by its encoding."""
    encoding = stream.encoding or "utf-8"
    visible = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    print(visible.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)

"""The options that override what a reader would guess."""

import codecs
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from jaxraman.errors import InputError

_CHOICES = {"layout": ("rows", "columns", "long"), "decimal": (".", ",")}


def option(name: str, value: object = None) -> str:
    """An option as a message names it, for users of the library and of the command line alike."""
    flag = "--" + name.replace("_", "-").replace("targets", "target")
    return f"{name}= ({flag})" if value is None else f"{name}={value!r} ({flag} {value})"


@dataclass(frozen=True)
class Options:
    """The arguments of `read` that apply to each file, with `axis` already loaded."""

    layout: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    targets: tuple[str, ...] = ()
    dataset: str | None = None
    axis: NDArray[Any] | tuple[float, float] | None = None
    unit: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{option(name)} must be one of {choices}, not {getattr(self, name)!r}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"{option('delimiter')} must be one character, 'tab' or 'space'.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise InputError(f"{option('encoding', self.encoding)} is not a known encoding.") from error

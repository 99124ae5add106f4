"""Choosing labels, groups, names and coordinates among what a table says of each spectrum."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.block import tell
from jaxraman.io.escaping import unescape
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import is_number, number
from jaxraman.io.tables.headings import plain, role


@dataclass(eq=False)
class Field:
    """A column or header row with a cell for each spectrum; `position` counts from 1."""

    heading: str
    position: int
    cells: list[str]
    decimal: str = "."

    @cached_property
    def texts(self) -> NDArray[Any]:
        return np.array([unescape(cell) for cell in self.cells], object)

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.texts) - {None}

    @property
    def repeats(self) -> bool:
        return len(self.distinct) < sum(text is not None for text in self.texts)

    @property
    def is_categorical(self) -> bool:
        """Whether it repeats more than a list of names with a slip or two in it would."""
        return len(self.distinct) <= 0.8 * sum(text is not None for text in self.texts)

    @property
    def is_numeric(self) -> bool:
        return all(number(text, self.decimal) is not None for text in self.distinct)

    @property
    def numbers(self) -> NDArray[np.float64]:
        return np.array([number(cell, self.decimal) for cell in self.cells], float)


def is_called(choice: str | None, heading: str, position: int) -> bool:
    """Whether an option picks this column, by its heading or by its position."""
    if choice is None:
        return False
    return choice in (str(position), unescape(heading)) or plain(choice) == plain(heading) != ""


def with_role(fields: Iterable[Field], *roles: str) -> list[Field]:
    """The fields that have one of `roles`, in the order of `roles`."""
    fields = list(fields)
    return [field for wanted in roles for field in fields if role(field.heading) == wanted]


def described(fields: list[Field], options: Options) -> dict[str, Any]:
    """The `Block` attributes that `fields` supply."""
    label = _picked(fields, options.label_column, "label_column")
    group = _picked(fields, options.group_column, "group_column")
    free = [field for field in fields if field not in (label, group)]
    unit = next((text for field in with_role(free, "unit") for text in field.distinct), None)
    place = [field for field in with_role(free, "x", "y", "z") if field.is_numeric]
    place = place if with_role(free, "x") or not with_role(free, "y") else []  # A lone y is the label.
    place = place or [field for field in with_role(free, "time") if field.is_numeric]
    unknown = [field for field in free if role(field.heading) is None and not field.is_numeric]

    named = with_role(free, "name") + [field for field in with_role(free, "sample") if not field.repeats]
    name = next(iter(named + [field for field in unknown if not field.is_categorical]), None)
    if options.label_column is None:
        stated = [field for field in with_role(free, "label", "kind", "y") if field not in place]
        label = stated[0] if stated else _guessed_label([field for field in unknown if field is not name])
    if options.group_column is None:
        shared = [field for field in with_role(free, "sample", "name") if field.repeats]
        shared = [field for field in shared if plain(field.heading) == "id" or field not in named]
        group = next(iter(with_role(free, "subject", "group") + shared + with_role(free, "replicate")), None)

    def texts(field: Field | None) -> NDArray[Any] | None:
        return field.texts if field is not None and field.distinct else None

    coordinates = np.column_stack([field.numbers for field in place]) if place else None
    found = {"labels": texts(label), "groups": texts(group), "names": texts(name), "unit": unit}
    return {key: value for key, value in {**found, "coordinates": coordinates}.items() if value is not None}


def _picked(fields: list[Field], choice: str | None, name: str) -> Field | None:
    if choice in (None, "none"):
        return None
    for field in fields:
        if is_called(choice, field.heading, field.position):
            return field
    there = listed((field.heading.strip() or field.position for field in fields), 10) or "no others"
    raise ReadError(f"it has no column or header row for {option(name, choice)}; it has {there}.")


def _guessed_label(fields: list[Field]) -> Field | None:
    varied = [field for field in fields if len(field.distinct) > 1]
    likely = [field for field in varied if field.is_categorical] or varied
    if len(likely) > 1:
        headings = listed(field.heading.strip() or field.position for field in likely)
        tell(f"No labels were read, since any of {headings} could be them; set {option('label_column')}.")
    return likely[0] if len(likely) == 1 else None


def unnamed_positions(fields: list[Field]) -> NDArray[np.float64] | None:
    """Coordinates from numeric columns without headings, as map exports have."""
    bare = [field for field in fields if not field.heading.strip() and field.is_numeric]
    usable = [field.numbers for field in bare if is_number(number(field.cells[0], field.decimal))]
    return np.column_stack(usable) if usable else None

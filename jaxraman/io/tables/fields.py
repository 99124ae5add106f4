"""What a table, a sheet or a level of folders says of each spectrum."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman.io.escaping import literal, unescape
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import is_number, number
from jaxraman.io.tables.headings import TARGET_MARK, name_and_unit, plain, role
from jaxraman.spectra.labels import as_text, missing_marks, usual_spellings


@dataclass(eq=False)
class Field:
    """A column, header row, stored array or level of folders, with a cell for each spectrum.

    Attributes:
        position: counts from 1; 0 where an option cannot choose it so.
        source: "file", "sheet" or "folders".
        role: what it is said to hold; by default, what its heading says.
        origin: how messages name it.
        stored: the values as an array file typed them.
        conflict: why it cannot be used, where a sheet gives a spectrum two values.
    """

    heading: str
    position: int
    cells: Sequence[str]
    decimal: str = "."
    source: str = "file"
    role: str | None = None
    origin: str = ""
    stored: NDArray[Any] | None = None
    conflict: str | None = None

    def __post_init__(self) -> None:
        self.heading = unescape(self.heading) or ""
        self.role = self.role or role(self.heading)
        self.origin = self.origin or f"the column {self.title}"

    @classmethod
    def of(cls, values: Any, role: str | None, origin: str, **more: Any) -> Self:
        """A field of values that are not a table's cells, in which None is the only mark for none."""
        texts = as_text(values).tolist()
        cells = {text: literal(text or "") for text in set(texts)}
        return cls(more.pop("heading", ""), 0, [cells[t] for t in texts], role=role, origin=origin, **more)

    @property
    def title(self) -> str:
        return repr(self.heading) if self.heading else str(self.position)

    def at(self, rows: Iterable[int]) -> Self:
        """This field for some rows; blank where a row is -1."""
        return replace(self, cells=[self.cells[row] if row >= 0 else "" for row in rows], stored=None)

    @cached_property
    def texts(self) -> NDArray[Any]:
        """The cells as written, None where blank."""
        texts = {cell: unescape(cell) for cell in set(self.cells)}
        return np.array([texts[cell] for cell in self.cells], object)

    @cached_property
    def meanings(self) -> dict[str, str | None]:
        """What each text stands for: its usual spelling, or None for a placeholder such as "unknown"."""
        texts = set(self.texts) - {None}
        missing = missing_marks(texts, {cell[1:] for cell in set(self.cells) if cell.startswith("'")})
        usual = usual_spellings(self.texts.tolist())
        return {text: None if text in missing else usual.get(text, text) for text in texts}

    @cached_property
    def values(self) -> NDArray[Any]:
        return np.array(list(map(self.meanings.get, self.texts)), object)

    @cached_property
    def distinct(self) -> set[str]:
        return {value for value in self.meanings.values() if value is not None}

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """A number for each value, and -1 for none."""
        numbers = {value: code for code, value in enumerate(sorted(self.distinct))}
        return np.array([numbers.get(value, -1) for value in self.values], np.intp)

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.codes >= 0

    @property
    def repeats(self) -> bool:
        return len(self.distinct) < int(self.known.sum())

    @property
    def is_categorical(self) -> bool:
        """Whether it repeats more than a list of names with a slip or two in it would."""
        return len(set(self.texts) - {None}) <= 0.8 * sum(text is not None for text in self.texts)

    @cached_property
    def is_numeric(self) -> bool:
        return all(number(text, self.decimal) is not None for text in set(self.texts) - {None})

    @property
    def numbers(self) -> NDArray[np.float64]:
        return np.array([number(cell, self.decimal) for cell in self.cells], float)

    def pairs(self, other: "Field") -> NDArray[np.intp]:
        """The distinct pairs of codes, a row each, where both fields have a value."""
        both, size = self.known & other.known, max(len(other.distinct), 1)
        return np.column_stack(np.divmod(np.unique(self.codes[both] * size + other.codes[both]), size))

    def lies_within(self, other: "Field") -> bool:
        """Whether spectra that share a value here always share one there, as samples do their patient."""
        own = self.pairs(other)[:, 0]
        return 0 < len(own) == len(np.unique(own))

    def divides(self, other: "Field") -> bool:
        """Whether most values of `other` occur with several of these."""
        counts = np.unique(self.pairs(other)[:, 1], return_counts=True)[1]
        return 2 * int((counts > 1).sum()) >= len(counts) > 0


def is_called(choice: str | None, heading: str, position: int) -> bool:
    """Whether an option picks this column: by its heading, with or without a unit, or by its position."""
    if choice is None:
        return False
    spellings = {plain(heading.removeprefix(TARGET_MARK)), plain(name_and_unit(heading)[0])}
    return choice in (str(position), unescape(heading)) or plain(choice) in spellings - {""}


def is_chosen(heading: str, position: int, options: Options) -> bool:
    """Whether an option takes this column for labels, groups or a target, so that it is nothing else."""
    choices = (options.label_column, options.group_column, *options.targets)
    return any(is_called(choice, heading, position) for choice in choices if choice != "none")


def with_role(fields: Iterable[Field], *roles: str | None) -> list[Field]:
    """The fields that have one of `roles`, in the order of `roles`."""
    fields = list(fields)
    return [field for wanted in roles for field in fields if field.role == wanted]


def described(fields: list[Field], options: Options) -> dict[str, Any]:
    """A `Block`'s names, coordinates and unit, and the `fields` that are left for `annotating`."""
    free = [field for field in fields if not is_chosen(field.heading, field.position, options)]
    units = with_role(free, "unit")
    place = [field for field in with_role(free, "x", "y", "z") if field.is_numeric]
    place = place if with_role(free, "x") or not with_role(free, "y") else []  # A lone y is the label.
    place = place or [field for field in with_role(free, "time") if field.is_numeric]
    place = place or [field for field in free if _is_bare_position(field)]
    if len(place) == 1 and not place[0].heading and _counts_rows(place[0]):
        place[0].role, place = "aside", []
    names = with_role(free, "name") + [field for field in with_role(free, "sample") if not field.repeats]
    names += [field for field in with_role(free, None) if not field.is_numeric and not field.is_categorical]
    for name in names[:1]:
        name.role = name.role or "name"
    found = {
        "unit": next((text for field in units for text in field.texts if text), None),
        "coordinates": np.column_stack([field.numbers for field in place]) if place else None,
        "names": names[0].texts if names and any(names[0].texts) else None,
        "fields": [field for field in fields if field not in (*units, *place)],
    }
    return {key: value for key, value in found.items() if value is not None}


def of_rows(known: dict[str, Any], rows: list[int]) -> dict[str, Any]:
    """What `described` found, for some of the spectra."""
    return {k: [field.at(rows) for field in v] if k == "fields" else v[rows] for k, v in known.items()}


def _is_bare_position(field: Field) -> bool:
    """Map exports give positions in columns without headings."""
    is_bare = not field.heading and field.origin.startswith("the column")
    return is_bare and is_number(number(field.cells[0], field.decimal)) and field.is_numeric


def _counts_rows(field: Field) -> bool:
    numbers = field.numbers
    return field.cells[0].strip() in ("0", "1") and bool((np.diff(numbers) == 1).all())


def joined(parts: list[tuple[int, list[Field]]]) -> list[Field]:
    """The fields of several files, each with so many spectra, end to end; blank where a file lacks one."""
    if len(parts) == 1:
        return parts[0][1]
    total, start = sum(count for count, _ in parts), 0
    whole: dict[tuple[Any, int], Field] = {}
    for count, fields in parts:
        roles, seen = Counter(field.role for field in fields), Counter[Any]()
        for field in fields:
            # One file's "class" is another's "label".
            is_only = field.role in ("label", "subject", "group", "instrument") and roles[field.role] == 1
            key = (field.role, "" if is_only else plain(field.heading))
            seen[key] += 1
            if (key, seen[key]) not in whole:
                whole[key, seen[key]] = replace(field, cells=[""] * total, stored=None)
            whole[key, seen[key]].cells[start : start + count] = field.cells  # type: ignore[index]
        start += count
    for field in whole.values():
        arrays = [
            f.stored for _, own in parts for f in own if f.origin == field.origin and f.stored is not None
        ]
        if sum(map(len, arrays)) == total:
            are_numbers = all(array.dtype.kind in "fiu" for array in arrays)
            field.stored = np.concatenate(arrays) if are_numbers else field.texts
    return list(whole.values())

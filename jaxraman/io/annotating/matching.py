"""Finding the spectra that the rows of a sheet speak of."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.block import tell
from jaxraman.io.options import Options
from jaxraman.io.tables.fields import Field, is_chosen, with_role
from jaxraman.io.tables.headings import role
from jaxraman.io.tables.table import filled

_NAME, _FILE, _SHORT, _FOLDER, _ALIKE, _PART = range(6)
_IDENTIFYING = ("name", "sample", "subject")
_MOST_WORDS = 12


class Spellings:
    """The ways in which a sheet may name spectra, from the most exact to the least.

    Args:
        names: of the spectra.
        files: the relative path of each one's file.
        fields: what their own tables say, where a sheet may name their samples or patients.
    """

    def __init__(self, names: Sequence[str], files: Sequence[str], fields: list[Field]) -> None:
        self.names, self.files, self.fields = names, files, with_role(fields, *_IDENTIFYING)
        self.exact: list[dict[str, list[int]]] = [{} for _ in range(_ALIKE)]
        for row, (name, file) in enumerate(zip(map(_canonical, names), map(_canonical, files), strict=True)):
            parts = file.casefold().split("/")
            tails = ["/".join(parts[start:]) for start in range(len(parts))]
            short = {*tails, *(posixpath.splitext(tail)[0] for tail in tails)}
            folders = {"/".join(parts[start:stop]) for stop in range(len(parts)) for start in range(stop)}
            for tier, keys in zip(self.exact, ({name}, {file}, short, folders), strict=True):
                for key in keys:
                    tier.setdefault(key, []).append(row)

    @cached_property
    def loose(self) -> list[dict[tuple[str, ...], list[int]]]:
        """By words and numbers alone: whole, as "Sample 1" is sample_01.txt; or in part, as is sample_1_b."""
        whole: dict[tuple[str, ...], list[int]] = {}
        partial: dict[tuple[str, ...], list[int]] = {}
        stems = {_words(PurePosixPath(file).stem) for file in set(self.files)}
        shared = tuple(posixpath.commonprefix(list(stems))) if len(stems) > 1 else ()
        for row, (name, file) in enumerate(zip(self.names, self.files, strict=True)):
            own = name.removeprefix(f"{file}#")
            texts = [
                *posixpath.splitext(file)[0].split("/"),
                "" if name == file or (own != name and own.isdecimal()) else own,
                *(f.texts[row] or "" for f in self.fields),
            ]
            spelled = {_words(text) for text in texts} - {()}
            for key in spelled:
                whole.setdefault(key, []).append(row)
            for key in {part for words in spelled for part in _parts(words, shared)}:
                partial.setdefault(key, []).append(row)
        return [whole, partial]

    def find(self, text: str | None, loosely: bool = True) -> tuple[int, list[int]] | None:
        """The tier that knows `text`, and the spectra it names there."""
        parts = _canonical(text or "").split("/")
        # A sheet may give a longer path than the one below the folder that was read.
        for start in range(len(parts)):
            key = "/".join(parts[start:])
            for level, tier in enumerate(self.exact[: _SHORT if start else None]):
                if rows := tier.get(key if level < _SHORT else key.casefold()):
                    return level, rows
        if loosely and text:
            words = _words(re.sub(r"\.[A-Za-z]{2,4}\d?$", "", text))
            for level, loose in enumerate(self.loose, _ALIKE):
                if rows := loose.get(words):
                    return level, rows
        return None


def _canonical(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./").rstrip("/")


def _words(text: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|\+", unicodedata.normalize("NFKC", text).casefold())
    return tuple(re.sub(r"^0+(?=\d)|\.0$", "", word) for word in words)


def _parts(words: tuple[str, ...], shared: tuple[str, ...]) -> set[tuple[str, ...]]:
    """The runs of words that could name a sample. A bare number does only as the first after `shared`."""
    own = words[len(shared) :] if words[: len(shared)] == shared else words
    first = next(((word,) for word in own if word[0].isdigit()), None)
    words = words[:_MOST_WORDS]
    runs = {words[start:stop] for stop in range(len(words) + 1) for start in range(stop)}
    starts = {run for run in runs if run == words[: len(run)] and run != shared[: len(run)]}
    return {run for run in runs if run == first or not run[0][0].isdigit()} | starts


def sheet_columns(rows: list[list[str]], spectra: Spellings, options: Options) -> list[Field]:
    """The columns of a sheet, under its header if it has one, and below any title."""
    rows = [cells for cells in rows if filled(cells)]
    if not rows:
        raise ReadError("it is empty.")

    def names_a_spectrum(cell: str) -> bool:
        return not is_heading(cell) and bool(spectra.find(cell, loosely=bool(re.search(r"\d", cell))))

    def is_heading(cell: str) -> bool:
        return role(cell) not in (None, "aside", "x", "y", "z") or is_chosen(cell, -1, options)

    least = min(max(map(filled, rows)), 2)
    full = [index for index, cells in enumerate(rows) if filled(cells) >= least]
    first = next((index for index in full if any(map(names_a_spectrum, rows[index]))), len(rows))
    titled = [index for index in full if index < min(first, len(rows) - 1)]
    headed = sorted(titled[:20], key=lambda index: -sum(map(is_heading, rows[index])))
    top = headed[0] if headed and (first < len(rows) or any(map(is_heading, rows[headed[0]]))) else None
    width = max(map(len, rows))
    if top is None:
        head, body = ["name", "label", "group"][width == 1 :], rows[first if first < len(rows) else 0 :]
    else:
        head, body = rows[top], rows[top + 1 :]
        if long := next((cells for cells in body if filled(cells[len(head) :])), None):
            raise ReadError(f"the row of {long[0]!r} has more cells than the header; quote its text.")
    padded = [cells + [""] * (len(head) + width) for cells in [head, *body]]
    fields = [
        Field(padded[0][c], c + 1, [row[c] for row in padded[1:]], source="sheet") for c in range(width)
    ]
    for field in fields:
        field.origin = f"the sheet's column {field.title}"
    return fields


def key_column(fields: list[Field], spectra: Spellings, options: Options) -> Field | None:
    """The column that names the most spectra, if any does. Classes and amounts are no names."""

    def matches(field: Field) -> int:
        is_identifying = field.role in _IDENTIFYING
        is_value = field.role not in (None, "group") or is_chosen(field.heading, field.position, options)
        if not is_identifying and is_value:
            return 0
        loosely = is_identifying or not (field.repeats or (field.is_numeric and field.position > 1))
        return sum(bool(spectra.find(text, loosely)) for text in field.meanings)

    # Numbers in some other column may match by chance, where the names match nothing.
    named = with_role(fields, *_IDENTIFYING)
    others = [field for field in fields if field not in named and not (named and field.is_numeric)]
    counts = {field: matches(field) for field in named + others}
    key = max(counts, key=counts.__getitem__, default=None)
    return key if key is not None and counts[key] else None


def matched(sheets: list[tuple[Field, list[Field]]], spectra: Spellings) -> list[Field]:
    """The columns of some worksheets, each with its key, as one field a heading with a cell a spectrum."""
    whole: dict[tuple[str, int], Field] = {}
    listed_rows = np.zeros(len(spectra.files), bool)
    for key, fields in sheets:
        rows, twice = _matched_rows(key, spectra)
        listed_rows |= rows >= 0
        for field in fields:
            if field is key and key.role not in ("sample", "subject", "group") and not _is_shared(rows):
                continue
            own = field.at(rows.tolist())
            own.role = "sample" if field is key and key.role in (None, "name") else own.role
            clashes = [
                key.texts[a] for a, b in twice if field.values[a] != field.values[b] and field is not key
            ]
            place = (field.heading.casefold(), [f for f in fields if f.heading == field.heading].index(field))
            if other := whole.get(place):
                differs = other.known & own.known & (other.values != own.values)
                clashes += [spectra.names[row] for row in np.flatnonzero(differs)[:1]]
                own = replace(own, cells=[a or b for a, b in zip(own.cells, other.cells, strict=True)])
            own.conflict = other.conflict if other else None
            if clashes:
                own.conflict = (
                    f"The sheet lists {clashes[0]!r} twice, with different values under {field.title}."
                )
            whole[place] = own
    if missed := int((~listed_rows).sum()):
        tell(f"The sheet does not list {missed} of the {len(listed_rows)} spectra; they are unlabelled.")
    return list(whole.values())


def _is_shared(rows: NDArray[np.intp]) -> bool:
    """Whether the rows name samples, each with several spectra, and are more than a list of classes."""
    count = len(np.unique(rows[rows >= 0]))
    return 3 < count < int((rows >= 0).sum())


def _matched_rows(key: Field, spectra: Spellings) -> tuple[NDArray[np.intp], set[tuple[int, int]]]:
    """For each spectrum, the row that names it most exactly, or -1; and the pairs of rows that tie."""
    rows, exactness = np.full(len(spectra.files), -1), np.full(len(spectra.files), -np.inf)
    unmatched, ties = [], []
    for row, text in enumerate(key.texts):
        if (found := spectra.find(text)) is None:
            unmatched += [text] if text else []
            continue
        tier, members = found[0], np.array(found[1])
        files = sorted({spectra.files[member] for member in found[1]})
        is_file = tier == _SHORT or (tier == _ALIKE and _words(text) == _words(PurePosixPath(files[0]).stem))
        if is_file and len(files) > 1 and key.role not in ("sample", "subject"):
            raise ReadError(f"{text!r} could be any of {listed(files)}; give its folder and suffix too.")
        score = -100 * tier + (len(_words(text)) if tier == _PART else 0)
        ties += [(member, rows[member], row, score) for member in members[exactness[members] == score]]
        members = members[exactness[members] < score]
        rows[members], exactness[members] = row, score
    if unmatched:
        tell(f"The sheet lists {listed(unmatched)}, which match no spectrum.")
    return rows, {(first, second) for member, first, second, score in ties if exactness[member] == score}

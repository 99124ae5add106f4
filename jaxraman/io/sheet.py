"""Labels and groups from a sheet that lists files or spectra."""

import posixpath
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.arrays import stored_labels
from jaxraman.io.block import tell
from jaxraman.io.formats import excel, reader_for
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import decoded, records, split
from jaxraman.io.tables.fields import Field, described, is_called, with_role
from jaxraman.io.tables.headings import role
from jaxraman.io.tables.table import filled


def read_sheet(path: Path, names: Sequence[str], files: Sequence[str], options: Options) -> dict[str, Any]:
    """The labels, and the groups if it has them, that the sheet gives each spectrum."""
    if reader_for(path) == "npy":
        return _in_order(
            {"labels": stored_labels(np.array(np.lib.format.open_memmap(path, "r")).ravel())}, names
        )
    spectra = _Spellings(names, files)
    fields = _fields(_rows(path, options), spectra, options)
    candidates = with_role(fields, "name") + fields
    key = max(candidates, key=lambda field: sum(bool(spectra.find(text)) for text in field.distinct))
    by_name = any(map(spectra.find, key.distinct))
    if not by_name and with_role(fields, "name"):
        raise ReadError(
            f"none of its names, such as {key.texts[0]!r}, matches a spectrum such as {names[0]!r}."
        )
    others = [field for field in fields if field is not key or not by_name]
    if by_name and role(key.heading) in ("subject", "sample", "group"):
        others.append(key)
    plain_fields = [field for field in others if role(field.heading) is None and field.distinct]
    if options.label_column is None and len(plain_fields) == 1 and not with_role(others, "label", "kind"):
        options = replace(options, label_column=str(plain_fields[0].position))
    known = {
        field: each for field, each in described(others, options).items() if field in ("labels", "groups")
    }
    if not known:
        headings = listed(field.heading for field in others) or "its columns"
        raise ReadError(f"it is not clear which of {headings} holds labels; set {option('label_column')}.")
    if not by_name:
        return _in_order(known, names)
    rows = _matched_rows(key, spectra, known)
    return {field: np.append(values, np.array(None))[rows] for field, values in known.items()}


def _in_order(known: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    count = len(next(iter(known.values())))
    if count != len(names):
        raise ReadError(f"it names no files, and has {count} rows for {len(names)} spectra.")
    return known


def _rows(path: Path, options: Options) -> list[list[str]]:
    if reader_for(path) == "excel":
        rows = next(iter(excel.worksheets(path).values()))
    else:
        lines = records(decoded(path, options.encoding))
        delimiter = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
        rows = [split(line, delimiter) for line in lines if not line.startswith("sep=")]
    return [cells for cells in rows if filled(cells)]


def _fields(rows: list[list[str]], spectra: "_Spellings", options: Options) -> list[Field]:
    if not rows:
        raise ReadError("it is empty.")
    first = next((i for i, cells in enumerate(rows) if any(map(spectra.find, cells))), len(rows))
    least = min(max(map(filled, rows)), 2)
    titled = [i for i in range(min(first, len(rows) - 1)) if filled(rows[i]) >= least]
    headed = [
        i
        for i in titled
        if any(
            role(cell) not in (None, "aside") or is_called(options.label_column, cell, 0) for cell in rows[i]
        )
    ]
    top = next(iter(headed or (titled if first < len(rows) else [])), None)
    width = max(map(len, rows))
    if top is None:
        head, body = ["name", "label", "group"][width == 1 :], rows[first if first < len(rows) else 0 :]
    else:
        head, body = rows[top], rows[top + 1 :]
        if long := next((cells for cells in body if filled(cells[len(head) :])), None):
            raise ReadError(f"the row of {long[0]!r} has more cells than the header; quote its text.")
    padded = [cells + [""] * (len(head) + width) for cells in [head, *body]]
    return [Field(padded[0][c], c + 1, [cells[c] for cells in padded[1:]]) for c in range(width)]


def _canonical(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./").rstrip("/")


class _Spellings:
    """The ways in which a sheet may name spectra, from the most exact to the least."""

    def __init__(self, names: Sequence[str], files: Sequence[str]) -> None:
        self.files = files
        self.tiers: list[dict[str, list[int]]] = [{} for _ in range(4)]
        for row, (name, file) in enumerate(zip(map(_canonical, names), map(_canonical, files), strict=True)):
            parts = file.casefold().split("/")
            tails = ["/".join(parts[start:]) for start in range(len(parts))]
            short = {*tails, *(posixpath.splitext(tail)[0] for tail in tails)}
            folders = {"/".join(parts[start:stop]) for stop in range(len(parts)) for start in range(stop)}
            for tier, keys in zip(self.tiers, ({name}, {file}, short, folders), strict=True):
                for key in keys:
                    tier.setdefault(key, []).append(row)

    def find(self, text: str | None) -> tuple[int, list[int]] | None:
        """The tier that knows `text`, and the spectra it names there."""
        parts = _canonical(text or "").split("/")
        # A sheet may give a longer path than the one below the folder that was read.
        for start in range(len(parts)):
            key = "/".join(parts[start:])
            for level, tier in enumerate(self.tiers[: 2 if start else None]):
                if rows := tier.get(key if level < 2 else key.casefold()):
                    return level, rows
        return None


def _matched_rows(key: Field, spectra: _Spellings, known: dict[str, Any]) -> NDArray[np.intp]:
    """For each spectrum, the row of the sheet that names it most exactly, or -1."""
    rows, tiers = np.full(len(spectra.files), -1), np.full(len(spectra.files), len(spectra.tiers))
    unmatched = []
    for row, text in enumerate(key.texts):
        if (found := spectra.find(text)) is None:
            unmatched += [text] if text else []
            continue
        tier, members = found[0], np.array(found[1])
        files = sorted({spectra.files[member] for member in members})
        if tier == 2 and len(files) > 1:
            raise ReadError(f"{text!r} could be any of {listed(files)}; give its folder and suffix too.")
        for other in set(rows[members[tiers[members] == tier]]):
            if any(values[other] != values[row] for values in known.values()):
                raise ReadError(f"it lists {text!r} twice, with different labels or groups.")
        members = members[tiers[members] > tier]
        rows[members], tiers[members] = row, tier
    if unmatched:
        tell(f"The sheet of labels lists {listed(unmatched)}, which match no spectrum.")
    if missed := int((rows < 0).sum()):
        tell(f"The sheet of labels does not list {missed} of the {len(rows)} spectra; they are unlabelled.")
    return rows

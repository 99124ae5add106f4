"""The one place that gives spectra their names, labels, groups, targets and instruments."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.annotating.amounts import are_measured, target_table
from jaxraman.io.annotating.folders import folder_fields
from jaxraman.io.annotating.groups import likely_groups
from jaxraman.io.annotating.labels import likely_labels
from jaxraman.io.block import Block, tell
from jaxraman.io.options import Options, option
from jaxraman.io.tables.fields import Field, is_called, with_role
from jaxraman.io.tables.headings import plain, with_unit
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import DOUBTFUL_MARKS, as_labels


def spectrum_names(own: NDArray[Any] | None, files: list[str]) -> list[str]:
    """The file's path, with "#" and a name or index where it holds several. A lone file keeps its names."""
    sizes, seen = Counter(files), Counter[str]()
    names = []
    for name, file in zip([None] * len(files) if own is None else own, files, strict=True):
        if name is not None and len(sizes) == 1:
            names.append(name)
        else:
            names.append(file if sizes[file] == 1 else f"{file}#{seen[file] if name is None else name}")
        seen[file] += 1
    return names


def annotated(
    spectra: Spectra, files: list[str], fields: list[Field], folders: str | None, options: Options
) -> Spectra:
    """`spectra` with what the options pick, or else what is likeliest, among `fields` and the folders.

    Args:
        spectra: with their names.
        files: the relative path of each spectrum's file.
        fields: the sheet's, if there is one, and then the files' own.
        folders: what the levels of folders mean, if the user has said.
        options: the columns that the user has chosen.
    """
    fields = [*fields, *folder_fields(files, folders)]
    told = [field for field in fields if field.source == "folders" and folders is not None]
    label = _picked(fields, options.label_column, "label_column")
    group = _picked(fields, options.group_column, "group_column")
    targets = {name: _target(fields, name) for name in options.targets}
    free = [field for field in fields if field not in (label, group, *targets.values())]
    stated = [label] if label else with_role(free, "label", "y", "amount")
    measured = [field for field in stated if field.role == "amount" or are_measured(field, options)]
    free = [field for field in free if field not in measured]
    amounts = list(targets.values()) or measured

    if options.label_column is None:
        label = likely_labels(free, told, amounts)
    if label and are_measured(label, options):
        amounts = amounts or [label]
        label = None
    free = [field for field in free if field is not label and field not in amounts]
    if options.group_column is None:
        if not any(field.source == "sheet" for field in with_role(free, "subject", "group")):
            group = next(iter(with_role(told, "subject")), None)
        group = group or likely_groups(free, label, amounts, spectra, None if folders == "none" else files)
    instrument = next((field for field in with_role(free, "instrument") if field.distinct), None)

    chosen = {"labels": label, "groups": group, "instruments": instrument}
    used = {part: field for part, field in chosen.items() if field is not None and field.distinct}
    for field in (*used.values(), *amounts):
        if field.conflict:
            raise ReadError(field.conflict)
    sheet = [field for field in fields if field.source == "sheet"]
    is_sheet_used = any(field.source == "sheet" for field in (*used.values(), *amounts))
    if sheet and not is_sheet_used and options.label_column != "none":
        raise ReadError(
            f"It is not clear which of the sheet's columns {listed(f.title for f in sheet)} to use; "
            f"set {option('label_column')}, or {option('targets')} for amounts."
        )
    known: dict[str, Any] = {part: _values(field, part) for part, field in used.items()}
    origins = {part: field.origin for part, field in used.items()}
    if amounts:
        known["targets"] = target_table(amounts, list(targets), options)
        origins["targets"] = listed(dict.fromkeys(field.origin for field in amounts))
    return spectra.replace(**known, origins=origins)


def _picked(fields: list[Field], choice: str | None, name: str) -> Field | None:
    if choice is None or choice == "none":
        return None
    # The reader of an array file has already followed the option.
    stored = with_role(fields, "label" if name == "label_column" else "subject")
    if found := _called(fields, choice) + [field for field in stored if field.stored is not None]:
        return found[0]
    raise ReadError(f"There is no column or header row for {option(name, choice)}; {_what_there_is(fields)}.")


def _target(fields: list[Field], name: str) -> Field:
    found = _called(fields, name) or [field for field in with_role(fields, "amount") if not field.heading]
    if not found:
        raise ReadError(
            f"There is no column or header row for {option('targets', name)}; {_what_there_is(fields)}. "
            f"A sheet of amounts is given by {option('labels')}."
        )
    if rivals := [field for field in found[1:] if field.source == found[0].source]:
        raise ReadError(f"The target {name!r} could be {found[0].origin} or {rivals[0].origin}; say which.")
    return found[0]


def _called(fields: list[Field], choice: str) -> list[Field]:
    """Those that have exactly this heading or, if none has, those that it otherwise picks."""
    exact = [field for field in fields if field.heading == choice]
    return exact or [field for field in fields if is_called(choice, field.heading, field.position or -1)]


def _what_there_is(fields: list[Field]) -> str:
    titles = [field.title for field in fields if field.heading or field.position]
    return f"there are {listed(titles, 10)}" if titles else "there are only spectra"


def _values(field: Field, part: str) -> NDArray[Any]:
    """The field's values, once the user knows what was read other than as written."""
    if field.stored is not None and field.stored.dtype.kind in "fiub":
        return field.stored
    meanings = sorted(field.meanings.items())
    if marks := [repr(text) for text, meaning in meanings if meaning is None]:
        tell(f"Among the {part}, {listed(marks)} was read as none.")
    if slips := [f"{text!r} as {usual!r}" for text, usual in meanings if usual not in (None, text)]:
        tell(f"Among the {part}, spellings were joined: {listed(slips)}.")
    if part == "labels" and field.stored is None:
        written = set(map(str.strip, field.cells))
        if doubtful := sorted(field.distinct & written & DOUBTFUL_MARKS - {"-", "-1"}):
            tell(f"The label {doubtful[0]!r} was kept as a class; leave its cells blank if it means none.")
        cases = Counter(value.casefold() for value in field.distinct if plain(value))
        if alike := sorted(value for value in field.distinct if cases[value.casefold()] > 1):
            tell(f"The labels {listed(alike)} differ only in case, and were kept apart as Co and CO must be.")
    return field.values


def stored_fields(block: Block) -> list[Field]:
    """All that a block says of its spectra, as fields."""
    fields = list(block.fields)
    for part, role in (("labels", "label"), ("groups", "subject"), ("instruments", "instrument")):
        if (values := getattr(block, part)) is not None:
            stored = as_labels(values)
            if stored.shape != (count := len(np.atleast_2d(block.intensity)),):
                raise ReadError(f"it has {count} spectra, but its {part} have shape {stored.shape}.")
            fields.append(Field.of(stored, role, f"the stored {part}", stored=stored))
    for name, column in ({} if block.targets is None else block.targets).items():
        unit = block.targets.attrs.get("units", {}).get(name)
        heading = with_unit(str(name), unit) if "units" in block.targets.attrs else str(name)
        cells = ["" if value != value else repr(value) for value in column.astype(float).tolist()]
        fields.append(Field(heading, 0, cells, role="amount", origin="the stored amounts"))
    return fields

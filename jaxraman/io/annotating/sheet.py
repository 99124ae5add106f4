"""A sheet that lists files, spectra or samples, with their labels, groups or amounts."""

from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError, listed
from jaxraman.io.annotating.matching import Spellings, key_column, matched, sheet_columns
from jaxraman.io.arrays import stored_labels
from jaxraman.io.block import tell
from jaxraman.io.formats import excel, reader_for
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import decoded, records, split
from jaxraman.io.tables.fields import Field, is_chosen, with_role
from jaxraman.io.tables.table import filled


def read_sheet(path: Path, spectra: Spellings, options: Options) -> list[Field]:
    """The sheet's columns, with a cell for each spectrum."""
    if reader_for(path) == "npy":
        labels = stored_labels(np.array(np.lib.format.open_memmap(path, "r")).ravel())
        return _in_order(
            [Field.of(labels, "label", path.name, source="sheet", stored=labels)], spectra, options
        )
    grids = excel.worksheets(path) if reader_for(path) == "excel" else {"": _rows(path, options)}
    grids = {name: rows for name, rows in grids.items() if any(map(filled, rows))} or {"": []}
    sheets = {name: sheet_columns(rows, spectra, options) for name, rows in grids.items()}
    keyed = [(key, fields) for fields in sheets.values() if (key := key_column(fields, spectra, options))]
    if keyed:
        return matched(keyed, spectra)
    fitting = [fields for fields in sheets.values() if len(fields[0].cells) == len(spectra.names)]
    if len(sheets) > 1 and len(fitting) != 1:
        raise ReadError(
            f"none of its worksheets {listed(sheets)} names a spectrum such as {spectra.names[0]!r}."
        )
    return _in_order(next(iter(fitting or sheets.values())), spectra, options)


def _rows(path: Path, options: Options) -> list[list[str]]:
    lines = records(decoded(path, options.encoding))
    delimiter = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    return [split(line, delimiter) for line in lines if not line.startswith("sep=")]


def _in_order(fields: list[Field], spectra: Spellings, options: Options) -> list[Field]:
    """A sheet that names no spectrum is taken row by row, unless it was meant to name them."""
    files = set(spectra.files)
    is_bare_matrix = len(files) == 1 and all(name.startswith(f"{min(files)}#") for name in spectra.names)
    free = [field for field in fields if not is_chosen(field.heading, field.position, options)]
    names = with_role(free, "name") if is_bare_matrix else with_role(free, "name", "sample", "subject")
    if not is_bare_matrix and len(fields) > 1:
        unheaded = [field for field in with_role(free, None) if field.distinct and not field.repeats]
        names += [field for field in unheaded if not field.is_numeric or field.position == 1]
    if names and not (is_bare_matrix and names[0].heading.casefold() == "id"):
        raise ReadError(
            f"none of its names, such as {names[0].texts[0]!r}, matches a spectrum such as "
            f"{spectra.names[0]!r}; add a column of file names."
        )
    if (count := len(fields[0].cells)) != len(spectra.names):
        raise ReadError(f"it names no files, and has {count} rows for {len(spectra.names)} spectra.")
    if len(files) > 1:
        tell(f"The sheet names no files, so its rows were taken in order: {listed(spectra.names, 3)}.")
    for field in fields:
        field.origin += ", row by row"
    return fields

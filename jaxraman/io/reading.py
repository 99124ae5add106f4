"""`read`: from files to `Spectra`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError, ReadError, listed
from jaxraman.io.annotating.deciding import annotated, spectrum_names, stored_fields
from jaxraman.io.annotating.matching import Spellings
from jaxraman.io.annotating.sheet import read_sheet
from jaxraman.io.axes import to_spectra
from jaxraman.io.block import NotSpectraError, tell
from jaxraman.io.formats import blaming, read_blocks, reader_for
from jaxraman.io.merging import Part, merged, unify_units, without_short_files
from jaxraman.io.options import Options, option
from jaxraman.io.sources import Listing, PathLike, Source, list_source
from jaxraman.io.tables.cells import decoded
from jaxraman.io.tables.delimited import delimited_table
from jaxraman.io.tables.fields import joined
from jaxraman.spectra import Spectra, interpolate

_PAPERWORK = re.compile(
    r"(?<![a-z])(read_?me|licen[cs]e|notes?|(change)?log|info(rmation)?|header|meta(data)?|labels?|"
    r"protocol|description|settings|manifest|citation|requirements)(?![a-z])",
    re.IGNORECASE,
)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def read(
    source: Source,
    *,
    labels: PathLike | None = None,
    folders: str | None = None,
    layout: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    targets: str | Sequence[str] | None = None,
    dataset: str | None = None,
    axis: PathLike | None = None,
    unit: str | None = None,
    laser: float | None = None,
    raman_shift: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Spectra:
    """Read spectra from a file, a folder tree, a glob, or a list of these.

    Files whose axes differ are resampled onto their common range, and stray files in a folder are
    skipped; both are reported as a `JaxramanWarning`. Each option overrides a guess, and
    `Spectra.origins` says where the labels, groups, targets and instruments were found.

    Args:
        source: what to read.
        labels: a sheet with a file, spectrum or sample in each row, and its label, group or amounts.
        folders: what the folder levels mean, such as "label/group" or "skip/group/label"; or "none".
        layout: where a table has its spectra: "rows", "columns" or "long".
        label_column: the heading or position (from 1) of the labels' column or header row; or "none".
        group_column: the same for groups.
        targets: the headings or positions of measured amounts, in the tables or in the sheet.
        dataset: the worksheet, array, column, WITec graph or OPUS block that holds the spectra.
        axis: a file of axis values, or "FIRST:LAST" for even steps, for spectra saved without an axis.
        unit: the unit that the files' axis is in, such as "cm-1" or "nm".
        laser: the laser line in nm, which turns an axis in nm or absolute wavenumbers into Raman shift.
        raman_shift: do that by the laser line that each file records.
        delimiter: the character between cells; or "tab" or "space".
        decimal: the decimal mark, "." or ",".
        encoding: the text encoding, such as "shift_jis".

    Raises:
        ReadError: a file is damaged or ambiguous; the message names it, and the option that settles it.
    """
    if laser is not None and not 100 <= laser <= 5000:
        raise InputError(f"{option('laser', laser)} is not a laser line in nm, such as 532 or 785.")
    options = Options(
        layout=layout,
        label_column=None if label_column is None else str(label_column),
        group_column=None if group_column is None else str(group_column),
        targets=tuple(map(str, [targets] if isinstance(targets, str) else targets or ())),
        dataset=dataset,
        axis=None if axis is None else _given_axis(axis, Options(decimal=decimal, encoding=encoding)),
        unit=unit,
        delimiter=_DELIMITER_NAMES.get(delimiter or "", delimiter),
        decimal=decimal,
        encoding=encoding,
    )
    listing = list_source(source)
    for side in (Path(path) for path in (labels, axis) if path is not None and Path(path).is_file()):
        others = [path for path in listing.files if path.name != side.name or not side.samefile(path)]
        if not others and reader_for(side) == "excel":
            labels = None  # A workbook's other worksheets are read with its spectra.
        else:
            listing.files = others
    own = options if labels is None else replace(options, label_column=None, group_column=None)
    parts = _parts(listing, own)
    unify_units(parts, laser, raman_shift)
    parts = without_short_files(parts)
    spectra = merged(parts)
    files = [file for part in parts for file in [part.file] * len(part.spectra)]
    names = spectrum_names(spectra.names, files)
    fields = joined([(len(part.spectra), part.fields) for part in parts])
    if labels is not None:
        with blaming(Path(labels)):
            fields = read_sheet(Path(labels).expanduser(), Spellings(names, files, fields), options) + fields
    return annotated(spectra.replace(names=names), files, fields, folders, options)


def _given_axis(axis: PathLike, options: Options) -> NDArray[Any] | tuple[float, float]:
    if ends := re.fullmatch(r"(-?\d+\.?\d*):(-?\d+\.?\d*)", str(axis)):
        return float(ends[1]), float(ends[2])
    path = Path(axis).expanduser()
    with blaming(path):
        if reader_for(path) == "npy":
            values = np.array(np.lib.format.open_memmap(path, "r"), float)
        else:
            values = delimited_table(decoded(path, options.encoding), options).values
        if values.size != max(values.shape):
            raise ReadError(f"{option('axis')} must be one row or column of numbers, not {values.shape}.")
    return values.ravel()


def _parts(listing: Listing, options: Options) -> list[Part]:
    parts: list[Part] = []
    strays, copies = [listing.relative(path) for path in listing.strays], []
    exported = {path.with_suffix("") for path in listing.files if reader_for(path) != "closed"}
    by_stem: dict[Path, Part] = {}
    for path in listing.files:
        file, stem, reader = listing.relative(path), path.with_suffix(""), reader_for(path)
        if path not in listing.named and _PAPERWORK.fullmatch(path.stem):
            strays.append(file)
            continue
        try:
            with blaming(path):
                own = [
                    Part(
                        file,
                        to_spectra(block, options),
                        block.laser,
                        stored_fields(block),
                        bool(options.unit or block.unit),
                    )
                    for block in read_blocks(path, options)
                ]
        except ReadError as error:
            is_stray = isinstance(error, NotSpectraError) or (
                reader in ("text", "excel") and _PAPERWORK.search(path.stem)
            )
            if path in listing.named or not (is_stray or (reader == "closed" and stem in exported)):
                raise
            strays.append(file)
            continue
        other = by_stem.setdefault(stem, own[0])
        if other.file != file and len(own) == 1 and _same_measurement(other.spectra, own[0].spectra):
            copies.append(file)
        else:
            parts += own
    if not parts:
        others = f", only {listed(strays)}" if strays else ""
        raise ReadError(f"There are no files of spectra in {listing.root}{others}.")
    if strays:
        tell(f"Skipped files that are not spectra of a readable kind: {listed(strays)}.")
    if copies:
        tell(f"Skipped second exports of measurements already read: {listed(copies)}.")
    return parts


def _same_measurement(first: Spectra, second: Spectra) -> bool:
    """Whether two files of one name hold the same numbers; read twice, they would leak across folds."""
    if first.shape != second.shape:
        return False
    ours, theirs = first.intensity, interpolate(second.intensity, second.axis, first.axis)
    return bool(np.abs(ours - theirs).max() <= 1e-3 * np.ptp(ours))

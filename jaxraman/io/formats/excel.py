"""Workbooks."""

import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError, listed
from jaxraman.io.annotating.matching import Spellings, key_column, matched, sheet_columns
from jaxraman.io.block import MAX_VALUES, Block, check_archive, check_size
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import decimal_mark
from jaxraman.io.tables.fields import joined
from jaxraman.io.tables.layouts import table_blocks
from jaxraman.io.tables.orange import orange_header
from jaxraman.io.tables.table import body_span, filled, header_rows, model_row, parsed_body, samples

_MAX_CELLS = MAX_VALUES // 16
_MOST_SPARSE_CELLS = 2**24


def read(path: Path, options: Options) -> list[Block]:
    sheets = worksheets(path)
    chosen = [options.dataset] if options.dataset in sheets else list(sheets)
    own = replace(options, dataset=None) if options.dataset in sheets else options
    found, faults = {}, {}
    for name in chosen:
        try:
            found[name] = _sheet_blocks(sheets[name], own)
        except ReadError as error:
            faults[name] = error
    sizes = {name: sum(map(filled, rows)) for name, rows in sheets.items()}
    largest = max(chosen, key=lambda name: (sizes[name], name in found), default=None)
    # A small sheet of notes may be passed over; the workbook's largest may not.
    if largest not in found:
        raise faults.get(largest or "", ReadError("it has no worksheet."))
    others = {
        name: rows
        for name, rows in sheets.items()
        if name != largest and 0 < 4 * sizes[name] < sizes[largest]
    }
    describing = _described(found[largest], others, path, own)
    if len(rivals := [name for name in found if name not in describing]) > 1:
        raise ReadError(f"the sheets {listed(rivals)} each hold spectra; choose with {option('dataset')}.")
    return found[largest]


def _described(
    blocks: list[Block], sheets: dict[str, list[list[str]]], path: Path, options: Options
) -> list[str]:
    """Add to `blocks` what other worksheets say of their spectra, and return those that do."""
    fields = joined([(len(block.intensity), block.fields) for block in blocks])
    names = [n or "" for b in blocks for n in ([""] * len(b.intensity) if b.names is None else b.names)]
    spectra, keyed = Spellings(names, [""] * len(names), fields), {}
    for name, rows in sheets.items():
        with suppress(ReadError):
            columns = sheet_columns(rows, spectra, options)
            if key := key_column(columns, spectra, options):
                keyed[name] = key, columns
    start = 0
    added = (
        [replace(field, source="file", position=0) for field in matched(list(keyed.values()), spectra)]
        if keyed
        else []
    )
    for block in blocks:
        block.fields += [field.at(range(start, start + len(block.intensity))) for field in added]
        start += len(block.intensity)
    return list(keyed)


def worksheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells of each worksheet from its first row on, as the text that a CSV export would hold."""
    calamine = require("python_calamine", "formats", "Reading workbooks")
    if zipfile.is_zipfile(path):
        check_archive(path)
        _check_extent(path)
    grids = {}
    with calamine.CalamineWorkbook.from_path(str(path)) as book:
        for name in book.sheet_names:
            has_merges = path.suffix.lower() != ".ods"
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            top, left = sheet.start or (0, 0)
            rows = [list[str]()] * top + [[_text(cell) for cell in row] for row in sheet.to_python()]
            for (first, start), (last, stop) in sheet.merged_cell_ranges if has_merges else ():
                _fill_merged(rows[first : last + 1], start - left, stop + 1 - left)
            grids[name] = rows
    return grids


def _fill_merged(rows: list[list[str]], start: int, stop: int) -> None:
    """Give each cell of a merged range its text, unless that is a title, which has its row to itself."""
    if not rows or not 0 <= start < len(rows[0]) or (stop - start > 1 and filled(rows[0]) == 1 and not start):
        return
    for cells in rows:
        cells[start:stop] = [rows[0][start]] * len(cells[start:stop])


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _check_extent(path: Path) -> None:
    """calamine allocates the whole rectangle out to the farthest cell, however few are filled."""
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            xml = archive.read(name)
            # A cell that is only formatted closes its own tag, and takes no room.
            cells = re.findall(rb' r="([A-Z]{1,4})(\d{1,10})"[^>/]*>', xml)
            letters = max({column for column, _ in cells}, key=lambda s: (len(s), s), default=b"")
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            rows = max(map(int, {row for _, row in cells}), default=0)
            check_size(rows * columns, _MAX_CELLS, "cells")
            if rows * columns > max(_MOST_SPARSE_CELLS, 100 * len(cells)):
                raise ReadError(
                    f"a stray cell stretches a worksheet to row {rows:,} and column {letters.decode()}, "
                    "which would take too much memory; delete the rows and columns beyond its table."
                )


def _sheet_blocks(grid: list[list[str]], options: Options) -> list[Block]:
    lines = [line for line, cells in enumerate(grid, 1) if filled(cells)]
    rows = [grid[line - 1] for line in lines]
    extra, roles = orange_header(rows[:3])
    del rows[1 : 1 + extra], lines[1 : 1 + extra]
    sampled = [rows[index] for index in samples(len(rows))]
    decimal = options.decimal or decimal_mark(cell for cells in sampled for cell in cells)
    model = model_row(sampled, decimal)
    if model is None:
        raise ReadError("it holds no table of numbers.")
    span = body_span(rows.__getitem__, len(rows), model, decimal)
    table = parsed_body(rows[span.start : span.stop], lines[span.start : span.stop], model, decimal)
    above = rows[: span.start]
    head = header_rows(above, model, decimal)
    return table_blocks(replace(table, head=head, above=above[-1] if above else [], roles=roles), options)

"""Workbooks."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError, listed
from jaxraman.io.block import MAX_VALUES, Block, check_archive, check_size
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import decimal_mark
from jaxraman.io.tables.layouts import table_blocks
from jaxraman.io.tables.table import body_span, filled, header_rows, model_row, parsed_body, samples

_MAX_CELLS = MAX_VALUES // 16


def read(path: Path, options: Options) -> list[Block]:
    sheets = worksheets(path)
    if options.dataset in sheets:
        return _sheet_blocks(sheets[options.dataset], replace(options, dataset=None))
    found, faults = {}, []
    for name, rows in sheets.items():
        try:
            found[name] = _sheet_blocks(rows, options)
        except ReadError as error:
            faults.append((sum(map(filled, rows)), error))
    size, fault = max(faults, key=lambda each: each[0], default=(0, ReadError("it has no worksheet.")))
    # A small sheet of notes may be passed over; the workbook's largest may not.
    if not found or size > max(sum(map(filled, sheets[name])) for name in found):
        raise fault
    if len(found) > 1:
        raise ReadError(f"the sheets {listed(found)} each hold spectra; choose with {option('dataset')}.")
    return found.popitem()[1]


def worksheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells of each worksheet, as the text that a CSV export would hold."""
    calamine = require("python_calamine", "formats", "Reading workbooks")
    if zipfile.is_zipfile(path):
        check_archive(path)
        _check_extent(path)
    with calamine.CalamineWorkbook.from_path(str(path)) as book:
        grids = {n: book.get_sheet_by_name(n, load_merged_cells=False).to_python() for n in book.sheet_names}
    return {name: [[_text(cell) for cell in row] for row in grid] for name, grid in grids.items()}


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _check_extent(path: Path) -> None:
    """calamine allocates the whole rectangle out to the farthest cell, however few are filled."""
    with zipfile.ZipFile(path) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            xml = archive.read(name)
            letters = max(
                set(re.findall(rb' r="([A-Z]{1,4})\d', xml)), key=lambda s: (len(s), s), default=b""
            )
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            rows = max(map(int, re.findall(rb'row r="(\d{1,10})"', xml)), default=0)
            check_size(rows * columns, _MAX_CELLS, "cells")


def _sheet_blocks(grid: list[list[str]], options: Options) -> list[Block]:
    lines = [line for line, cells in enumerate(grid, 1) if filled(cells)]
    rows = [grid[line - 1] for line in lines]
    sampled = [rows[index] for index in samples(len(rows))]
    decimal = options.decimal or decimal_mark(cell for cells in sampled for cell in cells)
    model = model_row(sampled, decimal)
    if model is None:
        raise ReadError("it holds no table of numbers.")
    span = body_span(rows.__getitem__, len(rows), model, decimal)
    table = parsed_body(rows[span.start : span.stop], lines[span.start : span.stop], model, decimal)
    above = rows[: span.start]
    head = header_rows(above, model, decimal)
    return table_blocks(replace(table, head=head, above=above[-1] if above else []), options)

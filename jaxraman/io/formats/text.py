"""Delimited text, with the headers of Renishaw, WITec, Horiba, B&W Tek, Ocean Optics, Wasatch and RRUFF."""

import re
from dataclasses import replace
from pathlib import Path

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import Block
from jaxraman.io.formats import jcamp
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import decoded
from jaxraman.io.tables.delimited import delimited_table
from jaxraman.io.tables.large import large_table
from jaxraman.io.tables.layouts import table_blocks
from jaxraman.io.tables.table import Table

_UNIT_SETTINGS = (
    r"^#AxisType\[\d\]=\s*Spectr\s+#AxisUnit\[\d\]=(.+)",
    r"^\W*X\W?(?:Axis)?\W?(?:Units?|mode|DataKind)\s*[=:,;\t](.+)",
    r"^#(?:Range|Spectro) \((.+?)\)",
)
_TRUEMATCH = re.compile(r"(?im)^\W?\[SpectrumHeader\]")
_OCEAN = re.compile(r">+Begin (Processed )?Spectral Data")
_LASER = re.compile(
    r"^\W*(?:laser|excitation)[ _]?(?:wavelength|line)?(?: ?[(\[]nm[)\]])?[=:,;\s]+"
    r"(\d{3,4}(?:[.,]\d+)?)(?!\d| ?(?:mW|%))",
    re.IGNORECASE | re.MULTILINE,
)


def read(path: Path, options: Options) -> list[Block]:
    if table := large_table(path, options):
        return _blocks(table, options)
    text = decoded(path, options.encoding)
    if re.search(r"(?im)^\s*##JCAMP", text[:2000]):
        return jcamp.parse(text)
    if _TRUEMATCH.search(text, 0, 2000):
        return [block for section in _TRUEMATCH.split(text)[1:] for block in _particle(section, options)]
    return _blocks(delimited_table(text, options), options)


def _particle(section: str, options: Options) -> list[Block]:
    """WITec TrueMatch gives each particle a header and a table of its own."""
    notes, *data = re.split(r"(?im)^\W*SpectrumData\W*$", section, maxsplit=1)
    title = re.search(r"(?m)^Title\s*=(.*)", notes)
    if not data:
        raise ReadError("one of its headers has no [SpectrumData], so it is cut short.")
    blocks = _blocks(
        replace(delimited_table(data[0], options), notes=notes), replace(options, layout="columns")
    )
    for block in blocks:
        block.names = [title[1].strip()] * len(block.intensity) if title and title[1].strip() else None
    return blocks


def _blocks(table: Table, options: Options) -> list[Block]:
    notes = table.notes
    if "#Acq. time" in notes and len(table.first) > 3 and not table.first[0].strip():
        options = replace(options, layout=options.layout or "rows")  # A Horiba map or series.
    if (size := re.search(r"(?m)^(?:SizeGraph|SpectrumSize) = (\d{1,9})\b", notes)) and int(size[1]) > len(
        table.values
    ):
        raise ReadError(f"it has {len(table.values)} of its {size[1]} points, so it is cut short.")
    blocks = table_blocks(table, options)
    laser = _LASER.search(notes)
    for block in blocks:
        block.unit = block.unit or _stated_unit(notes)
        block.laser = float(laser[1].replace(",", ".")) if laser else None
    return blocks


def _stated_unit(notes: str) -> str | None:
    for pattern in _UNIT_SETTINGS:
        if (match := re.search(pattern, notes, re.IGNORECASE | re.MULTILINE)) and unit_in(match[1]):
            return unit_in(match[1])
    return "nm" if _OCEAN.search(notes) else None

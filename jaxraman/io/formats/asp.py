"""Agilent (A2 Technologies) text: the count, first x, last x and three settings, then a value a line."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError
from jaxraman.io.block import Block, NotSpectraError
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import decoded, number

_HEADER = 6


def read(path: Path, options: Options) -> list[Block]:
    lines = decoded(path, options.encoding).splitlines()
    values = np.array(_numbers(lines, options))
    if len(values) <= _HEADER:
        raise NotSpectraError("it is not an Agilent spectrum.")
    count, first, last = values[:3]
    if len(values) - _HEADER != count:
        raise ReadError(f"it has {len(values) - _HEADER} points, but its first line says {count:g}.")
    return [Block(values[None, _HEADER:], np.linspace(first, last, int(count)), "cm-1")]


def _numbers(lines: list[str], options: Options) -> list[float]:
    with suppress(ValueError):
        return list(map(float, lines))
    cells = [line.strip(' \t\x1a\xa0",;') for line in lines]
    has_point = any("." in cell and number(cell) is not None for cell in cells)
    values: list[float] = []
    for position, cell in enumerate(cells, 1):
        value = number(cell, options.decimal or ("." if has_point else ",")) if cell else None
        if value is not None:
            values.append(value)
        elif (
            cell and _HEADER < len(values) < _HEADER + values[0]
        ):  # Text above or below the numbers is a note.
            raise ReadError(f"line {position} has {cell[:20]!r} in place of a number.")
    return values

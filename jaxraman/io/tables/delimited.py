"""Delimited text as a `Table`."""

import re
from dataclasses import replace
from functools import cache
from itertools import chain

from jaxraman.errors import ReadError
from jaxraman.io.options import Options, option
from jaxraman.io.tables.bulk import loaded_body
from jaxraman.io.tables.cells import decimal_mark, is_number, number, records, split
from jaxraman.io.tables.orange import orange_header
from jaxraman.io.tables.table import (
    Table,
    body_span,
    header_rows,
    model_row,
    numeric_columns,
    parsed_body,
    samples,
)

_DELIMITERS = "\t;|, "
_BLANK = re.compile(r'[\s,;|"]*')
_TWO_NUMBERS = re.compile(r"(?:^|,)\s*[\d.eE+-]+\s+[\d.eE+-]+(?:,|$)")
# Under a wrong delimiter, a line break inside a quoted cell could not be split at all.
_QUOTED_BREAK = re.compile(r"[\r\n]")
_MOST_HEADER_ROWS = 100


def delimited_table(text: str, options: Options) -> Table:
    """The table in `text`, whatever its delimiter, decimal mark, titles and footers."""
    if text.count("\0", 0, 1000) > 8:
        raise ReadError(
            f"it is not text in a known encoding; export it as text again, or set {option('encoding')}."
        )
    everything = records(text)
    # Testing the last character first spares most lines the slower pattern.
    kept = [i for i, line in enumerate(everything, 1) if line[-1:].isdigit() or not _BLANK.fullmatch(line)]
    lines = [everything[i - 1] for i in kept]
    delimiter = options.delimiter or _delimiter([lines[i] for i in samples(len(lines))])
    extra, roles = orange_header([split(_QUOTED_BREAK.sub("", line), delimiter) for line in lines[:3]])
    del lines[1 : 1 + extra], kept[1 : 1 + extra]
    row = cache(lambda index: split(lines[index], delimiter))
    rows = [row(i) for i in samples(len(lines))]
    decimal = options.decimal or _decimal([*rows, row(0)] if lines else [], lines, delimiter)
    model = model_row(rows, decimal)
    if model is None:
        raise ReadError("it holds no table of numbers.")

    span = body_span(row, len(lines), model, decimal)
    above = lines[: span.start]
    body, where = lines[span.start : span.stop], kept[span.start : span.stop]
    try:
        table = loaded_body(body, where, model, delimiter, decimal)
    except ValueError:
        chosen = [i for i, line in enumerate(body) if not i or not _is_aside(line, above[-2:], delimiter)]
        cells = [split(body[i], delimiter) for i in chosen]
        table = parsed_body(cells, [where[i] for i in chosen], model, decimal)
    head = header_rows([_headings(line, delimiter) for line in above[-_MOST_HEADER_ROWS:]], model, decimal)
    last = row(span.start - 1) if above else []
    return replace(table, head=head, delimiter=delimiter, above=last, notes="\n".join(above), roles=roles)


def _delimiter(lines: list[str]) -> str:
    """The first delimiter, in order of trust, that gives about as many lines of numbers as any other."""

    def has_numbers(line: str, delimiter: str) -> bool:
        if delimiter == "," and "." not in line and _TWO_NUMBERS.search(line):  # as in 400,5 12,25
            return False
        cells = split(_QUOTED_BREAK.sub("", line), delimiter)
        cells = cells if len(cells) < 40 else cells[:20] + cells[-20:]
        return sum(is_number(number(cell)) or is_number(number(cell, ",")) for cell in cells) > 1

    scores = {mark: sum(mark in line and has_numbers(line, mark) for line in lines) for mark in _DELIMITERS}
    return next((mark for mark, score in scores.items() if 2 * score > max(scores.values())), " ")


def _decimal(rows: list[list[str]], lines: list[str], delimiter: str) -> str:
    sampled = list(chain.from_iterable(rows))
    if not any("," in cell and (is_number(number(cell, ",")) or is_number(number(cell))) for cell in sampled):
        # Whole numbers in every sampled row say nothing about the rest.
        whole = delimiter != "," and not any("." in cell for cell in sampled)
        if not whole or not any("," in line for line in lines):
            return "."
    everything = chain.from_iterable(split(line, delimiter) for line in lines)
    return decimal_mark(chain(sampled, everything), delimiter)


def _headings(line: str, delimiter: str) -> list[str]:
    line = line.lstrip("#%") if delimiter == " " else line.removeprefix("#")
    if delimiter == " " and '"' not in line:  # Spaces inside a heading do not end it.
        line = re.sub(r"(?i) (?=[(\[]|shift\b|number\b)", "\u00b7", line)
        return [cell.replace("\u00b7", " ") for cell in line.split()]
    return split(line, delimiter)


def _is_aside(line: str, headers: list[str], delimiter: str) -> bool:
    """A comment, or the header again where files were joined."""
    is_comment = line.lstrip().startswith("#") and len(numeric_columns(split(line, delimiter), ",")) < 2
    return is_comment or line in headers

"""Text as records, records as cells, and cells as numbers."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxraman.errors import ReadError
from jaxraman.io.options import option

_MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--", "?"}
_SIGNS = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\uff0c", "---+.,")
_GROUPING = r"[ \u00a0\u202f'\u2019{}]"
_OPENS_QUOTE = re.compile(r'(?:^|[,;\t|])"(?:[^"]|"")*$')
_ACCOUNTANTS_NEGATIVE = re.compile(r"\((\d+[.,]\d+)\)|(\d+[.,]\d+)-")
_MOST_LINES_IN_A_CELL = 100
_DECISIVE_LEAD = 50
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}({_GROUPING.format(other)}\d{{3}})+({re.escape(mark)}\d*)?")
    for mark, other in (".,", ",.")
}


def decoded(path: Path, encoding: str | None) -> str:
    """The file's text."""
    data = path.read_bytes()
    return data.decode(encoding or "utf-8").removeprefix("\ufeff") if encoding or not data else text_of(data)


def text_of(data: bytes) -> str:
    """By the byte-order mark, else as UTF-8, else as Windows-1252 or Latin-1."""
    if data.isascii():  # which spares most reads an import that takes longer than they do
        return data.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def records(text: str) -> list[str]:
    """The lines of `text`, with those that a quoted cell spans joined into one."""
    text = text.rstrip("\x1a\0")
    ending = "\n" if text.find("\n", 0, len(text) - 1) >= 0 else "\r"
    lines = text.split(ending)
    if '"' in text:
        odd = [index for index, line in enumerate(lines) if line.count('"') % 2]
        while len(odd) > 1:
            last, first = odd.pop(), odd[-1]
            if last - first < _MOST_LINES_IN_A_CELL and _OPENS_QUOTE.search(lines[first]):
                lines[first : last + 1] = [ending.join(lines[first : last + 1])] + [""] * (last - first)
                odd.pop()
    return [line.rstrip("\r\n") for line in lines] if "\r" in text else lines


def split(record: str, delimiter: str) -> list[str]:
    """The cells of a record; a space as `delimiter` stands for any run of white space."""
    if '"' not in record:
        return record.split(None if delimiter == " " else delimiter)
    record = record.strip() if delimiter == " " else record
    try:
        return next(csv.reader([record], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ReadError(f"the quotes in {record[:40]!r} cannot be followed ({error}).") from error


def number(cell: str, decimal: str = ".") -> float | None:
    """The cell's value: NaN if it is blank or marked as missing, and None if it is other text."""
    if "_" in cell:  # Python reads 1_2 as twelve.
        return None
    if decimal == ".":
        try:
            return float(cell)
        except ValueError:
            pass
    cell = cell.strip().translate(_SIGNS)
    if cell.lower() in _MISSING:
        return math.nan
    if negative := _ACCOUNTANTS_NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    if not cell.replace(decimal, "").isdigit() and _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(_GROUPING.format("," if decimal == "." else "."), "", cell)
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        return None


def is_number(value: float | None) -> bool:
    """Whether a result of `number` is neither text nor missing."""
    return value is not None and value == value


def spoilt(cell: str, following: Any) -> bool:
    """Whether a cell is missing, a spreadsheet's error, or a mistyped value that `following` continues."""
    cell = cell.strip()
    if cell.lower() in _MISSING or re.fullmatch(r"#[A-Z/0]+[!?]", cell):
        return True
    digits = re.search(r"-?\d+([.,]\d+)?", cell)
    if digits is None or len(following) < 2:
        return False
    step = following[0] - float(digits[0].replace(",", "."))
    return math.isclose(step, following[1] - following[0], rel_tol=0.3)


def decimal_mark(cells: Iterable[str], delimiter: str = "") -> str:
    """The decimal mark that most of these cells use, refusing to guess what 1,234 means."""
    votes, unsettled = Counter[str](), None
    for cell in map(str.strip, cells):
        if "," in cell or "." in cell:
            with_point, with_comma = number(cell, "."), number(cell, ",")
            if with_point is None:
                votes[","] += with_comma is not None
            elif with_comma in (None, with_point) or (delimiter == "," and "," not in cell):
                votes["."] += 1
            elif "," in cell:
                unsettled = unsettled or cell
            if abs(votes["."] - votes[","]) > _DECISIVE_LEAD:
                break
    if unsettled and not votes.total():
        raise ReadError(
            f"the comma in {unsettled!r} could mark decimals or thousands; set {option('decimal')}."
        )
    return "," if votes[","] > votes["."] else "."

"""Keeping users' text from being run as a formula when a spreadsheet opens a CSV file."""

import re

from jaxraman.spectra.labels import DOUBTFUL_MARKS

_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_PLAIN_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")


def _needs_mark(text: str) -> bool:
    if text.startswith("'") and text.lstrip("'") in DOUBTFUL_MARKS:
        return True
    text = text.lstrip("'")
    # Outer spaces could hide a formula, and would be lost on reading.
    return text != text.strip() or (text.startswith(_FORMULA_MARKS) and not _PLAIN_NUMBER.fullmatch(text))


def escape(text: str) -> str:
    """`text` behind an apostrophe, if a spreadsheet could take it for a formula."""
    return f"'{text}" if _needs_mark(text) else text


def literal(text: str) -> str:
    """`text` as a cell that is read back as it is, even if it is "NA"."""
    return f"'{text}" if text in DOUBTFUL_MARKS else escape(text)


def unescape(cell: str) -> str | None:
    """A cell's text as its author meant it: unescaped, or else stripped; None if it is empty."""
    return cell[1:] if cell.startswith("'") and _needs_mark(cell) else cell.strip() or None

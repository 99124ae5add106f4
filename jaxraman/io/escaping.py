"""Keeping users' text from being run as a formula when a spreadsheet opens a CSV file."""

import re

_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_PLAIN_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")


def _needs_mark(text: str) -> bool:
    text = text.lstrip("'")
    # Outer spaces could hide a formula, and would be lost on reading.
    return text != text.strip() or (text.startswith(_FORMULA_MARKS) and not _PLAIN_NUMBER.fullmatch(text))


def escape(text: str) -> str:
    """`text` behind an apostrophe, if a spreadsheet could take it for a formula."""
    return f"'{text}" if _needs_mark(text) else text


def unescape(cell: str) -> str | None:
    """A cell's text as its author meant it: unescaped, or else stripped; None if it is empty."""
    return cell[1:] if cell.startswith("'") and _needs_mark(cell) else cell.strip() or None

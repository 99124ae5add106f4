"""Measured amounts, as labs type them."""

import math
import re
import unicodedata
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.block import tell
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import decimal_mark, is_number, number
from jaxraman.io.tables.fields import Field
from jaxraman.io.tables.headings import name_and_unit
from jaxraman.spectra.labels import are_amounts, is_placeholder

if TYPE_CHECKING:
    import pandas as pd

_DIGITS = r"[-+\u2212]?[.,]?\d(?:[\d.,]|[ '\u00a0\u202f](?=\d{3}))*(?:[eE][-+]?\d+)?"
_AMOUNT = re.compile(
    rf"(?:[~≈]|ca\.?)?\s*({_DIGITS})\s*(?:(?:±|\+/?-)\s*{_DIGITS}\s*)?((?:[^\W\d_]|[%‰°]).{{0,19}})?"
)
_BOUND = re.compile(
    r"(?i)[<>≤≥].*|(below|under|above|over) .*|n\.?d\.?|not detected|b?(lo[dq]|dl|ql)|traces?"
)
_PREFIXES = {"k": 1e3, "": 1.0, "d": 0.1, "c": 0.01, "m": 1e-3, "u": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12}
_MEASURE = re.compile(rf"([{''.join(_PREFIXES)}]?)(mol|g|[lL])")
_SHARES = {"%": 1e-2, "‰": 1e-3, "ppm": 1e-6, "ppb": 1e-9}


def are_measured(field: Field, options: Options) -> bool:
    """Whether what would be labels are amounts, with or without a unit."""
    if field.stored is not None and field.stored.dtype.kind in "fiub":
        return are_amounts(field.stored)
    if len(field.distinct) < 5 or not all(
        _AMOUNT.fullmatch(v) or _BOUND.fullmatch(v) for v in field.distinct
    ):
        return False
    try:
        return are_amounts(_amounts(field, options)[0])
    except ReadError:
        return False


def target_table(fields: list[Field], names: list[str], options: Options) -> "pd.DataFrame":
    """The amounts in `fields`, under the `names` that they were asked for by, if any."""
    import pandas as pd

    own = [name_and_unit(field.heading)[0] or "target" for field in fields]
    own = [name if own.count(name) == 1 else f.heading for name, f in zip(own, fields, strict=True)]
    columns, units = {}, dict[str, str]()
    for field, default, asked in zip(fields, own, names or own, strict=True):
        name = default if asked == str(field.position) else asked
        columns[name], unit = _amounts(field, options)
        if bounds := sorted(text for text in field.distinct if _BOUND.fullmatch(text)):
            tell(f"In {field.origin}, {listed(map(repr, bounds))} gives no amount, and was read as missing.")
        units |= {name: unit} if unit else {}
    table = pd.DataFrame(columns)
    table.attrs["units"] = units
    return table


def _amounts(field: Field, options: Options) -> tuple[NDArray[np.float64], str | None]:
    """The field's numbers, NaN where there is none, in its heading's unit or else the commonest."""
    unit = name_and_unit(field.heading)[1]
    if field.stored is not None and field.stored.dtype.kind in "fiu":
        return field.stored.astype(float), unit
    parts = {}
    for text in dict.fromkeys(filter(None, field.texts)):
        if match := _AMOUNT.fullmatch(text):
            parts[text] = match[1], (match[2] or "").strip()
        elif not (_BOUND.fullmatch(text) or is_placeholder(text) or _is_missing(text)):
            raise ReadError(f"{_sentence(field.origin)} has {text!r} in place of an amount.")
    stated = Counter(own for _, own in parts.values() if own)
    is_doubtful = unit is None and len(stated) > 1
    unit = unit or next((own for own, _ in stated.most_common(1)), None)
    decimal = options.decimal or _decimal([digits for digits, _ in parts.values()], field)
    values: dict[Any, float] = {}
    for text, (digits, own) in parts.items():
        value = number(digits.replace(",", ".") if decimal is None else digits, decimal or ".")
        if value is None or not math.isfinite(value):
            raise ReadError(f"{_sentence(field.origin)} has {text!r} in place of an amount.")
        if value and not own and is_doubtful:
            raise ReadError(f"{_sentence(field.origin)} mixes {listed(stated)}, and {text!r} has no unit.")
        (kind, scale), (wanted, size) = _dimension(own or unit or ""), _dimension(unit or "")
        if value and kind != wanted:
            raise ReadError(f"{_sentence(field.origin)} is in {unit}, which {text!r} cannot be converted to.")
        values[text] = value if scale == size else float(f"{value * scale / size:.15g}")
    return np.array([values.get(text, np.nan) for text in field.texts]), unit


def _is_missing(text: str) -> bool:
    value = number(text)
    return value is not None and not is_number(value)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _decimal(cells: list[str], field: Field) -> str | None:
    """The decimal mark of a column that may be typed otherwise than its table; None if it uses both."""
    sure = {
        mark
        for mark in ".,"
        for cell in cells
        if re.fullmatch(rf"\W?(0\{mark}\d+|\d*\{mark}(\d\d?|\d{{4,}}))", cell)
    }
    if len(sure) == 2 or (sure == {","} and field.decimal == "."):
        return None if not any("." in cell and "," in cell for cell in cells) else ","
    if sure or field.decimal == ",":
        return min(sure, default=",")
    try:
        return decimal_mark(cells)
    except ReadError as error:
        raise ReadError(f"In {field.origin}, {error}") from error


def _dimension(unit: str) -> tuple[str, float]:
    """What a unit measures, and its size: mg/mL and g/L give the same."""
    unit = unicodedata.normalize("NFKC", unit).replace(" ", "")
    if unit in _SHARES:
        return "share", _SHARES[unit]
    if unit.endswith("M") and unit[:-1] in _PREFIXES:
        unit = f"{unit[:-1]}mol/L"
    matches = [_MEASURE.fullmatch(part) for part in unit.split("/")]
    measures = [(match[2].lower(), _PREFIXES[match[1]]) for match in matches if match]
    if len(measures) != len(matches) or len(measures) > 2:
        return unit, 1.0
    return "/".join(base for base, _ in measures), measures[0][1] / (measures[1][1] if measures[1:] else 1)

"""The numbers of a JCAMP-DX table: plain, packed or compressed (SQZ, DIF, DUP), and with decimal commas."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.block import MAX_POINTS, check_size

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)"
# An E is an exponent only with a sign after it, except in a table that has no compressed digits at all.
_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][+-]\d+)?|[@%A-Za-s]\d*\.?\d*|\?")
_PLAIN_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][+-]?\d+)?|\?")
_SIGNED_DIGITS = [*range(10), *range(-1, -10, -1)]
_SQUEEZED = dict(zip("@ABCDEFGHIabcdefghi", _SIGNED_DIGITS, strict=True))
_DIFFERENCE = dict(zip("%JKLMNOPQRjklmnopqr", _SIGNED_DIGITS, strict=True))
_REPEAT = dict(zip("STUVWXYZs", range(1, 10), strict=True))
_DECIMAL_COMMA = re.compile(r"(?<![\d.])(\d+),(\d+)(?![\d.])")
_THREE_BY_COMMAS = re.compile(r"(?<![\d,.])\d+,\d+,\d+(?![\d.]|,\d)")


def setting(text: str) -> float | None:
    """The number that a record starts with."""
    match = _PLAIN_TOKEN.match(text.strip().replace(",", "."))
    return float(match[0]) if match and match[0] != "?" else None


def ordinates(table: str, count: float, commas: bool) -> NDArray[Any]:
    """The y values of an (X++(Y..Y)) table."""
    check_size(count, MAX_POINTS, "points")
    return _counted(lambda text: np.array(_ordinates(text, int(count))), table, count, commas)


def points(table: str, width: int, count: float | None, commas: bool) -> NDArray[Any]:
    """The rows of an (XY..XY) table, or of one with `width` numbers a point."""

    def rows(text: str) -> NDArray[Any]:
        numbers = np.array([_value(token) for token in _tokens(_PLAIN_TOKEN, text)])
        if len(numbers) % width:
            raise ReadError(f"its table's values do not come in sets of {width}.")
        return numbers.reshape(-1, width)

    # With no count to go by, a comma is decimal where something else parts x from y.
    is_parted = count is None and re.match(r"\s*-?\d+(,\d+)?(,\s+|\s*;\s*|[ \t]+)-?\d+,\d+", table)
    return _counted(rows, table, count, commas or bool(is_parted and "." not in table and _one_a_line(table)))


def _one_a_line(table: str) -> bool:
    """Whether each line has two groups, and the second does not carry on from the first as a pair would."""
    lines = [re.split(r",\s+|[;\s]+", line.strip(" \t;")) for line in table.strip().splitlines()[:64]]
    if any(len(line) != 2 for line in lines):
        return False
    starts = np.array([setting(group.partition(",")[0]) or 0 for line in lines for group in line])
    return not ((np.diff(starts) > 0).all() or (np.diff(starts) < 0).all())


def _counted(
    parse: Callable[[str], NDArray[Any]], table: str, count: float | None, commas: bool
) -> NDArray[Any]:
    """The standard parts numbers by commas; they are decimal marks where only that gives the stated count."""
    faults = []
    for is_decimal in (commas, not commas) if "," in table else (False,):
        try:
            if is_decimal and (run := _THREE_BY_COMMAS.search(table)):
                raise ReadError(f"either comma of {run[0][:30]!r} could be a decimal mark.")
            values = parse(_DECIMAL_COMMA.sub(r"\1.\2", table) if is_decimal else table)
            if count in (None, len(values)):
                return values
            raise ReadError(f"it has {len(values)} points, but ##NPOINTS says {count:g}.")
        except ReadError as error:
            faults.append(error)
    raise faults[0]


def _tokens(pattern: re.Pattern[str], text: str) -> list[str]:
    if stray := re.search(r"[^\s,;]", pattern.sub("", text)):
        raise ReadError(f"its table has {stray[0]!r} in place of a number.")
    return pattern.findall(text)


def _value(token: str) -> float:
    digit = _SQUEEZED.get(token[0], _DIFFERENCE.get(token[0], _REPEAT.get(token[0])))
    return math.nan if token == "?" else float(token if digit is None else f"{digit}{token[1:]}")


def _ordinates(table: str, count: int) -> list[float]:
    if not re.search(r"[^\d\s.+-]", table):
        with suppress(ValueError):  # where only their signs part the numbers
            return [value for line in table.splitlines() for value in list(map(float, line.split()))[1:]]
    compressed = re.search(r"[@%A-DF-Za-df-s]", table) or "." not in table
    values: list[float] = []
    step = None
    for line in filter(str.strip, table.splitlines()):
        # After a line that ends in a difference, the next starts with the same point again, as a check.
        is_check, step = step is not None, None
        for token in _tokens(_TOKEN if compressed else _PLAIN_TOKEN, line)[1:]:
            value = _value(token)
            if not values and (token[0] in _REPEAT or token[0] in _DIFFERENCE):
                raise ReadError("its table starts with a difference or a repeat.")
            is_check = is_check and token != "?"
            if token[0] in _REPEAT:
                check_size(len(values) + value - 1, count, "points")
                last = values[-1]
                values += [last + (step or 0) * turn for turn in range(1, int(value))]
            elif token[0] in _DIFFERENCE:
                step = value
                values.append(values[-1] + step)
            elif not is_check:
                step = None
                values.append(value)
            # Some writers close the table with a zero in place of the last check.
            elif abs(value - values[-1]) > 1e-6 + 1e-9 * abs(value) and (value or len(values) != count):
                raise ReadError(
                    f"the check value in the line {line.strip()[:20]!r} is wrong, so it is damaged."
                )
            is_check = False
    return values

"""JCAMP-DX: plain, packed and compressed (SQZ, DIF, DUP) tables, in one block or several."""

import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import MAX_POINTS, Block, check_size
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import decoded

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)"
# An E is an exponent only with a sign after it, except in a table that has no compressed digits at all.
_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][+-]\d+)?|[@%A-Za-s]\d*\.?\d*|\?")
_PLAIN_TOKEN = re.compile(rf"{_PLAIN}(?:[eE][+-]?\d+)?|\?")
_SIGNED_DIGITS = [*range(10), *range(-1, -10, -1)]
_SQUEEZED = dict(zip("@ABCDEFGHIabcdefghi", _SIGNED_DIGITS, strict=True))
_DIFFERENCE = dict(zip("%JKLMNOPQRjklmnopqr", _SIGNED_DIGITS, strict=True))
_REPEAT = dict(zip("STUVWXYZs", range(1, 10), strict=True))


def read(path: Path, options: Options) -> list[Block]:
    return parse(decoded(path, options.encoding))


def parse(text: str) -> list[Block]:
    """The spectra of every block. Peak tables are not spectra, and are passed over."""
    text = re.sub(r"\$\$.*", "", "\n".join(text.splitlines()))
    blocks, titles, total = [], [], 0
    settings: dict[str, str] = {}
    for record in re.split(r"(?m)^[ \t]*##", text)[1:]:
        key, _, value = record.partition("=")
        key = re.sub(r"[\s/_-]", "", key).upper()
        if key == "NTUPLES":
            raise ReadError("NTUPLES tables are not supported; export each spectrum as XYDATA or as text.")
        if key == "END" and settings.keys() & {"XYDATA", "XYPOINTS"}:
            blocks.append(_block(settings))
            titles.append(settings.get("TITLE") or None)
            total += blocks[-1].intensity.size
            check_size(total, 16 * MAX_POINTS, "values")
        settings[key] = value.strip()
        if key == "END":
            settings.clear()
    if settings.keys() & {"XYDATA", "XYPOINTS"}:
        raise ReadError("its last block has no ##END, so it is cut short.")
    if not blocks:
        raise ReadError("it has no ##XYDATA or ##XYPOINTS table.")
    for block, title in zip(blocks, titles, strict=True):
        block.names = [title] if len(blocks) > 1 else None
    return blocks


def _setting(settings: dict[str, str], key: str, default: float | None = None) -> float:
    match = _PLAIN_TOKEN.match(settings.get(key, "").replace(",", "."))
    if match and match[0] != "?":
        return float(match[0])
    if default is None:
        raise ReadError(f"it has no number for ##{key}.")
    return default


def _block(settings: dict[str, str]) -> Block:
    form, _, table = (settings.get("XYDATA") or settings.get("XYPOINTS", "")).partition("\n")
    if "++" in form:
        count = _setting(settings, "NPOINTS")
        check_size(count, MAX_POINTS, "points")
        values = np.array(_ordinates(table, int(count)))
        axis = np.linspace(_setting(settings, "FIRSTX"), _setting(settings, "LASTX"), len(values))
    else:
        numbers = np.array([_value(token) for token in _tokens(_PLAIN_TOKEN, table)])
        if len(numbers) % 2:
            raise ReadError("its table of pairs has an odd number of values.")
        axis, values = numbers[::2] * _setting(settings, "XFACTOR", 1), numbers[1::2]
        count = _setting(settings, "NPOINTS", len(values))
    if len(values) != count:
        raise ReadError(f"it has {len(values)} points, but ##NPOINTS says {count:g}.")
    unit = settings.get("XUNITS", "")
    return Block(values[None] * _setting(settings, "YFACTOR", 1), axis, unit_in(unit) or unit.lower() or None)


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
            elif not math.isclose(value, values[-1], abs_tol=1e-6) and (value or len(values) != count):
                raise ReadError(
                    f"the check value in the line {line.strip()[:20]!r} is wrong, so it is damaged."
                )
            is_check = False
    return values

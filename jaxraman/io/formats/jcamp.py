"""JCAMP-DX: the spectra of one block, of linked blocks, or of the pages of an NTUPLES table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import unit_in
from jaxraman.io.block import MAX_POINTS, Block, check_size, tell
from jaxraman.io.formats.binary import picked
from jaxraman.io.formats.jcamp_tables import ordinates, points, setting
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import decoded

_TABLES = ("XYDATA", "XYPOINTS")
_FILLERS = {"spectrum", "spectra", "scan", "data", "signal", "counts", "intensity", "reading", "of", "the"}
# A title of these words alone is the first stage that any of them names.
_STAGES = {
    "result": r"processed|corrected|subtracted|result|final|net|real|absorb[ae]nce|transmi\w+|reflect\w+",
    "blank": r"dark|ref(erence)?|white|background|bg|blank|baseline|imag(inary)?",
    "raw": r"raw|sample|scope|unprocessed|uncorrected|single|beam|light|current",
}


@dataclass
class _Spectrum:
    block: Block
    title: str
    quantity: str


def read(path: Path, options: Options) -> list[Block]:
    return parse(decoded(path, options.encoding), options)


def parse(text: str, options: Options | None = None) -> list[Block]:
    """The spectra of every block. Peak tables are not spectra, and are passed over."""
    options, spectra, total = options or Options(), [], 0
    for settings in _tables(text):
        spectra.append(_spectrum(settings, options))
        check_size(total := total + spectra[-1].block.intensity.size, 16 * MAX_POINTS, "values")
    if not spectra:
        if re.search(r"(?i)##\s*PEAK[ _]?(TABLE|ASSIGN)|,\s*PEAKS", text):
            raise ReadError("it holds a list of peaks, not a spectrum; export the spectrum itself.")
        raise ReadError("it has no ##XYDATA, ##XYPOINTS or ##DATA TABLE.")
    if options.dataset is not None and len(spectra) > 1:
        spectra = [spectra[index] for index in picked([each.title for each in spectra], options)]
    elif len(spectra) > 1:
        spectra = _results(spectra)
    for each in spectra:
        each.block.names = [each.title or None] if len(spectra) > 1 else None
    return [each.block for each in spectra]


def _tables(text: str) -> Iterator[dict[str, str]]:
    """The records of each block that holds a spectrum. A page of NTUPLES is given as such a block."""
    text = re.sub(r"\$\$.*", "", "\n".join(text.replace("\x1a", "").splitlines()))
    settings: dict[str, str] = {}
    page: dict[str, str] | None = None
    is_open = False
    for record in re.split(r"(?m)^[ \t]*##", text)[1:]:
        key, _, value = record.partition("=")
        key = re.sub(r"[\s/_-]", "", key).upper()
        if key == "PAGE":
            page = {}
        (settings if page is None else page)[key] = value.strip()
        if key == "DATATABLE" and not re.search(r"(?i),\s*PEAKS", value.partition("\n")[0]):
            yield _page(settings | (page or {}))
            is_open = True
        elif key == "ENDNTUPLES":
            page, is_open = None, False
        elif key == "END":
            if settings.keys() & _TABLES:
                yield settings
            settings, page, is_open = {}, None, False
    if is_open or settings.keys() & _TABLES:
        raise ReadError("its last block has no ##END, so it is cut short.")


def _page(records: dict[str, str]) -> dict[str, str]:
    symbols = [symbol.strip().upper() for symbol in records.get("SYMBOL", "X,Y").split(",")]
    heading, _, table = records["DATATABLE"].partition("\n")
    heading = heading.upper().replace(" ", "")
    if stepped := re.match(r"\((\w+)\+\+\((\w+)\.\.", heading):
        x, y = stepped.groups()
    else:
        listing = re.match(r"\((\w+)\.\.", heading)
        named = (
            re.findall("|".join(map(re.escape, sorted(symbols, key=len)[::-1])), listing[1])
            if listing
            else []
        )
        x, y, *_ = *named, "", ""
    if not (x and y and {x, y} <= set(symbols)):
        raise ReadError(f"its table {heading[:30]!r} names no variables of its ##SYMBOL.")

    def of(key: str, symbol: str) -> str:
        cells = records.get(key, "").rstrip(", \t").split(",")
        if len(cells) > len(symbols):  # decimal commas
            cells = re.split(r",\s+|;", records[key])
        return dict(zip(symbols, cells, strict=False)).get(symbol, "").strip()

    is_by_name = len(re.findall(r"(?i)(?<!IN)DEPENDENT", records.get("VARTYPE", ""))) > 1
    return {
        "XYDATA": f"{'(X++(Y..Y))' if stepped else '(XYW..XYW)' if len(named) > 2 else '(XY..XY)'}\n{table}",
        "TITLE": of("VARNAME", y) if is_by_name else records.get("PAGE", ""),
        "PAGE": records.get("PAGE", ""),
        "NPOINTS": records.get("NPOINTS") or (of("VARDIM", y) or of("VARDIM", x) if stepped else ""),
        "FIRSTX": of("FIRST", x) or records.get("FIRSTX", ""),
        "LASTX": of("LAST", x) or records.get("LASTX", ""),
        "XFACTOR": of("FACTOR", x),
        "YFACTOR": of("FACTOR", y),
        "XUNITS": of("UNITS", x) or records.get("XUNITS", ""),
        "YUNITS": of("UNITS", y),
    }


def _spectrum(settings: dict[str, str], options: Options) -> _Spectrum:
    def stated(key: str, default: float | None = None) -> float:
        value = setting(settings.get(key, ""))
        if (value := default if value is None else value) is None:
            raise ReadError(f"it has no number for ##{key}.")
        return value

    form, _, table = (settings.get("XYDATA") or settings.get("XYPOINTS", "")).partition("\n")
    ends = settings.get("FIRSTX", "") + settings.get("LASTX", "")
    commas = options.decimal == "," if options.decimal else bool(re.search(r"\d,\d", ends))
    if "++" in form:
        values = ordinates(table, stated("NPOINTS"), commas)
        axis = np.linspace(stated("FIRSTX"), stated("LASTX"), len(values))
    else:
        rows = points(table, 3 if "XYW" in form.upper() else 2, setting(settings.get("NPOINTS", "")), commas)
        axis, values = rows[:, 0] * stated("XFACTOR", 1), rows[:, 1]
    known = np.flatnonzero(np.isfinite(values) & np.isfinite(axis))
    if not len(known):
        raise ReadError("one of its tables has no values.")
    kept = slice(known[0], known[-1] + 1)
    unit = settings.get("XUNITS", "")
    axis, values = axis[kept], values[kept] * stated("YFACTOR", 1)
    steps = np.diff(axis)
    if not steps.all() and not steps.min() < 0 < steps.max():
        distinct, places, counts = np.unique(axis, return_inverse=True, return_counts=True)
        tell("Intensities were averaged where an axis gives the same value more than once.")
        axis, values = distinct, np.bincount(places, values) / counts
    block = Block(values[None], axis, unit_in(unit) or unit.lower() or None)
    # N only numbers the pages.
    place = [
        setting(value)
        for value in re.findall(r"(?<!\bN)=\s*(\S+?)(?=,\s*[A-Za-z]|\s|$)", settings.get("PAGE", ""))
    ]
    block.coordinates = [place] if place and None not in place else None
    return _Spectrum(block, settings.get("TITLE", ""), settings.get("YUNITS", ""))


def _results(spectra: list[_Spectrum]) -> list[_Spectrum]:
    """Of the stages of one reading, only the last; of one reading in two forms, the absorbance."""
    words = [re.findall(r"[^\W\d_]+", each.title.casefold()) for each in spectra]
    common = set.intersection(*map(set, words)) | _FILLERS
    stages = [_stage(set(title) - common) for title in words]
    # Dark chocolate is a sample: only a title that says nothing else is sure to be a dark reading.
    kept, has_dark = spectra, any("dark" in title and _stage(set(title) - _FILLERS) for title in words)
    if "result" in stages and None not in stages:
        kept = [each for each, stage in zip(spectra, stages, strict=True) if stage == "result"]
    elif "blank" in stages and None not in stages and stages.count("raw") == 1:
        titles = listed(each.title for each in spectra)
        raise ReadError(f"its blocks ({titles}) are stages of one reading; choose with {option('dataset')}.")
    elif None in stages and (has_dark or len({each.quantity for each in spectra}) > 1):
        left = ("blank", "raw") if stages.count("raw") == stages.count(None) == 1 else ("blank",)
        kept = [each for each, stage in zip(spectra, stages, strict=True) if stage not in left]
    forms = [each.quantity.casefold()[:6] for each in kept]
    if forms.count("absorb") == forms.count("transm") > 0:
        kept = [each for each, form in zip(kept, forms, strict=True) if form != "transm"]
    if len(kept) < len(spectra):
        titles = listed(each.title or each.quantity for each in spectra)
        tell(f"Of the blocks {titles}, only the result was read; {option('dataset')} picks another.")
    return kept


def _stage(words: set[str]) -> str | None:
    named = [[stage for stage, name in _STAGES.items() if re.fullmatch(name, word)] for word in words]
    return next((stage for stage in _STAGES if [stage] in named), None) if all(named) else None

"""ENVI images and spectral libraries: a text header, and raw values in a file beside it."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import MAX_VALUES, Block, NotSpectraError, check_size, grid_positions, tell
from jaxraman.io.formats.binary import unreadable
from jaxraman.io.options import Options, option
from jaxraman.io.tables.cells import decoded

_VALUE_SUFFIXES = ("", ".img", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip", ".sli", ".cube", ".hyspex")
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# Lines, samples and bands, from the slowest in the file to the fastest.
_INTERLEAVES = {"bsq": "bls", "bil": "lbs", "bip": "lsb"}
_SETTING = re.compile(r"^([^=\n;{}]+)=[ \t]*(?:\s*\{([^{}]*)\}|(.*))", re.MULTILINE)
_NUMBER = r"[+-]?(?:\d+{0}?\d*|{0}\d+)(?:[eE][+-]?\d+)?"


def values_file(header: Path) -> Path | None:
    """The file that a header describes: cube.img for cube.hdr, and also for cube.img.hdr."""
    beside = (header.with_name(header.stem + end) for each in _VALUE_SUFFIXES for end in (each, each.upper()))
    return next((path for path in beside if path.is_file()), None) if _is_envi(header) else None


def _is_envi(header: Path) -> bool:
    """Other programs keep a .hdr beside a .dat of text. One that cannot be opened is reported on reading."""
    try:
        with header.open("rb") as stream:
            return bool(re.search(rb"(?i)\bENVI\b", stream.read(2000).replace(b"\0", b"")))
    except OSError:
        return True


def header_file(values: Path) -> Path | None:
    """The ENVI header that describes this file, if there is one."""
    for header in (
        values.with_name(stem + end) for stem in (values.name, values.stem) for end in (".hdr", ".HDR")
    ):
        if header.is_file() and values_file(header) == values:
            return header
    return None


def read(path: Path, options: Options) -> list[Block]:
    check_size(path.stat().st_size, 2**26, "bytes of header")
    if not _is_envi(path):
        raise NotSpectraError("it is not an ENVI header.")
    text = "\n".join(decoded(path, options.encoding).splitlines())
    settings = {
        " ".join(key.lower().split()): (braced or bare).strip()
        for key, braced, bare in _SETTING.findall(text)
    }
    cube = _cube(path, settings)
    is_library = "library" in settings.get("file type", "").lower()
    cube = cube.transpose(0, 2, 1) if is_library else cube  # A library's samples are its bands.
    height, width, bands = cube.shape
    if bands < 2:
        raise NotSpectraError("it is an image of one band.")
    block = Block(cube.astype(np.result_type(cube.dtype, np.float32), order="C").reshape(-1, bands), None)
    if "wavelength" in settings:
        block.axis = _numbers(settings, "wavelength", bands)
        block.unit = options.unit or _unit(settings.get("wavelength units", ""), block.axis, path)
    names = [name.strip() for name in settings.get("spectra names", "").split(",")]
    if is_library:
        block.names = (
            np.array(names, object) if "spectra names" in settings and len(names) == height else None
        )
    else:
        block.coordinates = grid_positions(np.arange(width), np.arange(height))
    _drop_ignored(block, settings)
    _scale(block.intensity, settings)
    return [block]


def _cube(header: Path, settings: dict[str, str]) -> NDArray[Any]:
    """The mapped values, as lines by samples by bands."""

    def whole(key: str, default: str = "") -> int:
        if not (found := re.fullmatch(r"(\d{1,15})([.,]0*)?\s*(;.*)?", settings.get(key, default))):
            raise ReadError(f"it has no whole number for '{key}'.")
        return int(found[1])

    sizes = {"l": whole("lines"), "s": whole("samples"), "b": whole("bands")}
    order = _INTERLEAVES.get(settings.get("interleave", "bsq").lower()[:3])
    if order is None or whole("data type") not in _TYPES or whole("file compression", "0"):
        raise unreadable("its values are complex, compressed, or in an unknown order")
    dtype = np.dtype((">" if whole("byte order", "0") else "<") + _TYPES[whole("data type")])
    if (values := values_file(header)) is None:
        raise ReadError(f"its values are in another file, such as {header.stem}.img, which is not beside it.")
    count, offset = sizes["l"] * sizes["s"] * sizes["b"], whole("header offset", "0")
    if not 0 < count * dtype.itemsize <= values.stat().st_size - offset:
        raise ReadError(f"{values.name} does not hold the {count:,} values described, so it is cut short.")
    check_size(count, MAX_VALUES, "values")
    stored = np.memmap(values, dtype, "r", offset, tuple(sizes[each] for each in order))
    return np.asarray(stored).transpose([order.index(each) for each in "lsb"])


def _numbers(settings: dict[str, str], key: str, count: int) -> NDArray[Any]:
    for decimal in (r"\.", ","):
        found = re.findall(_NUMBER.format(decimal), settings[key].replace("\u2212", "-"))
        if len(found) == count:
            return np.array([each.replace(",", ".") for each in found], float)
    raise ReadError(f"its '{key}' is not {count} number{'s' * (count > 1)}.")


def _unit(stated: str, axis: NDArray[Any], path: Path) -> str | None:
    if stated.lower() not in ("", "unknown", "<unspecified>"):
        return unit_in(stated) or stated.lower()
    unit = "µm" if axis.max() < 30 else "nm" if axis.max() <= 2600 else "cm-1"
    tell(f"{path.name} gives no unit for its wavelengths, so {unit} was assumed; see {option('unit')}.")
    return unit


def _drop_ignored(block: Block, settings: dict[str, str]) -> None:
    """Pixels that hold nothing but the value for "no data" were not measured."""
    stated = settings.get("data ignore value", "")
    if "nan" in stated.lower():
        is_blank = np.isnan(block.intensity)
    elif stated:
        is_blank = block.intensity == _numbers(settings, "data ignore value", 1).astype(block.intensity.dtype)
    else:
        return
    kept = ~is_blank.all(1)
    if stated.strip("0."):  # A lone zero is as likely a reading.
        block.intensity[is_blank] = np.nan
    if not kept.all():
        tell(f"{np.count_nonzero(~kept)} pixels that an ENVI header marks as holding no data were left out.")
        for field in ("intensity", "names", "coordinates"):
            values = getattr(block, field)
            setattr(block, field, None if values is None else values[kept])


def _scale(intensity: NDArray[Any], settings: dict[str, str]) -> None:
    if "data gain values" in settings:
        intensity *= _numbers(settings, "data gain values", intensity.shape[1])
    if "data offset values" in settings:
        intensity += _numbers(settings, "data offset values", intensity.shape[1])
    if "reflectance scale factor" in settings:
        intensity /= _numbers(settings, "reflectance scale factor", 1)[0] or 1

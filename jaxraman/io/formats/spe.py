"""Princeton Instruments SPE: version 2 from WinSpec, and version 3 from LightField."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.block import Block, unpacked
from jaxraman.io.formats.binary import camera_block, picked, pixel_centres, scalar, unreadable
from jaxraman.io.options import Options

_HEADER = 4100
_TYPES = {0: "<f4", 1: "<i4", 2: "<i2", 3: "<u2", 5: "<f8", 6: "u1", 8: "<u4"}
_PIXEL_FORMATS = {"MonochromeUnsigned16": "<u2", "MonochromeUnsigned32": "<u4", "MonochromeFloating32": "<f4"}
_POLYNOMIAL_UNITS = {5: "cm-1", 6: "cm-1", 7: "eV"}


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if len(data) <= _HEADER or scalar(data, "<i2", 108) not in _TYPES:
        raise unreadable("it is not a Princeton Instruments file, or is cut short")
    if scalar(data, "<f4", 1992) < 3:
        return [_winspec_block(data)]
    footer = scalar(data, "<u8", 678)
    if not _HEADER <= footer < len(data):
        raise ReadError("it ends before its XML footer, so it is cut short or damaged.")
    try:
        return _lightfield_blocks(data[:footer], ElementTree.fromstring(data[footer:].rstrip(b"\0")), options)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        if isinstance(error, ReadError):
            raise
        raise ReadError(f"its XML footer is cut short or damaged ({error}).") from error


def _winspec_block(data: bytes) -> Block:
    shape = scalar(data, "<u4", 1446), scalar(data, "<u2", 656), scalar(data, "<u2", 42)
    frames = _frames(data, _TYPES[scalar(data, "<i2", 108)], shape, _HEADER)
    is_valid, _, unit, order = unpacked(data, "u1", 4, 3098).tolist()
    polynomial = unpacked(data, "<f8", 6, 3263)[: order + 1]
    if not is_valid or not polynomial[1:].any() or np.trim_zeros(polynomial, "b").tolist() == [0, 1]:
        return camera_block(frames, None, "index", None)
    first, last, binning = unpacked(data, "<u2", 3, 1512).tolist()
    axis = np.polyval(polynomial[::-1], pixel_centres(first, last, binning, shape[2]))
    return camera_block(frames, axis, _POLYNOMIAL_UNITS.get(unit, "nm"), _laser(scalar(data, "<f8", 3311)))


def _frames(
    data: bytes, dtype: str, shape: tuple[int, int, int], offset: int, stride: int = 0
) -> NDArray[Any]:
    """Frames that lie `stride` bytes apart, or else back to back."""
    (count, height, width), item = shape, np.dtype(dtype).itemsize
    size = height * width * item
    if min(shape) < 1 or (stride := stride or size) < size:
        raise ReadError(f"it claims {count} frames of {width} by {height} pixels, so it is damaged.")
    span = unpacked(data, "u1", (count - 1) * stride + size, offset)
    return np.ndarray(shape, dtype, span, strides=(stride if count > 1 else size, width * item, item))


def _laser(wavelength: float) -> float | None:
    return wavelength if 100 <= wavelength <= 5000 else None


def _lightfield_blocks(data: bytes, root: ElementTree.Element, options: Options) -> list[Block]:
    frame = root.find("{*}DataFormat/{*}DataBlock")
    if frame is None or not len(frame) or frame.get("pixelFormat") not in _PIXEL_FORMATS:
        raise unreadable("its footer describes no frames of monochrome pixels")
    calibrations = {each.get("id"): each for each in root.iterfind("{*}Calibrations/*")}
    regions = frame.findall("{*}DataBlock")
    offsets = np.cumsum([_HEADER, *(int(region.attrib["stride"]) for region in regions)], dtype=object)
    if offsets[-1] - _HEADER > int(frame.attrib["stride"]):
        raise ReadError("its regions overrun their frame, so it is damaged.")
    blocks = []
    for index in picked([f"region {number + 1}" for number in range(len(regions))], options):
        region = regions[index]
        shape = int(frame.attrib["count"]), int(region.attrib["height"]), int(region.attrib["width"])
        dtype = _PIXEL_FORMATS[frame.attrib["pixelFormat"]]
        if shape[1] * shape[2] * np.dtype(dtype).itemsize > int(region.attrib["stride"]):
            raise ReadError("its pixels overrun their region, so it is damaged.")
        frames = _frames(data, dtype, shape, offsets[index], int(frame.attrib["stride"]))
        ids = f"{frame.get('calibrations', '')},{region.get('calibrations', '')}".replace(" ", "").split(",")
        own = {calibrations[i].tag.rpartition("}")[2]: calibrations[i] for i in ids if i in calibrations}
        mapping = own.get("WavelengthMapping", root.find("{*}Calibrations/{*}WavelengthMapping"))
        if mapping is None:
            blocks.append(camera_block(frames, None, "index", None))
        else:
            laser = _laser(float(mapping.get("laserLine", 0)))
            blocks.append(camera_block(frames, _wavelengths(mapping, own, shape[2]), "nm", laser))
    return blocks


def _wavelengths(mapping: ElementTree.Element, own: dict[str, Any], width: int) -> NDArray[Any]:
    """The wavelengths of a region, from those of every column of the sensor."""
    turned = {
        "Rotate" in each.get("orientation", "") for each in (mapping, own.get("SensorInformation", mapping))
    }
    if len(turned) > 1:
        raise unreadable("its image was rotated after its wavelengths were calibrated")
    with_errors = [pair.partition(",")[0] for pair in mapping.findtext("{*}WavelengthError", "").split()]
    columns = np.array(with_errors or mapping.findtext("{*}Wavelength", "").split(","), float)
    if len(columns) == width:
        return columns
    sensor = own.get("SensorMapping", {})
    start, binning = int(sensor.get("x", -1)), int(sensor.get("xBinning", 1))
    if start < 0 or binning < 1 or start + width * binning > len(columns):
        raise unreadable(f"its {len(columns)} wavelengths do not cover its region of {width} pixels")
    return columns[start : start + width * binning].reshape(width, binning).mean(1)

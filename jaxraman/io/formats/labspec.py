"""Horiba LabSpec XML."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError
from jaxraman.io.axes import unit_in
from jaxraman.io.block import Block, NotSpectraError
from jaxraman.io.options import Options
from jaxraman.io.tables.cells import number

_AXES, _KIND, _UNIT, _VALUES = "0x7B697861", "0x6D707974", "0x7C696E75", "0x7D6CD4DB"
_SETTING_NAME, _SETTING_NUMBER = "0x6D6D616E", "0x8736F70"


def read(path: Path, options: Options) -> list[Block]:
    root = ElementTree.parse(path).getroot()
    if root.tag != "LSX_Data":
        raise NotSpectraError("it is not LabSpec XML; export the spectra as text.")
    axes = [(_child(axis, _KIND), axis) for axis in root.iterfind(f".//*[@ID='{_AXES}']/*")]
    spectral = next((axis for kind, axis in axes if kind == "Spectr"), None)
    rows = [_numbers(row.text or "") for row in root.iterfind("LSX_Matrix/LSX_Row")]
    if spectral is None or not rows:
        raise ReadError("it has no spectral axis or no rows of intensities.")
    axis = _numbers(_child(spectral, _VALUES))
    if any(len(row) != len(axis) for row in rows):
        raise ReadError(f"its rows do not all have the {len(axis)} points of its axis.")
    block = Block(np.array(rows), axis, unit_in(_child(spectral, _UNIT)))
    scales = [_numbers(_child(axis, _VALUES)) for kind, axis in axes if kind not in ("Spectr", "Intens")]
    if len(rows) > 1 and np.prod([float(len(scale)) for scale in scales]) == len(rows):
        block.coordinates = np.stack(np.meshgrid(*scales, indexing="ij"), -1).reshape(len(rows), -1)
    elif scales and all(len(scale) == len(rows) for scale in scales):
        block.coordinates = np.column_stack(scales)
    for setting in root.iterfind(f".//*[@ID='{_SETTING_NAME}']/.."):
        if _child(setting, _SETTING_NAME) == "Laser (nm)":
            block.laser = number(_child(setting, _SETTING_NUMBER))
    return [block]


def _child(element: ElementTree.Element, identifier: str) -> str:
    return element.findtext(f"*[@ID='{identifier}']", "")


def _numbers(text: str) -> NDArray[Any]:
    try:
        return np.array(text.split(), float)
    except ValueError as error:
        raise ReadError(f"it has text in place of a number ({error}).") from error

"""Bruker OPUS files."""

from pathlib import Path

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError, listed
from jaxraman.io.block import Block, tell, unpacked
from jaxraman.io.formats import text
from jaxraman.io.options import Options, option

_MAGIC = b"\n\n\xfe\xfe"
# Results first; then the sample and reference channels that they are computed from.
_RESULTS = ("a", "t", "r", "ra", "km", "atr", "logr", "pas", "e")
_CHANNELS = ("sm", "rf")
_UNITS = {"WN": "cm-1", "MI": "µm", "PNT": "index"}


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if not data.startswith(_MAGIC):  # Text can have a name such as "glucose_0.5".
        return text.read(path, options)
    start, _, count = unpacked(data, "<i4", 3, 12).tolist()
    for _, words, offset in unpacked(data, "<i4", 3 * count, start).reshape(-1, 3).tolist():
        unpacked(data, "<i4", words, offset)  # The library passes over blocks that the file cuts off.
    file = require("brukeropus", "formats", "Reading Bruker OPUS files").read_opus(str(path))
    keys = file.all_data_keys
    wanted = (*_RESULTS, *_CHANNELS) if options.dataset is None else (options.dataset.lower(),)
    key = next((key for key in wanted if key in keys), None)
    if key is None:
        raise ReadError(f"its blocks are {listed(keys) or 'unreadable'}; choose with {option('dataset')}.")
    block = getattr(file, key)
    if options.dataset is None and key in _CHANNELS:
        tell(f"An OPUS file has no absorbance or other result, so its {block.label.lower()} was read.")
    return [Block(np.atleast_2d(block.y), block.x, _UNITS.get(block.params.dxu, block.params.dxu))]

"""Bruker OPUS files."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError, listed
from jaxraman.io.block import Block, check_size, tell, unpacked
from jaxraman.io.formats import text
from jaxraman.io.formats.binary import scalar
from jaxraman.io.options import Options, option

_MAGIC = b"\n\n\xfe\xfe"
# Results first; then the sample and reference channels that they are computed from.
_RESULTS = ("a", "t", "r", "ra", "km", "atr", "logr", "pas", "e")
_CHANNELS = ("sm", "rf")
_UNITS = {"WN": "cm-1", "LGW": "cm-1", "MI": "µm", "NM": "nm", "PNT": "index", "MIN": "min"}


def read(path: Path, options: Options) -> list[Block]:
    data = path.read_bytes()
    if not data.startswith(_MAGIC):  # Text can have a name such as "glucose_0.5".
        return text.read(path, options)
    opus = require("brukeropus.file", "formats", "Reading Bruker OPUS files")
    pairs = _named_pairs(data, opus)
    key = _chosen(list(pairs), options)
    values, status = pairs[key]
    is_series = values.is_data_series()
    stored = (opus.DataSeries if is_series else opus.Data)(values, status, key, vel=0)
    if options.dataset is None and key.startswith(_CHANNELS):
        tell(f"An OPUS file has no absorbance or other result, so its {stored.label.lower()} was read.")
    unit = stored.params.dxu
    block = Block(np.atleast_2d(stored.y), np.exp(stored.x) if unit == "LGW" else stored.x)
    block.unit = _UNITS.get(unit, unit)
    if is_series:
        scales, times = stored.params.csf, stored.params.srt
        block.intensity = block.intensity * np.where(scales > 0, scales, 1).astype(np.float32)[:, None]
        block.coordinates = times[:, None] if np.ptp(times) else None
    return [block]


def _chosen(keys: list[str], options: Options) -> str:
    if options.dataset is not None:
        wanted = [options.dataset.lower()]
    else:
        # A result that survives only as its derivative is no reason to fall back on a raw channel.
        has_result = any(key.partition("_")[0] in _RESULTS for key in keys)
        wanted = [key + form for key in (_RESULTS if has_result else _CHANNELS) for form in ("", "_c")]
    if key := next((key for key in wanted if key in keys), None):
        return key
    derived = " (_d marks a derivative)" if any("_d" in key for key in keys) else ""
    raise ReadError(
        f"its blocks are {listed(keys, 20) or 'unreadable'}{derived}; choose with {option('dataset')}."
    )


def _named_pairs(data: bytes, opus: Any) -> dict[str, Any]:
    """Each block of values with its parameters, series and then the latest first, by a key such as "a_d2"."""
    start, room = unpacked(data, "<i4", 2, 12).tolist()
    blocks, total = [], 0
    for kind, words, offset in unpacked(data, "<u4", 3 * room, start).reshape(-1, 3).tolist():
        if not offset:
            break
        unpacked(data, "<i4", words, offset)  # The library passes over blocks that the file cuts off.
        check_size(total := total + words, len(data), "values")
        block = opus.FileBlock(data, opus.parse.get_block_type(kind), 4 * words, offset)
        if block.is_data_status() or block.is_data() or block.is_data_series():
            _check(block)
            block.parse()
            blocks += [] if block.parse_error else [block]
    named: dict[str, Any] = {}
    pairs = opus.block.pair_data_and_status_blocks(blocks)
    for values, status in sorted(pairs, key=lambda pair: not pair[0].is_data_series()):
        check_size(status.data.get("npt", -1), len(data) // 4, "points")
        key = values.get_data_key() + (f"_d{values.type[4]}" if values.type[4] else "")
        keys = (key if turn == 1 else f"{key}_{turn}" for turn in range(1, len(named) + 2))
        named[next(key for key in keys if key not in named)] = values, status
    return named


def _check(block: Any) -> None:
    """The library trusts sizes: it never returns from a negative one, and allocates whatever is claimed."""
    data, offset = block.bytes, 0
    if block.is_data_series():
        _, count, _, size = unpacked(data, "<u4", 4, 0).tolist()
        # An interrupted series claims more spectra than it holds.
        check_size(count * max(size, 256), max(64 * len(data), 2**28), "bytes in a series")
    while block.is_data_status() and offset + 8 <= len(data) and data[offset : offset + 3] != b"END":
        check_size(words := scalar(data, "<i2", offset + 6), len(data), "words in a parameter")
        offset += 8 + 2 * words

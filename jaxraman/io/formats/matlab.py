"""MATLAB files, with the data set objects that WITec exports."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from jaxraman.errors import ReadError, listed
from jaxraman.io.arrays import array_blocks
from jaxraman.io.axes import unit_in
from jaxraman.io.block import Block, grid_positions
from jaxraman.io.formats import hdf5
from jaxraman.io.options import Options, option


def read(path: Path, options: Options) -> list[Block]:
    if scipy.io.matlab.matfile_version(str(path))[0] == 2:
        return hdf5.read(path, options)
    variables = {
        k: v for k, v in scipy.io.loadmat(path, simplify_cells=True).items() if not k.startswith("__")
    }
    witec = {k: v for k, v in variables.items() if isinstance(v, dict) and {"data", "axisscale"} <= v.keys()}
    if not witec:
        return array_blocks(dict(_arrays(variables, "")), options)
    chosen = [name for name in witec if options.dataset in (None, name)]
    if not chosen:
        raise ReadError(f"it has nothing for {option('dataset', options.dataset)}; it has {listed(witec)}.")
    return [_witec_block(witec[name]) for name in chosen]


def _arrays(struct: dict[str, Any], folder: str) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{folder}{name}/")
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
            for index, item in enumerate(value):
                yield from _arrays(item, f"{folder}{name}/{index}/")
        else:
            array = np.atleast_1d(value)
            if array.dtype.kind in "UO":  # Rows of a character matrix are padded, and an empty cell is [].
                array = np.array([str(item).strip() if np.size(item) == 1 else "" for item in array.ravel()])
            yield folder + name, array


def _witec_block(struct: dict[str, Any]) -> Block:
    axis, unit = struct["axisscale"][1]
    intensity = np.atleast_2d(struct["data"])
    block = Block(intensity, axis, unit_in(str(unit)))
    size = np.ravel(struct.get("imagesize", ())).astype(int)
    if len(size) == 2 and size.prod() == len(intensity):
        scales = [np.ravel(scale[0]) for scale in struct.get("imageaxisscale", ())]
        fits = [len(scale) for scale in scales] == size.tolist()
        block.coordinates = grid_positions(*(scales if fits else map(np.arange, size)))
    return block

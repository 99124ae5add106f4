"""WITec project and data files."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.errors import ReadError, listed
from jaxraman.io.block import Block, grid_positions, tell
from jaxraman.io.options import Options, option


def read(path: Path, options: Options) -> list[Block]:
    project = require("witio", "formats", "Reading WITec projects").read_bytes(path.read_bytes())
    # Histograms and cross sections are graphs too.
    graphs = [graph for graph in project.find(class_name="TDGraph") if _is_spectral(graph)]
    chosen = [graph for graph in graphs if options.dataset in (None, graph.caption)]
    if not chosen:
        there = listed(graph.caption for graph in graphs)
        raise ReadError(f"{option('dataset')} must be one of {there}." if graphs else "it holds no spectra.")
    if len(chosen) > 1:
        captions = listed(graph.caption for graph in chosen)
        tell(f"Every graph of {path.name} was read ({captions}); {option('dataset')} picks one.")
    return [_block(graph, named=len(chosen) > 1) for graph in chosen]


def _linked(graph: Any, tag: str) -> Any:
    found = graph.payload.find(tag)
    return None if found is None else graph.project.find_by_id(found.scalar())


def _is_spectral(graph: Any) -> bool:
    linked = (_linked(graph, "XTransformationID"), _linked(graph, "XInterpretationID"))
    return any(entry is not None and entry.class_name.startswith("TDSpectral") for entry in linked)


def _positions(graph: Any, width: int, height: int) -> Any:
    """X and Y, and Z where it varies, as in a depth scan. The library's own grid drops Z."""
    pixels, space = (
        grid_positions(np.arange(width), np.arange(height)),
        _linked(graph, "SpaceTransformationID"),
    )
    if space is None:
        return pixels
    place, _ = space.apply_space_transform(np.pad(pixels, ((0, 0), (0, 1))))
    return place if np.ptp(place[:, 2]) > 1e-6 * np.ptp(place, axis=0).max() else place[:, :2]


def _block(graph: Any, named: bool) -> Block:
    cube = graph.array()
    intensity = cube.transpose(1, 0, 2).reshape(-1, cube.shape[2])
    place = _positions(graph, *cube.shape[:2])
    scanned = ~np.isnan(intensity).all(1)  # An interrupted scan leaves whole lines unmeasured.
    meaning = _linked(graph, "XInterpretationID")
    line = None if meaning is None else meaning.payload.find("ExcitationWaveLength")
    laser = None if line is None else float(line.scalar())
    in_shift = laser and graph.x_axis()[1] != "nm"
    axis, _ = graph.x_axis("rel. 1/cm" if in_shift else "nm")
    block = Block(intensity[scanned], axis, "cm-1" if in_shift else "nm", laser, coordinates=place[scanned])
    if named:
        rows = np.flatnonzero(scanned)
        block.names = [f"{graph.caption}#{row}" if len(scanned) > 1 else graph.caption for row in rows]
    return block

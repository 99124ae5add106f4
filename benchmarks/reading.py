"""How fast simulated spectra are read from text."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxraman as jr
from benchmarks.timing import fastest, timed

SPECTRA, POINTS = 10_000, 1_000
AXIS = np.linspace(400, 1800, POINTS)


def measure() -> Iterator[dict[str, Any]]:
    """A row for a folder of two-column files, and one for a wide CSV at each of two precisions."""
    intensity = np.random.default_rng(0).gamma(4, 250, (100, POINTS))
    with tempfile.TemporaryDirectory() as scratch:
        yield _many_files(Path(scratch, "files"), intensity)
        for digits in (7, 17):
            yield _wide_csv(Path(scratch, "wide.csv"), intensity, digits)


def _many_files(folder: Path, intensity: np.ndarray) -> dict[str, Any]:
    texts = ["".join(f"{x:.6f}\t{y:.6f}\n" for x, y in zip(AXIS, row, strict=True)) for row in intensity]
    for index in range(SPECTRA):
        path = folder / f"class{index % 10}" / f"{index}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#Wave\t\t#Intensity\n" + texts[index % len(texts)])
    return {
        "work": f"Read {SPECTRA:,} two-column text files",
        "peer": None,
        "ours_seconds": timed(lambda: jr.read(folder))[0],
        "most_seconds": 10,
        "peer_seconds": None,
        "note": f"simulated, {POINTS:,} points each, labels from folders, warm file cache",
    }


def _wide_csv(path: Path, intensity: np.ndarray, digits: int) -> dict[str, Any]:
    rows = [",".join(f"{value:.{digits}g}" for value in row) for row in (AXIS, *intensity)]
    with path.open("w") as file:
        file.write(f"label,{rows[0]}\n")
        file.writelines(f"class{index % 10},{rows[1 + index % len(intensity)]}\n" for index in range(SPECTRA))
    ways = (
        lambda: jr.read(path),
        lambda: pd.read_csv(path),
        lambda: pd.read_csv(path).iloc[:, 1:].to_numpy(),
    )
    ours, peer, to_matrix = fastest(ways, 3)
    return {
        "work": f"Read a {SPECTRA:,} x {POINTS:,} CSV, {digits} digits a value",
        "peer": "pandas.read_csv",
        "targets": {"cpu": 1, "gpu": 1},
        "ours_seconds": ours,
        "peer_seconds": peer,
        "note": f"simulated, labelled, best of three; pandas takes {to_matrix:.2f} s to reach one array",
    }

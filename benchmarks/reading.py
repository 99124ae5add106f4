"""How fast simulated spectra are read from text."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxraman as jr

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
        "ours_seconds": _seconds(lambda: jr.read(folder)),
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
    ours, peer, to_matrix = np.min([[_seconds(way) for way in ways] for _ in range(3)], axis=0).tolist()
    return {
        "work": f"Read a {SPECTRA:,} x {POINTS:,} CSV, {digits} digits a value",
        "peer": "pandas.read_csv",
        "ours_seconds": ours,
        "peer_seconds": peer,
        "note": f"simulated, labelled, best of three; pandas takes {to_matrix:.2f} s to reach one array",
    }


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    for row in measure():
        print(row)

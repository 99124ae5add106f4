"""How fast simulated spectra are read from text."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import jaxraman as jr
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.timing import await_turn, fastest, timed

SPECTRA, POINTS = 10_000, 1_000
AXIS = np.linspace(400, 1800, POINTS)
INTENSITY = np.random.default_rng(0).gamma(4, 250, (100, POINTS))


def many_files(_: Options) -> Row:
    """A folder of two-column files."""
    folder = Path(tempfile.mkdtemp())
    texts = ["".join(f"{x:.6f}\t{y:.6f}\n" for x, y in zip(AXIS, row, strict=True)) for row in INTENSITY]
    for index in range(SPECTRA):
        path = folder / f"class{index % 10}" / f"{index}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#Wave\t\t#Intensity\n" + texts[index % len(texts)])
    await_turn()
    return {
        "work": f"Read {SPECTRA:,} two-column text files",
        "ours_seconds": timed(lambda: jr.read(folder))[0],
        "most_seconds": {"cpu": 10},
        "note": f"simulated, {POINTS:,} points each, labels from folders, warm file cache",
    }


def wide_csv(_: Options, digits: int) -> Row:
    """One table with a spectrum a row."""
    path = Path(tempfile.mkdtemp(), "wide.csv")
    rows = [",".join(f"{value:.{digits}g}" for value in row) for row in (AXIS, *INTENSITY)]
    with path.open("w") as file:
        file.write(f"label,{rows[0]}\n")
        file.writelines(f"class{index % 10},{rows[1 + index % len(INTENSITY)]}\n" for index in range(SPECTRA))
    ways = (
        lambda: jr.read(path),
        lambda: pd.read_csv(path),
        lambda: pd.read_csv(path).iloc[:, 1:].to_numpy(),
    )
    await_turn()
    ours, peer, to_matrix = fastest(ways, 3)
    return {
        "work": f"Read a {SPECTRA:,} x {POINTS:,} CSV, {digits} digits a value",
        "peer": "pandas.read_csv",
        "targets": {"cpu": 1},
        "ours_seconds": ours,
        "peer_seconds": peer,
        "note": f"simulated, labelled, best of three; pandas takes {to_matrix:.2f} s to reach one array",
    }

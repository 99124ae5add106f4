"""Time and memory of each estimator as the spectra, simulated and memory-mapped, grow in number and length.

Each row is a new process, so its times include compiling. Memory is the peak, less mapped files.
"""

import argparse
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import jaxraman as jr
from benchmarks import table
from benchmarks.timing import fastest, in_new_process, timed

CLASSES = 5
ESTIMATORS: dict[str, Callable[[], Any]] = {
    "LinearClassifier": lambda: jr.LinearClassifier(),
    "SCDC": lambda: jr.SCDC(random_state=0),
    "SCDCClustering": lambda: jr.SCDCClustering(CLASSES, random_state=0),
    "RamanNet": lambda: jr.RamanNet(random_state=0),
    "GNNE": lambda: jr.GNNE(random_state=0),
    "NeuralClassifier": lambda: jr.NeuralClassifier(random_state=0),
    "NeuralClusterer": lambda: jr.NeuralClusterer(n_clusters=CLASSES, random_state=0),
    "AutoClassifier": lambda: jr.AutoClassifier(random_state=0),
}
COUNTS, LENGTHS = (100, 10_000), (200, 4_000)
LARGE_COUNTS, LARGE_LENGTH = (200_000, 1_000_000), 1_000
MOST_LATENCY, MOST_BYTES = 2e-3, 2e9
_DISTINCT = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    names = [*ESTIMATORS, "loaded"]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(names)}; by default, all")
    parser.add_argument(
        "--large", action="store_true", help="200,000 and 1,000,000 spectra instead; needs 4 GB of disk"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"nothing is called {unknown[0]}; choose from {', '.join(names)}")
    counts, lengths = (LARGE_COUNTS, (LARGE_LENGTH,)) if arguments.large else (COUNTS, LENGTHS)
    in_new_process(table.print_heading, ("Work", "Spectra", "Points", "Fit", "Apply", "Memory", "Note"))
    for count in counts:
        for length in lengths:
            with tempfile.TemporaryDirectory() as folder:
                write_spectra(Path(folder), count, length)
                for name in arguments.names or names:
                    work, *cells = (
                        loaded_row(Path(folder)) if name == "loaded" else estimator_row(Path(folder), name)
                    )
                    table.print_cells(work, f"{count:,}", f"{length:,}", *cells)


def write_spectra(folder: Path, count: int, length: int) -> None:
    """Beyond 10,000, the spectra repeat with fresh noise."""
    cells = jr.datasets.simulate(CLASSES, min(count, _DISTINCT) // CLASSES, length)
    intensity = np.lib.format.open_memmap(folder / "intensity.npy", "w+", np.float32, (count, length))
    rng, noise = np.random.default_rng(0), np.sqrt(np.abs(cells.intensity))
    for block in intensity.reshape(-1, *cells.shape):
        block[:] = cells.intensity + noise * (rng.random(cells.shape, np.float32) - 0.5)
    intensity.flush()
    labels = np.unique(cells.labels, return_inverse=True)[1]
    np.savez(folder / "known.npz", axis=cells.axis, labels=np.resize(labels, count))


def estimator_row(folder: Path, name: str) -> list[str]:
    fitting, applying, peak = in_new_process(_fit_and_apply, folder, name)
    return [name, table.duration(fitting), table.duration(applying), f"{peak / 1e9:.2f} GB", ""]


def loaded_row(folder: Path) -> list[str]:
    """A saved AutoClassifier, from raw spectra through its preprocessing to their classes."""
    in_new_process(_save_model, folder)
    applying, latency, peak = in_new_process(_load_and_predict, folder)
    note = (
        f"one spectrum in {table.duration(latency)}; "
        f"target {table.duration(MOST_LATENCY)}, {table.verdict(latency <= MOST_LATENCY)}; "
        f"target {MOST_BYTES / 1e9:g} GB, {table.verdict(peak <= MOST_BYTES)}"
    )
    return ["AutoClassifier, loaded", "", table.duration(applying), f"{peak / 1e9:.2f} GB", note]


def _spectra(folder: Path) -> jr.Spectra:
    with np.load(folder / "known.npz") as known:
        return jr.Spectra(np.load(folder / "intensity.npy", mmap_mode="r"), known["axis"], known["labels"])


def _fit_and_apply(folder: Path, name: str) -> tuple[float, float, int]:
    with _memory() as samples:
        spectra, model = _spectra(folder), ESTIMATORS[name]()
        fitting, _ = timed(lambda: model.fit(spectra))
        applying, _ = timed(lambda: (getattr(model, "predict", None) or model.transform)(spectra))
    return fitting, applying, max(samples)


def _save_model(folder: Path) -> None:
    spectra = _spectra(folder)
    # With so few labels the blend is fixed, so every size times the same two recipes and networks.
    sample = spectra[: _DISTINCT : max(min(len(spectra), _DISTINCT) // 1000, 1)]
    labels = np.where(np.arange(len(sample)) % (len(sample) // 25) == 0, sample.labels, -1)
    jr.save(jr.AutoClassifier(random_state=0).fit(sample, labels), folder / "model.jaxraman")


def _load_and_predict(folder: Path) -> tuple[float, float, int]:
    with _memory() as samples:
        spectra, model = _spectra(folder), jr.load(folder / "model.jaxraman")
        applying, _ = timed(lambda: model.predict(spectra))
    one = spectra[0]
    return applying, fastest([lambda: model.predict(one)], 200)[0], max(samples)


@contextmanager
def _memory() -> Iterator[list[int]]:
    """Samples of the resident bytes. Only Linux tells which belong to mapped files; elsewhere they count."""
    samples, done, process = [], threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.01):
            memory = process.memory_info()
            samples.append(memory.rss - getattr(memory, "shared", 0))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


if __name__ == "__main__":
    main()

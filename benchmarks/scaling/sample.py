"""Simulated, raw spectra on disk, and a model for them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import jaxraman as jr

CLASSES = 5
_DISTINCT = 10_000


class Sample(NamedTuple):
    """Spectra of one size. Each file is made in `folder` when it is first asked for."""

    folder: Path
    count: int
    points: int

    def array(self) -> Path:
        """The intensities as .npy, with axis.npy beside it. Beyond 10,000, they repeat with fresh noise."""
        if (path := self.folder / "intensity.npy").exists():
            return path
        self.folder.mkdir()
        cells = jr.datasets.simulate(CLASSES, min(self.count, _DISTINCT) // CLASSES, self.points)
        intensity = np.lib.format.open_memmap(path, "w+", np.float32, (self.count, self.points))
        rng, noise = np.random.default_rng(0), np.sqrt(np.abs(cells.intensity))
        for block in intensity.reshape(-1, *cells.shape):
            block[:] = cells.intensity + noise * (rng.random(cells.shape, np.float32) - 0.5)
        intensity.flush()
        labels = np.unique(cells.labels, return_inverse=True)[1]
        np.save(self.folder / "axis.npy", cells.axis)
        np.save(self.folder / "labels.npy", np.resize(labels, self.count))
        return path

    def spectra(self) -> jr.Spectra:
        """Memory-mapped, and all labelled."""
        intensity = np.load(self.array(), mmap_mode="r")
        return jr.Spectra(intensity, np.load(self.folder / "axis.npy"), np.load(self.folder / "labels.npy"))

    def labelled(self) -> Path:
        """The spectra and their labels as .npz."""
        if not (path := self.folder / "labelled.npz").exists():
            jr.write(self.spectra(), path)
        return path

    def model(self) -> Path:
        """An AutoClassifier. With so few labels its blend is fixed, so every size times the same one."""
        if not (path := self.folder / "model.jaxraman").exists():
            some = self.spectra()[: _DISTINCT : max(min(self.count, _DISTINCT) // 1000, 1)]
            labels = np.where(np.arange(len(some)) % (len(some) // 25) == 0, some.labels, -1)
            jr.save(jr.AutoClassifier(random_state=0).fit(some, labels), path)
        return path

"""Labelled spectra, simulated or from a folder, prepared and split alike for jaxraman and its peers."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.options import Options

FEWEST_SPECTRA = 200
# Classes, spectra a class and points.
_SIMULATED = ((6, 400, 900), (3, 300, 2000), (2, 150, 300))
_SMOKE = ((3, 20, 64),)


class Split(NamedTuple):
    """Standardised spectra and class indices: 60% of each class to fit on, and the rest to test on."""

    name: str
    x: NDArray[np.float32]
    labels: NDArray[Any]
    test_x: NDArray[np.float32]
    test_labels: NDArray[Any]

    @classmethod
    def of(cls, name: str, spectra: Any, raw: bool = True) -> "Split":
        from sklearn.model_selection import train_test_split

        from jaxraman.preprocessing import SNV, recipe

        x = (recipe("raman") if raw else SNV()).fit_transform(spectra).intensity.astype(np.float32)
        labels = np.unique(spectra.labels, return_inverse=True)[1]
        train, test = train_test_split(np.arange(len(x)), test_size=0.4, stratify=labels, random_state=0)
        return cls(name, x[train], labels[train], x[test], labels[test])

    def accuracy(self, predicted: NDArray[Any]) -> float:
        """The balanced accuracy of predictions for the test spectra."""
        from sklearn.metrics import balanced_accuracy_score

        return balanced_accuracy_score(self.test_labels, predicted)

    def map_quality(self, seen: NDArray[Any], unseen: NDArray[Any]) -> tuple[float, float]:
        """An embedding's trustworthiness, and the accuracy of a random forest that has only it to go by."""
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.manifold import trustworthiness

        forest = RandomForestClassifier(random_state=0).fit(seen, self.labels)
        return trustworthiness(self.x, seen, n_neighbors=15), self.accuracy(forest.predict(unseen))


def files(options: Options) -> list[Path]:
    """The labelled sets that were given, the largest first; of a folder's, those that are large enough."""
    if options.data is None or options.data.is_file():
        return [options.data] if options.data else []
    sizes = {}
    for path in sorted(options.data.glob("*.npz")):
        with np.load(path) as arrays:
            sizes[path] = len(arrays["label"]) if {"intensity", "axis", "label"} <= set(arrays) else 0
    return sorted((path for path in sizes if sizes[path] >= FEWEST_SPECTRA), key=lambda path: -sizes[path])


def labelled(options: Options, most: int | None = None) -> list[tuple[str, Any]]:
    """The name and `Spectra` of every set, or of the `most` largest; simulated ones if none was given."""
    import jaxraman as jr

    if options.data is None:
        shapes = options.size(_SIMULATED, _SMOKE)[:most]
        return [
            ("simulated", jr.datasets.simulate(*shape, separation=options.size(1, 8))) for shape in shapes
        ]
    return [(path.stem, jr.read(path)) for path in files(options)[:most]]


def splits(options: Options, most: int | None = None) -> list[Split]:
    """The `labelled` sets, prepared and split."""
    return [
        Split.of(name, spectra, options.data is None or name in options.raw)
        for name, spectra in labelled(options, most)
    ]

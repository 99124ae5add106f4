"""What the spectra themselves say of a division into samples: those of one sample are more alike."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.io.tables.fields import Field
from jaxraman.spectra import Spectra

_MOST_ROWS, _MOST_POINTS = 20_000, 128
CLEARLY = 0.2


class Likeness:
    """Measures fields against the labelled ones of `spectra`, or against all if there is no `label`."""

    def __init__(self, spectra: Spectra, label: Field | None) -> None:
        self._spectra = spectra
        self._classes = np.zeros(len(spectra), int) if label is None or not label.distinct else label.codes
        self._rows = np.flatnonzero(self._classes >= 0)[:_MOST_ROWS]

    @cached_property
    def _points(self) -> NDArray[np.float64]:
        step = -(-self._spectra.shape[1] // _MOST_POINTS)
        points = np.nan_to_num(
            self._spectra.intensity[:, ::step][self._rows].astype(float), posinf=0, neginf=0
        )
        points -= points.mean(1, keepdims=True)
        return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)

    def of(self, field: Field, among: Field | None = None) -> tuple[float, float]:
        """The share of the variance within classes that `field` explains, and the most that chance would.

        The share is adjusted so that chance gives 0 on average. With `among`, a finer division, it is that
        of the variance between the means of its parts.
        """
        known = field.known[self._rows] & (True if among is None else among.known[self._rows])
        rows, points = self._rows[known], self._points[known]
        if among is not None and len(rows):
            first, points, _ = _means(points, among.codes[rows])
            rows = rows[first]
        classes = self._classes[rows]
        within, freedom = _variance(points, classes * len(field.distinct) + field.codes[rows])
        whole, _ = _variance(points, classes)
        return (1 - within / whole, 2.5 / freedom**0.5) if freedom and whole > 1e-20 else (0.0, 1.0)


def _means(points: NDArray[Any], codes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each code's first row, mean and number of rows."""
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    sums = np.add.reduceat(points[np.argsort(codes)], np.cumsum(sizes) - sizes)
    return first, sums / sizes[:, None], sizes


def _variance(points: NDArray[Any], codes: NDArray[Any]) -> tuple[float, int]:
    """The pooled variance within codes, and its degrees of freedom."""
    if not (freedom := len(codes) - len(np.unique(codes))):
        return 0.0, 0
    _, means, sizes = _means(points, codes)
    return float(np.vdot(points, points) - sizes @ (means**2).sum(1)) / freedom, freedom

"""What the simulators share: band shapes on a detector's pixels, its noise, and how a study is laid out."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError
from jaxraman.spectra import Spectra

_READ_NOISE = 3.0  # counts, standard deviation
_ROWS_AT_ONCE = 256  # keeps the noise's temporaries in the processor's cache


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse a `value` that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def band_profiles(axis: NDArray[Any], centres: ArrayLike, widths: ArrayLike) -> NDArray[np.float64]:
    """``(bands, points)``: Lorentzians of height 1 and full width `widths`, averaged over each pixel.

    Averaging keeps a band's area on a coarse axis, where sampling would miss it.
    """
    pixel = axis[1] - axis[0]
    edges = np.append(axis, axis[-1] + pixel) - pixel / 2
    half = np.reshape(widths, (-1, 1)) / 2
    return np.diff(half * np.arctan((edges - np.reshape(centres, (-1, 1))) / half)) / pixel


def add_detector_noise(counts: NDArray[np.float32], rng: np.random.Generator) -> None:
    """Add shot and read noise to expected `counts`, in place. At such counts, Poisson is all but normal."""
    for start in range(0, len(counts), _ROWS_AT_ONCE):
        block = counts[start : start + _ROWS_AT_ONCE]
        block += rng.standard_normal(block.shape, np.float32) * np.sqrt(block + _READ_NOISE**2)


class Study:
    """Classes, each measured as a map on several samples. Its rows run by class, then by sample."""

    def __init__(
        self, classes: Sequence[str], n_per_class: int | Sequence[int], n_samples: int, sample: str
    ) -> None:
        counts = np.ravel(n_per_class).tolist()
        if np.ndim(n_per_class) == 0:
            counts *= len(classes)
        if len(counts) != len(classes):
            raise InputError(f"n_per_class has {len(counts)} counts, but there are {len(classes)} classes.")
        for count in counts:
            check_count("n_per_class", count, 1)
        self._classes = classes
        self._sample = sample
        self._maps = [
            (label, number, size)
            for label, count in enumerate(counts)
            for number in range(min(n_samples, count))
            for size in [len(range(number, count, n_samples))]
        ]
        self._sizes = [size for *_, size in self._maps]

    def blank(self, n_points: int) -> tuple[NDArray[np.float32], list[tuple[int, NDArray[np.float32]]]]:
        """An intensity array to fill, and each sample's class with its rows of that array."""
        intensity = np.empty((sum(self._sizes), n_points), np.float32)
        blocks = np.split(intensity, np.cumsum(self._sizes)[:-1])
        return intensity, [(label, block) for (label, *_), block in zip(self._maps, blocks, strict=True)]

    def spectra(self, intensity: NDArray[np.float32], axis: NDArray[Any]) -> Spectra:
        """`intensity` with its labels, groups, names and positions on each sample's square map."""
        labels = np.array([self._classes[label] for label, *_ in self._maps], object)
        groups = np.array([f"{self._classes[label]}_{self._sample}{n + 1}" for label, n, _ in self._maps])
        spot = np.concatenate([np.arange(size) for size in self._sizes])
        y, x = np.divmod(spot, np.repeat(np.ceil(np.sqrt(self._sizes)), self._sizes))
        groups = np.repeat(groups, self._sizes)
        names = [f"{group}_{n + 1}" for group, n in zip(groups.tolist(), spot.tolist(), strict=True)]
        return Spectra(
            intensity,
            axis,
            labels=np.repeat(labels, self._sizes),
            groups=groups,
            names=names,
            coordinates=np.column_stack([x, y]),
        )

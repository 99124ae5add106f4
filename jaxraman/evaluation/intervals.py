"""Intervals that allow for spectra of one patient or replicate being right or wrong together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special


class Score(NamedTuple):
    """A score from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


def balanced_accuracy(truth: NDArray[Any], predicted: NDArray[Any], units: NDArray[Any]) -> Score:
    """The mean recall of the classes in `truth`, with Wilson's interval for the effective sample size.

    That size comes from the variance between `units`, as in Korn and Graubard's interval for surveys.
    """
    codes = np.unique(truth, return_inverse=True)[1]
    units = np.unique(units, return_inverse=True)[1]
    right, sizes = truth == predicted, np.bincount(codes)
    recalls = np.bincount(codes, right) / sizes
    value, weights = recalls.mean(), 1 / (sizes[codes] * len(sizes))
    count = units.max() + 1
    freedom = max(count - len(sizes), 1)
    variance = np.sum(np.bincount(units, weights * (right - recalls[codes])) ** 2) * count / freedom
    spectra, groups = 1 / np.sum(weights**2), 1 / np.sum(np.bincount(units, weights) ** 2)
    # Where no unit differs from its class, nothing shows that a unit is worth more than one spectrum.
    size = np.clip(value * (1 - value) / variance, groups, spectra) if variance > 1e-12 else groups
    t = special.stdtrit(freedom, 0.975)
    centre = (value + t**2 / (2 * size)) / (1 + t**2 / size)
    reach = t * np.sqrt(value * (1 - value) / size + t**2 / (4 * size**2)) / (1 + t**2 / size)
    return Score(
        float(value), float(max(min(centre - reach, value), 0)), float(min(max(centre + reach, value), 1))
    )

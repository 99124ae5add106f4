"""Whether a mixture's spectrum is a weighted sum of its parts' spectra."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, optimize, stats

import jaxraman as jr


class Sum(NamedTuple):
    """A mixture's mean spectrum against the best sum of its parts' means.

    Attributes:
        weights: of the parts; none is negative.
        residual: the length of what the sum leaves, as a share of the measured spectrum's.
        ratio: that squared length, over what the scatter between replicates would leave; near 1 for a sum.
        p_value: of so large a ratio if the mixture is a sum. NaN where a class has only one replicate.
    """

    measured: NDArray[np.float64]
    fitted: NDArray[np.float64]
    weights: NDArray[np.float64]
    residual: float
    ratio: float
    p_value: float


def find_mixtures(labels: Any) -> dict[str, list[str]]:
    """The parts of each class whose name is other classes' names joined by "+"."""
    classes = sorted(set(map(str, labels)))
    split = {name: [part.strip() for part in name.split("+")] for name in classes if "+" in name}
    return {name: parts for name, parts in split.items() if set(parts) <= set(classes)}


def fit_sum(spectra: jr.Spectra, mixture: str, parts: list[str]) -> Sum:
    """Fit and test one mixture. The replicates are the groups, such as substrates, or else the spectra."""
    replicates = [_replicates(spectra, name) for name in [mixture, *parts]]
    means = np.array([rows.mean(axis=0) for rows in replicates])
    measured, basis = means[0], means[1:].T
    weights, distance = optimize.nnls(basis, measured)
    ratio = p_value = np.nan
    counts = np.array([len(rows) for rows in replicates])
    if counts.min() > 1:
        # Scatter along the parts themselves, as from enhancement, only moves the weights.
        span = linalg.orth(basis)
        scatter = [(rows - rows @ span @ span.T).var(axis=0, ddof=1).sum() for rows in replicates]
        expected = np.append(1, weights) ** 2 * scatter / counts
        ratio = distance**2 / expected.sum()
        # Points move together. Counting them as one (Geisser and Greenhouse's bound) errs towards "a sum".
        welch = expected.sum() ** 2 / (expected**2 / (counts - 1)).sum()
        p_value = stats.f.sf(ratio, 1, welch)
    return Sum(measured, basis @ weights, weights, distance / np.linalg.norm(measured), ratio, p_value)


def _replicates(spectra: jr.Spectra, name: str) -> NDArray[np.float64]:
    own = spectra[np.asarray(spectra.labels).astype(str) == name]
    rows = pd.DataFrame(own.intensity, dtype=float)
    return (rows if own.groups is None else rows.groupby(own.groups.astype(str)).mean()).to_numpy()

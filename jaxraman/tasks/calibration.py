"""Turning held-out logits into blend weights, calibrated probabilities and conformal sets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.tasks.classes import softmax

_SCALES = np.geomspace(0.01, 10, 61)
_LEAST_FIRST_SHARE = 0.01


def balanced(codes: NDArray[Any]) -> NDArray[np.float64]:
    """Weights of the rows, 1 on average, under which every class counts alike."""
    weights = 1 / np.bincount(codes)[codes]
    return weights / weights.mean()


def temperature(logits: NDArray[Any], codes: NDArray[Any], units: int | None = None) -> tuple[float, float]:
    """The factor on ``(spectra, classes)`` logits with the least class-balanced log loss, and that loss.

    As in Platt's scaling the targets stop short of 1, so that a few right answers cannot claim certainty.
    A log-normal prior draws the factor towards 1, the more so the fewer independent `units` were tested.
    """
    count, classes = logits.shape
    targets = (np.eye(classes)[codes] * count + 1 / classes) / (count + 1) * balanced(codes)[:, None]
    losses = [-np.vdot(targets, np.log(softmax(scale * logits) + 1e-300)) / count for scale in _SCALES]
    evidence = (count * (units or count)) ** 0.5
    best = np.argmin(evidence * np.array(losses) + np.log(_SCALES) ** 2 / 2)
    return float(_SCALES[best]), float(losses[best])


def shares(losses: NDArray[Any], preference: NDArray[Any], units: int) -> NDArray[np.float64]:
    """Each candidate's share of a blend. The more independent `units` were tested, the more losses decide.

    Picking the one best candidate would mostly pick validation's noise. Small shares are dropped, but for
    the first's, whose preprocessing serves to tell unknown spectra.
    """
    found = softmax(np.log(preference) - 2 * units**0.5 * losses)
    found[1:] *= found[1:] >= 0.1 * found.max()
    found[0] = max(found[0], _LEAST_FIRST_SHARE)
    return found / found.sum()


def conformal_floor(true_probabilities: NDArray[Any], coverage: float) -> float:
    """The probability from which a class joins a set, given those that held-out spectra gave their own."""
    misses = int(np.floor((len(true_probabilities) + 1) * (1 - coverage) + 1e-9))
    return float(np.sort(true_probabilities)[misses - 1]) if misses else 0.0

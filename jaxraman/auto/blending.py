"""Weighing a classifier's candidates by their held-out logits, and calibrating the blend."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxraman.auto.candidates import Candidate
from jaxraman.estimators.holding_out import Plan
from jaxraman.tasks import calibration
from jaxraman.tasks.classes import softmax

# Spectra of the same sample are far easier than a new sample's, so what they calibrate is toned down.
_UNREPLICATED = 0.4


class Blended(NamedTuple):
    """A blend of the candidates.

    Attributes:
        shares: of each.
        factors: on each one's logits, which also calibrate the sum.
        held_out: that sum for the plan's rows, NaN where untested.
        error: its class-balanced share of wrong answers.
        conformal_scores: the probabilities that held-out spectra gave their own classes; zeros, which rule
            no class out, if no class was seen in a second group.
    """

    shares: NDArray[np.float64]
    factors: NDArray[np.float64]
    held_out: NDArray[np.float64]
    error: float
    conformal_scores: NDArray[np.float64]


def choose(
    offered: Sequence[Candidate], logits: Sequence[NDArray[Any]], plan: Plan, can_choose: bool
) -> Blended:
    """The blend by held-out loss or, unless there are labels enough that it `can_choose`, by preference."""
    every, preference = np.array(logits), np.array([each.preference for each in offered])
    tested = np.isfinite(every).all(axis=(0, 2))
    shares = factors = preference / preference.sum()
    if not tested.any():
        return Blended(shares, factors, np.tensordot(factors, every, 1), 0.0, np.zeros(0))
    own, codes = every[:, tested], plan.codes[tested]
    if can_choose and len(offered) > 1:
        scales, losses = np.array([calibration.temperature(each, codes) for each in own]).T
        shares = calibration.shares(losses, preference, len(np.unique(plan.units[tested])))
        factors = shares * scales / (shares @ scales)
    factors = factors * calibration.temperature(np.tensordot(factors, own, 1), codes)[0]
    if plan.groups_a_class == 1:
        factors = factors * _UNREPLICATED
    held_out = np.tensordot(factors, every, 1)
    probabilities = softmax(held_out[tested])
    error = np.average(probabilities.argmax(axis=1) != codes, weights=calibration.balanced(codes))
    scores = probabilities[np.arange(len(codes)), codes] * (plan.groups_a_class != 1)
    return Blended(shares, factors, held_out, float(error), scores)


def summary(choices: Sequence[tuple[str, str, float]], chose: bool, plan: Plan) -> str:
    """A sentence that says what is in the blend, and what it was tested on."""
    ranked = sorted(choices, key=lambda choice: -choice[2])
    blend = ", ".join(f"{share:.0%} {model} after {name}" for model, name, share in ranked)
    split = "on held-out groups" if plan.groups_a_class > 1 else "by spectrum"
    split += ", as most classes were measured in one group only" * (plan.groups_a_class == 1)
    if chose:
        return f"Chosen and calibrated {split}: {blend}."
    tested = f"calibrated {split}." if plan.testable.any() else "not calibrated."
    return f"Too few labels to choose, so a fixed blend: {blend}; {tested}"

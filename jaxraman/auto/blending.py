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
# With few labels a fold's model is much worse than the one that has them all; the more so if it has half.
_MORE_LABELS, _TWICE_THE_LABELS = 1.3, 2.0


class Blended(NamedTuple):
    """A blend of the candidates.

    Attributes:
        shares: of each.
        factors: on each one's logits, which also calibrate the sum.
        held_out: that sum for the plan's rows, NaN where untested.
        error: its class-balanced share of wrong answers.
        conformal_scores: the probabilities that held-out spectra gave their own classes; zeros, which rule
            no class out, if most classes were seen in one group only.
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
    own, codes, units = every[:, tested], plan.codes[tested], len(np.unique(plan.units[tested]))
    if can_choose and len(offered) > 1:
        scales, losses = np.array([calibration.temperature(each, codes, units) for each in own]).T
        shares = calibration.shares(losses, preference, units)
        factors = shares * scales / (shares @ scales)
    scale = calibration.temperature(np.tensordot(factors, own, 1), codes, units)[0]
    factors = factors * scale * _UNREPLICATED ** np.mean(~plan.replicated)
    if not can_choose:
        factors *= _TWICE_THE_LABELS if np.median(plan.units_a_class) <= 2 else _MORE_LABELS
    held_out = np.tensordot(factors, every, 1)
    probabilities = softmax(held_out[tested])
    error = np.average(probabilities.argmax(axis=1) != codes, weights=calibration.balanced(codes))
    scores, is_new = probabilities[np.arange(len(codes)), codes], plan.replicated[codes]
    scores = scores[is_new] if plan.is_replicated and is_new.any() else np.zeros(len(scores))
    return Blended(shares, factors, held_out, float(error), scores)


def summary(choices: Sequence[tuple[str, str, float]], chose: bool, plan: Plan) -> str:
    """A sentence that says what is in the blend, and what it was tested on."""
    ranked = sorted(choices, key=lambda choice: -choice[2])
    blend = ", ".join(f"{share:.0%} {model} after {name}" for model, name, share in ranked)
    split = "on held-out groups" if plan.by_group else "by spectrum"
    split += ", as most classes were measured in one group only" * (not plan.is_replicated)
    if chose:
        return f"Chosen and calibrated {split}: {blend}."
    tested = f"calibrated {split}." if plan.testable.any() else "not calibrated."
    return f"Too few labels to choose, so a fixed blend: {blend}; {tested}"

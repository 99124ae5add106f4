"""SCDC's loss away from its published settings, whose equal weights and temperatures would hide a mix-up."""

import jax
import numpy as np
import pytest
from scipy import stats

from experiments.scdc import LOSSES
from jaxraman.methods.scdc import SCDCMethod
from jaxraman.networks import Outputs
from jaxraman.training import Step, TrainingSet
from tests.comparison.reference_losses import CLASSES, PROGRESS, VIEWS, chances, nt_xent, parts, surprise

RNG = np.random.default_rng(0)
EMBEDDING, LOGITS = 2 * RNG.normal(size=(2, 3 * VIEWS, CLASSES))
LABELS = RNG.integers(CLASSES, size=VIEWS)
SIZES = RNG.uniform(0.3, 3, CLASSES)


class Answered(Step):
    def forward(self, params, state, x):
        return Outputs(EMBEDDING, LOGITS), state


@jax.jit
def terms(method, sizes):
    data = TrainingSet.of(LOGITS, n_classes=CLASSES).replace(class_sizes=LABELS[:CLASSES], abundance=sizes)
    return method.loss({}, {}, (LOGITS, LABELS), Answered(None, PROGRESS, data, None))[0]


@pytest.mark.parametrize("calibrated", [True, False])
def test_each_setting_reaches_its_own_term(calibrated):
    weights = {"supervised": 2.0, "embedding": 3.0, "category": 5.0, "entropy": 7.0, "pseudo": 11.0}
    method = SCDCMethod(
        batch_size=VIEWS,
        temperature=0.3,
        category_temperature=0.6,
        threshold=0.5,
        ramp=2 * PROGRESS,
        mean_over_confident=False,
        calibrate_embedding=calibrated,
        **{f"{name}_weight": weight for name, weight in weights.items()},
    )
    strong, weak, _ = parts(chances(LOGITS + np.log(SIZES)))
    confident = weak.max(axis=1) >= 0.5
    guesses = np.where(confident, weak.argmax(axis=1), -1)
    assert 1 < len(set(guesses[confident])) < confident.sum() < VIEWS
    divergences = [stats.entropy(view.mean(axis=0), SIZES) - np.log(SIZES.sum()) for view in (strong, weak)]
    halfway = {
        "embedding": 2 * nt_xent(*parts(EMBEDDING)[:2], 0.3, guesses if calibrated else None),
        "category": 2 * nt_xent(strong.T, weak.T, 0.6),
        "entropy": sum(divergences),
        "pseudo": surprise(strong[confident], guesses[confident]).sum() / VIEWS,
    }
    expected = {name: weights[name] * value / 2 for name, value in halfway.items()}
    expected["supervised"] = weights["supervised"] * surprise(parts(chances(LOGITS))[2], LABELS).mean()
    assert jax.device_get(terms(method, SIZES)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("row", "kept"),
    [
        ("supervised loss only", ""),
        ("embedding contrast", "embedding"),
        ("category contrast", "category entropy"),
        ("both contrasts", "embedding category entropy"),
        ("both, self-calibrated", "embedding category entropy pseudo"),
    ],
)
def test_the_ablation_keeps_the_terms_that_it_names(row, kept):
    found = jax.device_get(
        terms(SCDCMethod(batch_size=VIEWS, embedding_weight=0.0).replace(**LOSSES[row]), np.ones(CLASSES))
    )
    assert {name for name, value in found.items() if value} == {"supervised", *kept.split()}
    if "embedding" in kept:
        uncalibrated = pytest.approx(2 * nt_xent(*parts(EMBEDDING)[:2], 0.2), rel=1e-4)
        assert (found["embedding"] == uncalibrated) == ("pseudo" not in kept)

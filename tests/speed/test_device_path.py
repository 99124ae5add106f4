"""What an accelerator does for a fit gives what the host's NumPy gives."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxraman as jr
from jaxraman._runtime.placement import as_accelerator
from jaxraman.evaluation import classification_scores
from jaxraman.features import placed, prepared
from jaxraman.preprocessing import SNV
from jaxraman.tasks.class_scores import Tally
from jaxraman.tasks.classes import Classes
from tests.sweeps.worker import simulated, small


@pytest.fixture
def copies(monkeypatch):
    """Sends even small sets to the device, and lists the rows of each copy that is made there."""
    made, place = [], placed.Placed.of
    monkeypatch.setattr(prepared, "_FEWEST_DEVICE_VALUES", 1)
    monkeypatch.setattr(placed.Placed, "of", lambda x: made.append(len(x)) or place(x))
    return made


def alike(found, expected):
    """Features may be turned about their axes, which no distance shows."""
    return np.abs(found @ found.T - expected @ expected.T).max() < 1e-2 * (expected**2).sum(axis=1).mean()


@pytest.mark.parametrize("step", [None, SNV()])
def test_folds_learn_their_own_features_from_one_copy_on_the_device(copies, step):
    spectra = simulated()
    folds = [np.arange(len(spectra)) % 3 > 0, np.arange(20, 70)]
    expected = [jr.Prepared(spectra[rows]).view(step).featured("whitened").all for rows in folds]
    whole = jr.Prepared(spectra)
    with as_accelerator():
        found = [whole.subset(rows).view(step).featured("whitened").all for rows in folds]
    assert copies == [len(spectra)]
    assert all(map(alike, found, expected))


def test_a_large_set_goes_to_the_device_a_block_at_a_time(copies, monkeypatch):
    spectra, some = simulated(), np.arange(5, 72, 3)
    expected = jr.Prepared(spectra).view(SNV()).featured("whitened").all
    monkeypatch.setattr(prepared, "_MOST_KEPT_VALUES", 1)
    monkeypatch.setattr(prepared, "SAMPLE_ROWS", 32)
    with as_accelerator():
        featured = jr.Prepared(spectra).view(SNV()).featured("whitened")
        assert alike(featured.rows(some), expected[some]) and alike(featured.all, expected)
    assert copies == [72, *[32] * 4]


@pytest.mark.parametrize("kinds", [[0], [0, 1], [0, 2, 5]])
def test_a_padded_tally_on_the_device_gives_the_same_scores(kinds):
    rng, classes = np.random.default_rng(0), np.array([0, 1, 2])
    truth, chances = rng.choice(kinds, 64), rng.integers(4, size=(64, 3)).astype(np.float32) / 4  # with ties
    truth[50:], predicted = -1, chances.argmax(axis=1)
    tally = jax.jit(Tally.of, static_argnums=2)(truth, predicted, 8, chances, truth[:, None] == classes)
    expected = classification_scores(truth[:50], predicted[:50], chances[:50], classes)
    assert tally.scores() == pytest.approx(expected, rel=1e-6, nan_ok=True)


def test_a_sweep_scores_on_the_device_as_on_the_host(monkeypatch):
    options = {"budgets": 4, "folds": 3, "seeds": 3, "stack": 2, "devices": None}
    spectra, model = simulated(), small(precision="float32")
    expected = jr.compare(model, spectra, **options)
    monkeypatch.setattr(Classes, "scores", None)
    monkeypatch.setattr("jaxraman.evaluation.batches.even_share", lambda count, _: count)  # one batch
    with as_accelerator():
        pd.testing.assert_frame_equal(jr.compare(model, spectra, **options), expected, atol=1e-5)
    assert expected["log_loss"].nunique() == 9

import flax.linen as nn
import jax.monitoring
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, log_loss

import jaxraman as jr
from jaxraman.errors import JaxramanWarning
from jaxraman.evaluation import search, thin_labels
from jaxraman.features.maps import FeatureLearner
from jaxraman.methods.supervised import SupervisedMethod
from jaxraman.networks import Outputs
from jaxraman.spectra.folds import make_folds
from jaxraman.spectra.labels import encode_labels
from jaxraman.training import static
from tests.sweeps.worker import small

STACKED = {"folds": 3, "stack": 2, "devices": None}


@pytest.mark.parametrize("layout", [{}, {"devices": 2, "stack": 1}], ids=["vmap", "pmap"])
def test_a_stacked_padded_fit_scores_as_it_does_alone(spectra, layout):
    grid = {"SCDC": {"noise": [0.1, 0.3, 0.9]}}  # nine fits, so the last stack is padded
    table = jr.compare(small(), spectra, budgets=4, seeds=[7], grid=grid, **STACKED | layout)
    codes = encode_labels(spectra.labels)[1]
    splits = make_folds(spectra.intensity, codes, spectra.groups, 3).splits
    assert table["log_loss"].nunique() == 9
    for row in table.itertuples():
        train, test = splits[row.fold]
        model = small(noise=row.param_noise, random_state=7)
        model.fit(spectra[train], thin_labels(codes[train], 4, [7, row.fold]))
        assert row.log_loss == pytest.approx(
            log_loss(codes[test], model.predict_proba(spectra[test])), abs=1e-4
        )
        assert row.balanced_accuracy == pytest.approx(
            balanced_accuracy_score(codes[test], model.predict(spectra[test]))
        )


class Sloped(SupervisedMethod):
    slope: float = static(0.0)

    def network(self, slots):
        return Leaky(slots, self.slope)


class Leaky(nn.Module):
    slots: int
    slope: float

    @nn.compact
    def __call__(self, x, mode=None):
        return Outputs(x, nn.Dense(self.slots)(nn.leaky_relu(x, self.slope)))


def test_networks_that_differ_only_in_a_static_number_are_each_scored_as_themselves(spectra):
    model = jr.NeuralClassifier(Sloped, settings={"steps": 2, "augmentations": ()}, features="whitened")
    both, alone = (
        jr.compare({"mine": model}, spectra, grid={"mine": {"slope": slopes}}, folds=2, stack=4, devices=None)
        for slopes in ([0.0, 1.0], [1.0])
    )
    np.testing.assert_allclose(both["log_loss"][2:], alone["log_loss"], rtol=1e-5)


def test_more_folds_seeds_and_budgets_compile_nothing(spectra):
    jr.compare(small(), spectra, **STACKED)
    jr.compare(small(), spectra, seeds=2, **STACKED)  # which also stacks predictions
    events = []

    def listen(event, seconds, **_):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        table = jr.compare(small(), spectra, budgets=[2, "50%"], seeds=3, **STACKED | {"folds": 4})
        assert not [event for event in events if "backend_compile" in event]
        jax.jit(lambda x: x + 1)(0)
        assert [event for event in events if "backend_compile" in event]
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert len(table) == 24


def test_more_fits_on_a_fold_learn_no_more_features(spectra, monkeypatch):
    computed, learn = [], FeatureLearner.learn
    monkeypatch.setattr(FeatureLearner, "learn", lambda *given: computed.append(given) or learn(*given))
    jr.compare(small(), spectra, **STACKED)
    needed = len(computed)
    jr.compare([small(), "linear"], spectra, budgets=[2, "all"], seeds=3, **STACKED)
    assert len(computed) == 2 * needed > 0


class Faulty(jr.SCDC):
    def _guide(self, labels, *rest):
        return labels if self.random_state != 1 else 1 / 0


def test_a_failure_leaves_the_rest_of_its_stack_alone(spectra):
    grid = {"Faulty": {"learning_rate": [1e-2, 1e30, -1.0]}}
    with pytest.warns(JaxramanWarning, match="15 of 18 fits failed"):
        table = jr.compare(Faulty(**small().get_params()), spectra, seeds=2, grid=grid, **STACKED)
    reasons = table.groupby(["param_learning_rate", "seed"])["error"].first()
    assert "diverged" in reasons[1e30, 0]
    assert "learning_rate must be" in reasons[-1.0, 0]
    assert reasons[1e-2, 1].startswith("ZeroDivisionError")
    sound = jr.compare(small(), spectra, **STACKED)
    assert table["log_loss"].dropna().tolist() == pytest.approx(sound["log_loss"].tolist(), abs=1e-5)


def test_search_stacks_its_trials_and_repeats_itself(spectra, tmp_path):
    pytest.importorskip("optuna")
    batches = []
    options = {"trials": 4, "at_once": 2, "metric": "log_loss", "store": tmp_path} | STACKED
    space = {"learning_rate": (1e-5, 1e-1, "log"), "decay": [0.0, 1.0]}
    best, table = search(small(), spectra, space, progress=lambda *now: batches.append(now), **options)
    means = table.groupby("param_learning_rate")["log_loss"].mean()
    assert list(table["trial"].unique()) == [0, 1, 2, 3]
    assert best["learning_rate"] == means.idxmin()
    assert {total for _, total in batches} == {6}
    assert search(small(), spectra, space, **options).results.equals(table)


@pytest.mark.parametrize("metric", [None, "rmse", "r2"])
def test_a_search_for_amounts_finds_the_least_error(spectra, metric):
    pytest.importorskip("optuna")
    measured = spectra.replace(targets=spectra.intensity[:, 20] - spectra.intensity[:, 40])
    best, table = search(Ridge(), measured, {"alpha": (1e-3, 1e12, "log")}, trials=4, folds=2, metric=metric)
    assert best["alpha"] == table.groupby("param_alpha")["rmse"].mean().idxmin()

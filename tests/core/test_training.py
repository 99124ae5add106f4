import io
from dataclasses import replace
from functools import partial

import chex
import jax
import numpy as np
import pytest

import jaxraman as jr
from jaxraman._runtime.placement import as_accelerator
from jaxraman.errors import InputError, TrainingError
from jaxraman.methods.gnne import GNNEMethod
from jaxraman.methods.ramannet import RamanNetMethod
from jaxraman.methods.scdc import SCDCMethod
from jaxraman.networks import SCDCNetwork
from jaxraman.training import (
    Job,
    Method,
    TrainingSet,
    checkpointing,
    init_fit,
    keys,
    loop,
    step,
    train,
    train_step,
)
from jaxraman.training.checkpoints import Checkpoints
from jaxraman.training.devices import Layout

PUBLISHED = {
    "scdc": SCDCMethod(width=16, head_width=8),
    "ramannet": RamanNetMethod(window_step=8, window_units=3, hidden=(16, 8), batch_size=32),
    "gnne": GNNEMethod(hidden=(16, 8), batch_size=32),
}


class Plain(Method):
    """The least that a method can be."""

    def network(self, slots):
        return SCDCNetwork(slots, "dense", width=8, head_width=0)

    def sample(self, key, data):
        return data.draw_labelled(key, self.batch_size)

    def loss(self, params, state, batch, step):
        outputs, state = step.forward(params, state, batch[0])
        return {"loss": jr.losses.cross_entropy(outputs.logits, batch[1])}, state


def job(method, spectra, seed=0):
    x, codes = spectra.intensity.astype(np.float32), np.unique(spectra.labels, return_inverse=True)[1]
    return Job(method, method.training_set(x, codes, codes.max() + 1, method.edges(x)), seed)


@pytest.mark.parametrize(("name", "points"), [*((name, 64) for name in PUBLISHED), ("scdc", 200)])
def test_four_devices_give_the_gradients_and_batch_statistics_of_one(name, points, make_easy):
    def first_step(program, *inputs):
        return step.gradients(program, *inputs, step.start(program, *inputs))

    results = []
    for layout in (Layout(tuple(jax.devices()[:1])), Layout(tuple(jax.devices()[:4]), sharded=True)):
        inputs = layout.place([job(PUBLISHED[name], make_easy(points=points)).inputs()])
        found = layout.compile(first_step)(step.Program(1, "float32", layout.axis), *inputs)
        results.append(layout.fetch(found, 1)[0])
    assert max(np.abs(leaf).max() for leaf in jax.tree.leaves(results[0][0])) > 1e-2
    chex.assert_trees_all_close(*results, rtol=1e-3, atol=2e-5)


def test_a_sharded_estimator_predicts_as_an_unsharded_one(easy):
    one, four = (jr.SCDC(steps=50, devices=devices, random_state=0).fit(easy) for devices in (None, 4))
    np.testing.assert_allclose(one.predict_proba(easy), four.predict_proba(easy), atol=1e-3)


def test_a_batch_that_devices_cannot_share_is_named(easy):
    with pytest.raises(InputError, match="multiples of 4"):
        train([job(Plain(batch_size=6), easy)], devices=4)


def test_seeds_rates_lengths_rows_and_classes_share_one_trace(make_easy):
    class Counted(Plain):
        @chex.assert_max_traces(n=1)
        def sample(self, key, data):
            return super().sample(key, data)

    for classes, each, rate, steps in [(2, 5, 1, 50), (3, 40, 0.01, 120), (7, 300, 0.1, 75)]:
        method, spectra = Counted(learning_rate=rate, steps=steps), make_easy(classes, each)
        fits = train([job(method, spectra, seed) for seed in range(3)])
        assert [len(fit.history["loss"]) for fit in fits] == [steps] * 3


@pytest.mark.parametrize("devices", [None, 2])
def test_stacked_fits_equal_lone_ones_and_outlive_one_that_diverges(make_easy, devices):
    jobs = [job(Plain(steps=60 + 20 * n, learning_rate=0.01), make_easy(2 + n, 9 + n), n) for n in range(3)]
    *stacked, diverged = train(
        [*jobs, job(Plain(steps=60, learning_rate=1e30), make_easy())], devices, stack=3
    )
    for found, alone in zip(stacked, train(jobs), strict=True):
        chex.assert_trees_all_close(found.variables, alone.variables, atol=1e-4)
        assert found.history["loss"][-1] < found.history["loss"][0]
    assert isinstance(diverged, TrainingError)


def test_a_nan_loss_stops_the_fit_with_a_message(easy):
    model = jr.SCDC(steps=10**7, learning_rate=1e30)
    with pytest.raises(TrainingError, match=r"at step \d+.*lower learning_rate"):
        model.fit(easy)
    assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize("kind", [jax.errors.JaxRuntimeError, ValueError])
def test_running_out_of_memory_says_what_to_lower(easy, monkeypatch, kind):
    def exhausted(*_):
        raise kind("RESOURCE_EXHAUSTED: Out of memory while trying to allocate")

    monkeypatch.setattr(loop, "start", exhausted)
    with pytest.raises(TrainingError, match="lower batch_size"):
        jr.SCDC().fit(easy)


def test_bfloat16_does_as_well_on_new_spectra():
    spectra = jr.datasets.simulate(4, 100, 100, separation=0.5)
    models = [
        jr.SCDC(steps=100, precision=kind, random_state=0).fit(spectra[::2])
        for kind in ("bfloat16", "float32")
    ]
    rounded, exact = (model.score(spectra[1::2], spectra.labels[1::2]) for model in models)
    assert 0.4 < exact < 1 and rounded == pytest.approx(exact, abs=0.05)
    assert not np.allclose(*(model.history_["supervised"] for model in models), rtol=1e-4)


@pytest.mark.parametrize(("precision", "exact"), [("float32", True), ("auto", False)])
def test_float32_means_exact_products_on_an_accelerator(easy, precision, exact):
    fit, layout = job(Plain(), easy), Layout(tuple(jax.devices()[:1]))
    with as_accelerator():
        program = loop.program_for([fit], layout, precision)
    carry = jax.eval_shape(partial(step.start, program), *fit.inputs())
    text = (
        jax.jit(partial(step.advance, program))
        .trace(*fit.inputs(), carry)
        .lower(lowering_platforms=("cuda",))
        .as_text()
    )
    products = [line for line in text.splitlines() if "dot_general" in line]
    assert len(products) > 2 and all(("HIGHEST" in line) == exact for line in products)


def test_a_loop_of_train_step_is_the_same_fit(easy):
    fit = job(Plain(steps=50, learning_rate=0.01), easy, seed=3)
    carry, take_step = init_fit(fit.method, fit.data, 3), jax.jit(train_step)
    for _ in range(50):
        carry, _ = take_step(fit.method, fit.data, 3, carry)
    chex.assert_trees_all_close(carry.variables, train([fit])[0].variables, atol=1e-4)


def test_a_stack_holds_each_folds_features_once_and_each_fit_draws_its_own(make_easy):
    folds = [job(Plain(), make_easy(each=9 + n, seed=n)) for n in range(2)]
    layout = Layout(tuple(jax.devices()[:1]), per_device=20)
    inputs = layout.place([replace(folds[seed % 2], seed=seed).inputs() for seed in range(20)])
    assert inputs[1].x is None and len(inputs[1].pool.x) == 8

    def look(_, method, data, seed):
        return data.draw(keys.key(seed), 1)[0], data.x[0]

    for seed, (drawn, first) in enumerate(layout.fetch(layout.compile(look)(None, *inputs), 20)):
        own = folds[seed % 2].data.x
        assert (own == drawn).all(axis=1).any() and (first == own[0]).all()


def test_steps_grow_with_the_spectra_unless_they_are_given():
    assert [SCDCMethod.of({"steps": None}, rows).steps for rows in (50, 4096, 65536, 10**7)] == [
        400,
        400,
        1600,
        6400,
    ]
    assert SCDCMethod.of({"steps": 70}, 10**6).steps == 70
    assert RamanNetMethod.of(jr.RamanNet.paper().get_params(), 1000).steps == 400
    assert RamanNetMethod.of(jr.RamanNet.paper().set_params(steps=70).get_params(), 1000).steps == 70


@pytest.mark.parametrize("damage", ["zeros", "cut", "empty"])
def test_a_damaged_checkpoint_is_not_resumed(tmp_path, damage):
    store, carries, path = Checkpoints(tmp_path, 0), [{"weights": np.arange(1.0, 999)}], tmp_path / "fit"
    store.save(path, carries, [{"loss": np.ones(5)}])
    chex.assert_trees_all_equal(store.load(path, carries)[0], carries)
    content = path.read_bytes()
    path.write_bytes(
        {"zeros": content[:999] + bytes(8) + content[1007:], "cut": content[:-1], "empty": b""}[damage]
    )
    assert store.load(path, carries) is None


def test_an_interrupted_fit_resumes_to_the_same_model(easy, tmp_path, monkeypatch):
    unbroken = jr.RamanNet(steps=200, random_state=0).fit(easy)
    save, saved_at = Checkpoints.save, []

    def save_then_interrupt(self, path, carries, histories):
        save(self, path, carries, histories)
        saved_at.append(int(carries[0].step))
        if len(saved_at) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", save_then_interrupt)
    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path / "progress", every_seconds=0):
        jr.RamanNet(steps=200, random_state=0).fit(easy)
    with checkpointing(tmp_path / "progress", every_seconds=0):
        jr.RamanNet(steps=50, random_state=1).fit(easy)
        resumed = jr.RamanNet(steps=200, random_state=0).fit(easy)
    assert saved_at == [50, 100, 50, 150, 200]
    chex.assert_trees_all_equal((resumed.weights_, resumed.history_), (unbroken.weights_, unbroken.history_))
    assert not (tmp_path / "progress").exists()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(easy, monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", stream)
    jr.SCDC(steps=50).fit(easy)
    assert ("Training" in stream.getvalue()) == terminal


@pytest.mark.parametrize(("balanced", "rare_share"), [(True, 0.5), (False, 0.1)])
def test_draws_cover_the_labelled_rows_and_never_the_padding(balanced, rare_share):
    labels = np.array([-1, -1, 2] + [0] * 9)
    data = jax.device_put(TrainingSet.of(np.arange(1.0, 13)[:, None], labels, 3))
    x, drawn = data.draw_labelled(keys.key(0), 4000, balanced)
    np.testing.assert_array_equal(drawn, labels[np.asarray(x[:, 0], int) - 1])
    assert set(np.ravel(x).tolist()) == set(range(3, 13))
    assert np.mean(drawn == 2) == pytest.approx(rare_share, abs=0.03)
    assert set(np.ravel(data.draw(keys.key(0), 4000)).tolist()) == set(range(1, 13))

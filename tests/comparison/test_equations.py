"""Each method as published, from spectra to loss and gradient, against the float64 references."""

import jax
import numpy as np
import optax
import pytest

import jaxraman as jr
from jaxraman.methods import METHODS
from jaxraman.networks import layers, vae
from jaxraman.training import Step, TrainingSet
from tests.comparison import reference_losses as reference
from tests.comparison import reference_networks as networks
from tests.comparison.reference_losses import CLASSES, PROGRESS, VIEWS

SIZES = {"batch_size": VIEWS, "labelled_batch": 12, "width": 16, "head_width": 12}
ROWS = 2 * VIEWS + 12
# A reference, and the sizes that are shrunk; every other setting is the preset's.
CASES = {
    "scdc": (reference.scdc, SIZES),
    "supervised": (reference.labels_alone, SIZES),
    "pseudo-label": (reference.pseudo_label, SIZES),
    "pi-model": (reference.pi_model, SIZES),
    "mixmatch": (reference.mixmatch, SIZES),
    "fixmatch": (reference.fixmatch, SIZES),
    "contrastive-clustering": (reference.contrastive_clustering, SIZES),
    "simclr": (reference.simclr, SIZES),
    "vae": (reference.vae, SIZES),
    "ramannet": (reference.ramannet, {"hidden": (12, 6)}),
    "gnne": (reference.gnne, {}),
    "cnn": (reference.plain(networks.cnn), {"channels": (2, 3, 4, 5)}),
    "lstm": (reference.plain(networks.lstm), {"hidden": (5, 4)}),
    "resnet": (reference.plain(networks.resnet), {"stem": 2, "width": 3, "strides": (2,)}),
    "sanet": (reference.plain(networks.sanet), {"channels": (16,), "kernels": (3, 5)}),
}
# The logits' spread at which some guesses are confident and some are not.
SHARPNESS = {"scdc": 0.5, "fixmatch": 6}
PRESETS = {"scdc": jr.SCDC, "ramannet": jr.RamanNet, "gnne": jr.GNNE}


def published(name, **sizes):
    given = PRESETS[name].paper(**sizes).get_params(deep=False) if name in PRESETS else sizes
    return METHODS[name].load().of(given, ROWS)


def make_batch(name, x, rng):
    labels = rng.integers(CLASSES, size=12 if "labelled_batch" in CASES[name][1] else ROWS)
    if name == "gnne":
        return (x,)
    if name == "supervised":
        return x[-12:], labels
    if name == "mixmatch":
        return x, labels, rng.uniform(0.5, 1, (ROWS, 1)), rng.permutation(ROWS)
    return x, labels


def random_weights(shapes, rng):
    def draw(leaf):
        return rng.normal(size=leaf.shape) / np.sqrt(leaf.shape[-2] if leaf.ndim > 1 else 2)

    return jax.tree.map(draw, shapes)


@pytest.fixture(autouse=True)
def known_draws(monkeypatch):
    for module in (layers, vae):
        monkeypatch.setattr(module, "draw_like", lambda _, sampler, x, __: networks.draws(sampler, x.shape))


@pytest.mark.parametrize("name", METHODS)
def test_loss_and_gradient_are_the_papers(name):
    rng, (expected, sizes) = np.random.default_rng(0), CASES[name]
    # From 129 points a CPU convolves in tiles, which is slow to compile: one method checks that.
    x = 1 + 3 * rng.normal(size=(ROWS, 160 if name == "scdc" else 112))
    method, data = published(name, **sizes), TrainingSet.of(x, n_classes=CLASSES)
    weights = random_weights(jax.eval_shape(method.init, jax.random.key(0), data)[0], rng)
    if name in SHARPNESS:
        logits = networks.scdc(weights, x)[1]
        gain, last = SHARPNESS[name] / logits.std(axis=0), weights["category"]
        last.update(kernel=gain * last["kernel"], bias=gain * (last["bias"] - logits.mean(axis=0)))
    batch = make_batch(name, x, rng)

    def total(params, batch):
        step = Step(jax.random.key(0), PROGRESS, data, method.network(data.slots))
        state = method.init(jax.random.key(0), data)[1]
        terms = method.loss(params, state, batch if batch[1:] else batch[0], step)[0]
        return sum(terms.values()), terms

    gradient, terms = jax.device_get(jax.jit(jax.grad(total, has_aux=True))(weights, batch))
    if name in ("vae", "ramannet", "gnne", "lstm"):
        batch = ((x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).mean()), *batch[1:])
    assert terms == pytest.approx(expected(weights, weights, *batch), rel=1e-4)

    def moved(path, change):
        changed = jax.tree.map_with_path(lambda own, leaf: leaf + change if own == path else leaf, weights)
        return sum(expected(changed, weights, *batch).values())

    for path, found in jax.tree.leaves_with_path(gradient):
        direction = rng.normal(size=found.shape)
        slope = (moved(path, 1e-7 * direction) - moved(path, -1e-7 * direction)) / 2e-7
        tolerance = 1e-3 * np.linalg.norm(found) + 1e-5 * np.sqrt(found.size)
        assert np.sum(found * direction) == pytest.approx(slope, abs=tolerance), jax.tree_util.keystr(path)


def updates(method, gradients, losses):
    optimizer = optax.with_extra_args_support(method.optimizer())

    def step(state, given):
        return optimizer.update(given[0], state, np.float32(1), value=given[1])[::-1]

    return np.asarray(jax.lax.scan(step, optimizer.init(np.float32(1)), (gradients, losses))[1])


@pytest.mark.parametrize("name", ["scdc", "fixmatch", "ramannet", "resnet", "gnne"])
def test_optimiser_is_the_papers(name):
    """Adam, or Adamax, at a constant 1e-3 and without weight decay (Kingma and Ba, Algorithms 1 and 2)."""
    gradients, beta = np.random.default_rng(0).normal(size=90), 0.5 if name == "resnet" else 0.9
    mean = square = largest = 0
    expected = []
    for t, gradient in enumerate(gradients, 1):
        mean, square = beta * mean + (1 - beta) * gradient, 0.999 * square + 0.001 * gradient**2
        largest = max(0.999 * largest, abs(gradient))
        size = largest if name == "gnne" else np.sqrt(square / (1 - 0.999**t))
        expected.append(-1e-3 * mean / (1 - beta**t) / size)
    found = updates(published(name), gradients, 1 / np.arange(1, 91))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-8)


def test_ramannet_slows_by_a_tenth_after_ten_stalled_epochs():
    method = published("ramannet", batch_size=ROWS // 2)
    assert method.steps == 100 * 2
    rates = -updates(method, np.ones(60), np.ones(60))[1::2]
    np.testing.assert_allclose(rates, 1e-3 * 0.9 ** (np.arange(30) // 10), rtol=1e-3)

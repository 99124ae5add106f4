from functools import partial

import jax
import numpy as np
import pytest

from jaxraman.methods import METHODS
from jaxraman.methods.views import TwoViews
from jaxraman.training import Job
from jaxraman.training.devices import Layout
from jaxraman.training.step import Program, gradients, start
from tests.comparison.small import SMALL, peaks

X, LABELS = peaks(10)
X = X / 1000


def gradient(name, x, labels, devices=1):
    """Halfway through a fit, at random weights."""
    method = METHODS[name].load()(**SMALL[name])
    inputs = Job(method, method.training_set(x, labels, 3, method.edges(x)), seed=0).inputs()
    layout = Layout(tuple(jax.devices()[:devices]), sharded=devices > 1)
    program = Program(1, "float32", layout.axis)
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(partial(start, program), *inputs)
    carry = jax.tree.map(lambda leaf: rng.normal(0, 0.4, leaf.shape).astype(leaf.dtype), shapes)
    placed = layout.place([(*inputs, carry._replace(step=np.int32(500)))])
    grads = layout.fetch(layout.compile(gradients)(program, *placed)[0], 1)[0]
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(grads)])


@pytest.mark.parametrize("name", SMALL)
def test_four_devices_give_the_gradient_of_one(name):
    if jax.device_count() < 4:
        pytest.skip("needs four devices")
    alone = gradient(name, X, LABELS)
    assert np.abs(alone).max() > 1e-3
    np.testing.assert_allclose(gradient(name, X, LABELS, 4), alone, atol=1e-4 * np.abs(alone).max())


@pytest.mark.parametrize("name", SMALL)
def test_gradients_are_finite_on_duplicates_zero_rows_and_one_class(name):
    for x, labels in [(X[[0] * 30], LABELS), (0 * X, LABELS), (X, 0 * LABELS)]:
        assert np.isfinite(gradient(name, x, labels)).all()


@pytest.mark.parametrize(("name", "published"), [("resnet", 1_340_878), ("sanet", 2_245_744)])
def test_parameter_counts_are_the_published_ones(name, published):
    network = METHODS[name].load()().network(30)
    shapes = jax.eval_shape(network.init, jax.random.key(0), np.zeros((1, 1000), np.float32))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes["params"])) == published


def test_the_registry_describes_its_classes():
    assert set(METHODS) == set(SMALL) | {"scdc", "ramannet", "gnne"}
    for registered in METHODS.values():
        assert issubclass(registered.load(), TwoViews) == registered.two_views
        registered.load()().check()

"""The shortcuts taken for speed give what the plain forms give."""

import chex
import flax.linen as nn
import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jaxraman import graph
from jaxraman._runtime import cpu
from jaxraman.networks import Mode, layers
from jaxraman.networks.scdc import ConvEncoder


class PlainEncoder(nn.Module):
    """SCDC's encoder as the paper words it, from Flax's own layers."""

    @nn.compact
    def __call__(self, x, mode):
        x = x[..., None]
        for block, width in enumerate((2, 4, 8)):
            x = layers.Convolution(width, 7, name=f"conv{block}")(x)
            x = nn.relu(layers.batch_norm(mode, f"norm{block}")(x))
            x = nn.max_pool(x, (4,), (4,), padding=((0, -x.shape[1] % 4),))
        return x.reshape(len(x), -1)


@pytest.mark.parametrize(("points", "training"), [(90, True), (512, True), (325, True), (254, False)])
def test_conv_encoder_equals_the_plain_one_in_tiles_or_not(points, training):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, points)).astype(np.float32)
    weights = rng.normal(size=(3, -(-points // 64) * 8))
    shapes = jax.eval_shape(lambda: PlainEncoder().init(jax.random.key(0), x, Mode()))
    params = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape).astype(np.float32), shapes["params"])
    stats = jax.tree.map(lambda leaf: 0.5 + rng.random(leaf.shape, np.float32), shapes["batch_stats"])

    def run(module):
        def total(params, x):
            y, state = module.apply({"params": params, "batch_stats": stats}, x, Mode(training), mutable=True)
            return (y * weights).sum(), (y, state["batch_stats"])

        return jax.tree.leaves(jax.jit(jax.grad(total, (0, 1), has_aux=True))(params, x))

    for found, expected in zip(run(ConvEncoder(16)), run(PlainEncoder()), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max() + 1e-5)


def test_stored_changes_no_derivative():
    operands = tuple(np.random.default_rng(0).normal(size=(2, 5, 5)).astype(np.float32))

    def derivatives(product):
        def total(*operands):
            return (product(*operands) ** 2).sum()

        return jax.jit(jax.grad(total, (0, 1)))(*operands), jax.jvp(total, operands, operands)

    found = derivatives(lambda left, right: cpu.stored(left @ right))
    chex.assert_trees_all_close(found, derivatives(jax.numpy.matmul), rtol=1e-4, atol=1e-4)


def test_max_pool_shares_its_gradient_among_ties():
    x = np.float32([2, 2, 1, 0, 3, 1])[None, :, None]
    gradient = jax.jit(jax.grad(lambda x: layers.max_pool(x, 3).sum()))(x)
    assert gradient.ravel().tolist() == [0.5, 0.5, 0, 0, 1, 0]


@pytest.mark.parametrize(("count", "k"), [(64, 1), (1031, 1), (1031, 16), (7001, 6)])
def test_grouped_search_finds_the_nearest_wherever_they_lie(count, k):
    points = np.random.default_rng(0).integers(12, size=(count, 3)).astype(float)  # with many ties
    queries = np.vstack([points[:20], points[-20:]])
    indices, distances = graph.nearest(queries, points, k)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, points))[:, :k], atol=1e-9)
    assert all(len(set(row)) == k for row in indices)

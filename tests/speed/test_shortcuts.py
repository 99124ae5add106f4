"""The shortcuts taken for speed give what the plain forms give."""

import chex
import flax.linen as nn
import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jaxraman import graph
from jaxraman.networks import Mode, layers


class NormThenPool(nn.Module):
    @nn.compact
    def __call__(self, x, mode):
        return nn.max_pool(layers.batch_norm(mode, "norm")(x), (4,), (4,), padding=((0, 2),))


@pytest.mark.parametrize("training", [True, False])
def test_pooled_batch_norm_equals_norm_then_pool(training):
    rng = np.random.default_rng(0)
    x, weights = (rng.normal(size=(5, points, 3)).astype(np.float32) for points in (10, 3))
    params = {"scale": np.float32([1.5, -0.7, 0.2]), "bias": np.float32([0.1, 0, -1])}
    stats = {"mean": np.float32([0.3, -1, 0]), "var": np.float32([2, 0.5, 1])}

    def run(module, nested):
        def total(params, x):
            variables = {"params": nested(params), "batch_stats": nested(stats)}
            y, state = module.apply(variables, x, Mode(training), mutable=["batch_stats"])
            return (y * weights).sum(), (y, state)

        return jax.tree.leaves(jax.jit(jax.grad(total, (0, 1), has_aux=True))(params, x))

    found = run(layers.PooledBatchNorm(4), lambda tree: tree)
    chex.assert_trees_all_close(found, run(NormThenPool(), lambda tree: {"norm": tree}), atol=1e-5)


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

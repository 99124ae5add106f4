import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jaxraman import graph
from jaxraman._runtime.placement import as_accelerator
from jaxraman.features import maps


@pytest.mark.parametrize("kind", ["spectra", "whitened spectra", "blend"])
def test_features_can_be_differentiated_and_exported_for_any_batch(make_spectra, kind):
    x, _ = make_spectra(30, 40)
    learnt = maps.FeatureLearner(x).learn(kind)
    apply = jax.jit(lambda rows: maps.apply(learnt, rows, jnp))
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 40"), np.float32)
    np.testing.assert_allclose(
        jax.export.export(apply)(batch).call(x[:7]), maps.apply(learnt, x[:7]), atol=1e-3
    )
    rows, step = np.stack([x[0], learnt["mean"]]), 1e-6 * np.eye(40)
    gradient = jax.jit(jax.grad(lambda rows: apply(rows).sum()))(rows)
    expected = (maps.apply(learnt, x[0] + step) - maps.apply(learnt, x[0] - step)).sum(axis=1) / 2e-6
    np.testing.assert_allclose(gradient[0], expected, atol=1e-3 * np.abs(expected).max())
    assert np.isfinite(gradient).all()


def test_an_accelerator_finds_the_exact_neighbours(monkeypatch):
    x = np.random.default_rng(0).normal(1000, size=(1031, 5)).astype(np.float32)
    monkeypatch.setattr(graph, "_DEVICE_PAIRS", 1)
    monkeypatch.setattr(graph, "_MOST_DEVICE_QUERIES", 400)
    monkeypatch.setattr(graph, "side_by_side", None)
    with as_accelerator():
        indices, distances = graph.neighbours(x, 7)
    np.testing.assert_allclose(distances, np.sort(cdist(x, x))[:, 1:8], rtol=1e-4)
    np.testing.assert_allclose(distances, np.take_along_axis(cdist(x, x), indices, axis=1), rtol=1e-4)

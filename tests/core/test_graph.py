import sys
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.spatial.distance import cdist

import jaxraman as jr
from jaxraman import graph


def points(seed, count=40):
    return np.random.default_rng(seed).normal(size=(count, 5)).astype(np.float32)


@given(st.integers(0, 1000), st.integers(2, 30), st.integers(1, 20))
def test_exact_neighbours_even_far_from_the_origin(seed, count, k):
    x = points(seed, count) + 1000
    indices, distances = graph.neighbours(x, k)
    np.testing.assert_allclose(distances, np.sort(cdist(x, x), axis=1)[:, 1 : k + 1], rtol=1e-4)
    np.testing.assert_allclose(distances, np.take_along_axis(cdist(x, x), indices, axis=1), rtol=1e-4)


def test_a_duplicate_is_never_its_own_neighbour():
    indices, distances = graph.neighbours(np.repeat(points(0, 3), 10, axis=0), 4)
    assert (indices != np.arange(30)[:, None]).all() and not distances.any()
    assert np.isfinite(graph.fuzzy_weights(indices, distances).data).all()


@given(st.integers(0, 1000))
def test_fuzzy_weights_follow_equations_1_to_4(seed):
    indices, distances = graph.neighbours(points(seed), 8)
    directed = np.zeros((40, 40))
    for row, distance in enumerate(distances.astype(float)):
        excess = distance - distance.min()
        scale = brentq(lambda scale, excess=excess: np.exp(-excess / scale).sum() - np.log2(8), 1e-9, 1e3)
        directed[row, indices[row]] = np.exp(-excess / scale)
    expected = directed + directed.T - directed * directed.T
    np.testing.assert_allclose(graph.fuzzy_weights(indices, distances).toarray(), expected, atol=1e-5)


def test_edges_are_repeated_in_proportion_to_their_weights():
    weights = graph.fuzzy_weights(*graph.neighbours(points(0), 8))
    counts = np.zeros((40, 40))
    np.add.at(counts, tuple(graph.draw_edges(weights, 50_000).T), 1)
    np.testing.assert_allclose(counts, weights.toarray() / weights.sum() * 50_000, atol=1)


@pytest.mark.parametrize(("min_dist", "expected"), [(0.1, (1.577, 0.895)), (0.001, (1.9289, 0.7914))])
def test_similarity_shape_gives_the_published_constants(min_dist, expected):
    assert graph.similarity_shape(min_dist) == pytest.approx(expected, abs=1e-3)


def test_pynndescent_gives_the_exact_graph_and_an_embedding(make_easy):
    spectra = make_easy(each=100)
    exact, found = (
        graph.neighbours(spectra.intensity.astype(np.float32), 15, s) for s in ("exact", "pynndescent")
    )
    assert np.mean(exact[0] == found[0]) > 0.95
    embedding = jr.GNNE(neighbor_search="pynndescent", steps=200, random_state=0).fit_transform(spectra)
    nearest = graph.neighbours(embedding, 1)[0][:, 0]
    assert (spectra.labels[nearest] == spectra.labels).all()


def test_rows_that_pynndescent_pads_are_searched_exactly(monkeypatch):
    x = points(0)
    indices, distances = graph.nearest(x, x, 5)
    indices[3, 2:], distances[3, 2:] = -1, np.inf
    index = types.SimpleNamespace(neighbor_graph=(indices, distances))
    monkeypatch.setitem(sys.modules, "pynndescent", types.SimpleNamespace(NNDescent=lambda *_, **__: index))
    np.testing.assert_array_equal(graph.neighbours(x, 4, "pynndescent")[0], graph.neighbours(x, 4)[0])

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from jaxraman import graph
from jaxraman.features.partition import neighbour_information, partition


def test_neighbour_information_is_that_between_the_ends_of_links():
    rng = np.random.default_rng(0)
    edges, clusters = rng.integers(30, size=(100, 2)), rng.choice([0, 1, 3], 30)
    expected = mutual_info_score(clusters[edges.ravel()], clusters[edges[:, ::-1].ravel()])
    assert neighbour_information(graph.adjacency(edges, 30), clusters) == pytest.approx(expected)


def test_a_small_island_does_not_take_one_of_two_clusters():
    x, labels = np.random.default_rng(0).normal(size=(640, 3)), np.arange(640) % 2
    x[:, 0] += 5 * labels
    x[:40, 1:] = x[:40, 1:] / 10 + [7, 0]
    x[:40, 0], labels[:40] = x[:40, 0] / 100, 0
    assert adjusted_rand_score(labels, partition([x], x, 2)) > 0.9


def test_long_clusters_are_not_halved():
    labels = np.arange(300) % 2
    x = np.column_stack([np.linspace(0, 12, 300), 2 * labels])
    assert adjusted_rand_score(labels, partition([x], x, 2)) == 1

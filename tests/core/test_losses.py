"""Each loss against a loop-by-loop transcription of its equation, or optax."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy

from jaxraman import losses

seeds = st.integers(0, 2**31)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def contrast(weak, strong, temperature, labels):
    views, size = np.concatenate([weak, strong]).astype(float), len(weak)
    total = 0
    for i, anchor in enumerate(views):
        positives = everything = 0
        for j, other in enumerate(views):
            if j != i:
                term = np.exp(anchor @ other / np.linalg.norm(anchor) / np.linalg.norm(other) / temperature)
                everything += term
                positives += term * (j % size == i % size or labels[i % size] == labels[j % size] != -1)
        total -= np.log(positives / everything)
    return total / size


@given(seeds)
def test_embedding_contrast_is_nt_xent_in_both_directions(seed):
    weak, strong = normal(seed, 2, 6, 4)
    expected = optax.losses.ntxent(np.concatenate([weak, strong]), np.tile(np.arange(6), 2), 0.2)
    assert losses.embedding_contrast(weak, strong, 0.2) == pytest.approx(2 * float(expected), rel=1e-4)


@given(seeds, st.lists(st.integers(-1, 2), min_size=6, max_size=6), st.sampled_from([0.05, 0.2, 1.0]))
def test_pseudo_labels_add_positives(seed, labels, temperature):
    weak, strong = normal(seed, 2, 6, 4)
    found = losses.embedding_contrast(weak, strong, temperature, jnp.array(labels))
    assert found == pytest.approx(contrast(weak, strong, temperature, labels), rel=1e-4, abs=1e-5)


@given(seeds)
def test_category_contrast_compares_columns_and_ignores_padding(seed):
    weak, strong = softmax(normal(seed, 2, 6, 3), axis=2)
    expected = pytest.approx(contrast(weak.T, strong.T, 0.2, [-1] * 3), rel=1e-4)
    assert losses.category_contrast(weak, strong, 0.2) == expected
    padded = (np.pad(view, [(0, 0), (0, 5)]) for view in (weak, strong))
    assert losses.category_contrast(*padded, 0.2, jnp.arange(8) < 3) == expected


@given(seeds)
def test_class_entropy(seed):
    probabilities, sizes = softmax(normal(seed, 6, 3), axis=1), np.array([0.7, 0.2, 0.1])
    shares = probabilities.mean(axis=0)
    assert losses.class_entropy(probabilities) == pytest.approx(entropy(shares), rel=1e-5)
    assert losses.class_entropy(probabilities, sizes) == pytest.approx(-entropy(shares, sizes), abs=1e-5)


def test_unconfident_rows_get_no_pseudo_label_and_no_loss():
    probabilities = jnp.array([[0.1, 0.9], [0.6, 0.4], [0.8, 0.2]])
    labels = losses.pseudo_labels(probabilities, 0.8)
    assert labels.tolist() == [1, -1, 0]
    expected = optax.softmax_cross_entropy_with_integer_labels(probabilities[::2], labels[::2]).sum() / 3
    assert losses.cross_entropy(probabilities, labels) == pytest.approx(expected)


@given(seeds, st.lists(st.integers(0, 2), min_size=11, max_size=11))
def test_semi_hard_triplet(seed, labels):
    points, hinges = normal(seed, 11, 3), []
    for anchor, own in enumerate(labels):
        distance = np.linalg.norm(points - points[anchor], axis=1)
        negatives = distance[np.array(labels) != own]
        for positive, other in enumerate(labels):
            if positive != anchor and other == own and len(negatives):
                farther = negatives[negatives > distance[positive]]
                hinges.append(max(distance[positive] - min(farther, default=max(negatives)) + 0.7, 0))
    found = losses.semi_hard_triplet(points, jnp.array(labels), 0.7)
    assert found == pytest.approx(np.mean(hinges or 0), abs=1e-4)


@given(seeds)
def test_edge_cross_entropy(seed):
    heads, tails, *negatives = 3 * normal(seed, 5, 7, 3)

    def q(others):
        return 1 / (1 + 1.9289 * np.linalg.norm(heads - others, axis=1) ** (2 * 0.7914))

    expected = np.mean(-np.log(q(tails)) - sum(np.log(1 - q(others)) for others in negatives))
    found = losses.edge_cross_entropy(heads, tails, np.stack(negatives), 1.9289, 0.7914)
    assert found == pytest.approx(expected, rel=1e-3)


LOSSES = {
    "embedding": lambda x, labels: losses.embedding_contrast(x, x, 0.2, labels),
    "category": lambda x, labels: losses.category_contrast(x**2, x**2, 0.2),
    "entropy": lambda x, labels: losses.class_entropy(x**2),
    "cross-entropy": losses.cross_entropy,
    "triplet": lambda x, labels: losses.semi_hard_triplet(losses.unit_length(x), labels),
    "edges": lambda x, labels: losses.edge_cross_entropy(x, x[::-1], x[None], 1.9, 0.8),
}


@pytest.mark.parametrize("name", LOSSES)
def test_gradients_stay_finite_on_duplicates_zero_rows_and_one_class(name):
    differentiate = jax.jit(jax.value_and_grad(LOSSES[name]))
    for x in (np.ones((6, 4), np.float32), np.zeros((6, 4), np.float32), normal(0, 6, 4) * np.eye(6, 1)):
        for labels in (np.zeros(6, int), np.arange(6) % 2, np.full(6, -1)):
            value, gradient = differentiate(x, labels)
            assert np.isfinite(value) and np.isfinite(gradient).all()

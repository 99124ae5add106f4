"""Each loss against a NumPy transcription, with a linear map in place of the network."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import uniform_filter1d
from scipy.special import log_softmax, softmax

from jaxraman.methods import METHODS
from jaxraman.methods.sanet import _moving_average
from jaxraman.networks import Outputs
from jaxraman.networks.simclr import Projected
from jaxraman.networks.vae import Reconstructed
from jaxraman.training import Step, TrainingSet

RNG = np.random.default_rng(0)
X = RNG.normal(size=(16, 6)).astype(np.float32)
W = RNG.normal(size=(6, 3)).astype(np.float32)
LABELS = np.array([0, 2, 1, 2])
STRONG, WEAK, LABELLED = np.split(X @ W, [6, 12])
PROGRESS = 0.2


def classifying(x):
    return Outputs(x, jax.numpy.pad(x @ W, ((0, 0), (0, 5))))


def terms(name, batch=(X, LABELS), outputs=classifying, **settings):
    sizes = {} if name == "cnn" else {"batch_size": 6, "labelled_batch": 4}
    method = METHODS[name].load()(**sizes, **settings)
    network = SimpleNamespace(apply=lambda variables, x, mode, **_: (outputs(x), {}))

    def loss(batch):
        return method.loss({}, {}, batch, Step(None, PROGRESS, TrainingSet.of(X, n_classes=3), network))[0]

    return pytest.approx({term: float(value) for term, value in jax.jit(loss)(batch).items()}, rel=1e-4)


def surprise(logits, labels):
    return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]


def nt_xent(first, second, temperature):
    views = np.concatenate([first, second])
    views = views / np.linalg.norm(views, axis=1, keepdims=True)
    similarity = views @ views.T / temperature
    np.fill_diagonal(similarity, -np.inf)
    return surprise(similarity, np.roll(np.arange(len(views)), len(first))).mean()


SUPERVISED = {"supervised": surprise(LABELLED, LABELS).mean()}


@pytest.mark.parametrize("name", ["supervised", "cnn"])
def test_supervised(name):
    assert terms(name, (X[12:], LABELS)) == SUPERVISED


def test_pseudo_label():
    pseudo = 3 * PROGRESS / 0.5 * surprise(WEAK, WEAK.argmax(axis=1)).mean()
    assert terms("pseudo-label", unlabelled_weight=3, ramp=0.5) == SUPERVISED | {"pseudo": pseudo}


def test_pi_model():
    difference = np.mean((softmax(STRONG, axis=1) - softmax(WEAK, axis=1)) ** 2)
    weight = 7 * np.exp(-5 * (1 - PROGRESS / 0.5) ** 2)
    assert terms("pi-model", unlabelled_weight=7, ramp=0.5) == SUPERVISED | {
        "consistency": weight * difference
    }


def test_fixmatch():
    confidence = softmax(WEAK, axis=1).max(axis=1)
    threshold = np.median(confidence)
    pseudo = 2 * np.mean((confidence >= threshold) * surprise(STRONG, WEAK.argmax(axis=1)))
    assert terms("fixmatch", threshold=threshold, unlabelled_weight=2) == SUPERVISED | {"pseudo": pseudo}


def test_mixmatch():
    share, partners = RNG.uniform(0.5, 1, (16, 1)), RNG.permutation(16)
    guesses = ((softmax(STRONG, axis=1) + softmax(WEAK, axis=1)) / 2) ** (1 / 0.5)
    guesses /= guesses.sum(axis=1, keepdims=True)
    targets = np.concatenate([guesses, guesses, np.eye(3)[LABELS]])
    targets = share * targets + (1 - share) * targets[partners]
    mixed = softmax((share * X + (1 - share) * X[partners]) @ W, axis=1)
    assert terms("mixmatch", (X, LABELS, share, partners), unlabelled_weight=75) == {
        "supervised": -np.sum(targets[12:] * np.log(mixed[12:])) / 4,
        "consistency": 75 * PROGRESS * np.mean((mixed[:12] - targets[:12]) ** 2),
    }


def test_contrastive_clustering():
    strong, weak = softmax(STRONG, axis=1), softmax(WEAK, axis=1)
    assert terms("contrastive-clustering") == {
        "embedding": nt_xent(X[:6], X[6:12], 0.5),
        "category": nt_xent(strong.T, weak.T, 1.0),
        "entropy": -stats.entropy(strong.sum(axis=0)) - stats.entropy(weak.sum(axis=0)),
    }


def test_simclr():
    assert terms("simclr", outputs=lambda x: Projected(x, x @ W)) == {"embedding": nt_xent(STRONG, WEAK, 0.5)}


def test_vae():
    x, grid = X[6:12], np.linspace(-40, 40, 8001)[:, None, None]
    posterior = stats.norm(WEAK, np.exp(x[:, :3] / 2))
    divergence = np.sum(posterior.pdf(grid) * (posterior.logpdf(grid) - stats.norm.logpdf(grid))) * 0.01
    assert terms("vae", outputs=lambda x: Reconstructed(x @ W, x[:, :3], x[:, ::-1])) == {
        "reconstruction": np.sum(stats.norm.logpdf(0) - stats.norm.logpdf(x, x[:, ::-1])) / 6,
        "divergence": divergence / 6,
    }


def test_sanet_blurs_over_one_to_five_points():
    blurred = jax.jit(_moving_average)(jax.random.key(0), X[[0] * 50])
    expected = np.stack([uniform_filter1d(X[0], width, mode="nearest") for width in range(1, 6)])
    matches = np.isclose(np.array(blurred)[:, None], expected, atol=1e-6).all(axis=2)
    assert matches.any(axis=1).all()
    assert matches.any(axis=0).all()

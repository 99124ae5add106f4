"""Every method's loss in float64 NumPy, from its paper and with its paper's constants.

Each takes the weights `w`, the weights `fixed` that targets come from, so that differences in `w` give the
gradient that the paper means, and a batch. Two-view batches are strong views, weak views, labelled spectra.
"""

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from tests.comparison import reference_networks as networks

VIEWS, CLASSES, PROGRESS = 10, 7, 0.2


def parts(rows):
    return np.split(rows, [VIEWS, 2 * VIEWS])


def chances(logits):
    return softmax(logits[:, :CLASSES], axis=1)


def surprise(probabilities, labels):
    return -np.log(probabilities[np.arange(len(labels)), labels])


def supervised(logits, labels):
    return -log_softmax(logits[:, :CLASSES], axis=1)[np.arange(len(labels)), labels].mean()


def nt_xent(first, second, temperature, guesses=None):
    """The mean over both views' anchors; those that share a guess are positives too."""
    views, size = np.concatenate([first, second]), len(first)
    guesses = np.full(size, -1) if guesses is None else guesses
    affinity = np.exp((1 - cdist(views, views, "cosine")) / temperature)
    total = 0
    for i in range(2 * size):
        others = [j for j in range(2 * size) if j != i]
        alike = [j for j in others if j % size == i % size or guesses[i % size] == guesses[j % size] != -1]
        total -= np.log(affinity[i, alike].sum() / affinity[i, others].sum())
    return total / (2 * size)


def entropies(*views):
    return sum(stats.entropy(view.sum(axis=0)) for view in views)


def confident_guesses(fixed, x, threshold):
    weak = parts(chances(networks.scdc(fixed, x)[1]))[1]
    confident = weak.max(axis=1) >= threshold
    assert 1 < confident.sum() < VIEWS, "the batch should lie on both sides of the threshold"
    return np.where(confident, weak.argmax(axis=1), -1), confident


def scdc(w, fixed, x, labels):
    embedding, logits = networks.scdc(w, x)
    strong, weak, labelled = parts(chances(logits))
    guesses, confident = confident_guesses(fixed, x, 0.2)
    assert 1 < len(set(guesses[confident])) < confident.sum(), "some guesses should agree, and some not"
    return {
        "supervised": surprise(labelled, labels).mean(),  # Eq. 2
        "category": 2 * nt_xent(strong.T, weak.T, 0.2),  # Eq. 5 and 6
        "entropy": -entropies(strong, weak),  # Eq. 7
        "embedding": 2 * nt_xent(*parts(embedding)[:2], 0.2, guesses),  # Eq. 8 to 10
        "pseudo": surprise(strong[confident], guesses[confident]).mean(),  # Eq. 11
    }


def labels_alone(w, fixed, x, labels):
    return {"supervised": supervised(networks.scdc(w, x)[1], labels)}


def plain(network):
    return lambda w, fixed, x, labels: {"supervised": supervised(network(w, x), labels)}


def pseudo_label(w, fixed, x, labels):
    logits, before = (networks.scdc(weights, x[VIEWS:])[1] for weights in (w, fixed))
    return {
        "supervised": supervised(logits[VIEWS:], labels),
        "pseudo": PROGRESS * supervised(logits[:VIEWS], chances(before[:VIEWS]).argmax(axis=1)),
    }


def pi_model(w, fixed, x, labels):
    strong, weak, labelled = parts(chances(networks.scdc(w, x)[1]))
    weight = 10 * np.exp(-5 * (1 - PROGRESS / 0.3) ** 2)
    return {
        "supervised": surprise(labelled, labels).mean(),
        "consistency": weight * np.sum((strong - weak) ** 2) / (CLASSES * VIEWS),
    }


def fixmatch(w, fixed, x, labels):
    strong, _, labelled = parts(chances(networks.scdc(w, x)[1]))
    guesses, confident = confident_guesses(fixed, x, 0.95)
    return {
        "supervised": surprise(labelled, labels).mean(),
        "pseudo": surprise(strong[confident], guesses[confident]).sum() / VIEWS,
    }


def mixmatch(w, fixed, x, labels, share, partners):
    strong, weak, _ = parts(chances(networks.scdc(fixed, x[: 2 * VIEWS])[1]))
    guesses = ((strong + weak) / 2) ** (1 / 0.5)
    guesses /= guesses.sum(axis=1, keepdims=True)
    targets = np.concatenate([guesses, guesses, np.eye(CLASSES)[labels]])
    targets = share * targets + (1 - share) * targets[partners]
    found = chances(networks.scdc(w, share * x + (1 - share) * x[partners])[1])
    return {
        "supervised": -np.sum(parts(targets * np.log(found))[2]) / len(labels),
        "consistency": 10 * PROGRESS * np.sum((found - targets)[: 2 * VIEWS] ** 2) / (CLASSES * 2 * VIEWS),
    }


def contrastive_clustering(w, fixed, x, labels):
    embedding, logits = networks.scdc(w, x)
    strong, weak, _ = parts(chances(logits))
    return {
        "embedding": nt_xent(*parts(embedding)[:2], 0.5),
        "category": nt_xent(strong.T, weak.T, 1),
        "entropy": -entropies(strong, weak),
    }


def simclr(w, fixed, x, labels):
    return {"embedding": nt_xent(*parts(networks.simclr(w, x))[:2], 0.5)}


def vae(w, fixed, x, labels):
    x = parts(x)[1]
    mean, deviation, decoded = networks.vae(w, x)
    divergence = -stats.norm.entropy(mean, deviation) + (np.log(2 * np.pi) + mean**2 + deviation**2) / 2
    return {
        "reconstruction": np.sum(stats.norm.logpdf(0) - stats.norm.logpdf(x, decoded)) / VIEWS,
        "divergence": divergence.sum() / VIEWS,
    }


def ramannet(w, fixed, x, labels):
    embedding, logits = networks.ramannet(w, x)
    embedding = embedding / np.linalg.norm(embedding, axis=1, keepdims=True)
    hinges = []
    for anchor, distance in enumerate(cdist(embedding, embedding)):
        negatives = distance[labels != labels[anchor]]
        for positive in distance[(labels == labels[anchor]) & (np.arange(len(x)) != anchor)]:
            negative = min(negatives[negatives > positive], default=max(negatives))
            hinges.append(max(positive - negative + 1, 0))
    return {"triplet": np.mean(hinges) / 2, "cross-entropy": supervised(logits, labels) / 2}


def gnne(w, fixed, x):
    heads, tails = np.split(networks.gnne(w, x), 2)
    q = 1 / (1 + 1.9289 * (cdist(heads, tails, "sqeuclidean") + 1e-4) ** 0.7914)  # Eq. 5
    # Eq. 6, less its constant: p is 1 for a drawn edge, and 0 for the five tails that follow it.
    costs = [-np.log(row[i]) - np.log(1 - np.roll(row, -i)[1:6]).sum() for i, row in enumerate(q)]
    return {"cross-entropy": np.mean(costs)}

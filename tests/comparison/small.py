"""An easy simulated problem, and settings that make each method quick to compile."""

import numpy as np

VIEWS = {
    "encoder": "dense",
    "width": 16,
    "head_width": 16,
    "augmentations": ("noise",),
    "batch_size": 16,
    "labelled_batch": 8,
}
SMALL = {
    "supervised": VIEWS,
    "pseudo-label": VIEWS,
    "pi-model": VIEWS,
    "mixmatch": VIEWS,
    "fixmatch": VIEWS | {"threshold": 0.6},
    "contrastive-clustering": VIEWS,
    "simclr": VIEWS,
    "vae": VIEWS | {"latent": 3},
    "cnn": {"channels": (4,), "batch_size": 16},
    "lstm": {"hidden": (8,), "batch_size": 16},
    "resnet": {"stem": 2, "width": 4, "strides": (2,), "batch_size": 16},
    "sanet": {"channels": (4,), "kernels": (3, 5), "batch_size": 16},
}


def peaks(each, classes=3, seed=0):
    """Simulated spectra with one peak a class."""
    labels = np.repeat(np.arange(classes), each)
    x = np.exp(-(((np.arange(40) - 8 - 10 * labels[:, None]) / 2) ** 2))
    return 1000 * (x + np.random.default_rng(seed).normal(0, 0.03, x.shape)), labels

"""What a network sees of a spectrum: a linear map learnt from the spectra alone, without labels.

Neighbouring spectra mostly share a class, so their differences show the variation that does not matter:
noise, background, focus. Whitening by those differences shrinks it, and leaves what separates clusters.
"""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from jaxraman import graph
from jaxraman.errors import InputError
from jaxraman.spectra import interpolate

Features = dict[str, NDArray[np.float32]]

KINDS = ("spectra", "whitened", "whitened spectra", "blend")
WIDTH = 128
_POINTS = 256
_NEIGHBOURS = 5
_ROUNDS = 3
_RADIUS_GAIN = 3.0
_BLENDED_COMPONENTS = 31
_BLENDED_SHARE = 0.04


def apply(features: Features, x: Any, xp: ModuleType = np) -> Any:
    """The features of ``(spectra, points)``, computed by NumPy or `jax.numpy`."""
    x = x - features["mean"]
    if "whitening" not in features:
        return x * features["scale"]
    z = x @ features["whitening"]
    # Direction and size apart: noisy spectra lose their leverage, yet a concentration series keeps its order.
    squared = xp.sum(z * z, axis=1, keepdims=True) + 1e-6
    radius = xp.clip(xp.log(squared) / 2, -3, 3) * (_RADIUS_GAIN / WIDTH**0.5)
    z = xp.concatenate([z / xp.sqrt(squared), radius], axis=1) * WIDTH**0.5
    if "principal" in features:
        return xp.concatenate([x @ features["principal"], z * features["scale"]], axis=1)
    return z @ features["bands"] if "bands" in features else z


def learn(x: NDArray[Any]) -> Features:
    """The mean, principal axes and neighbour whitening of ``(spectra, points)``, for `select`."""
    mean = x.mean(axis=0, dtype=float)
    spread = np.sqrt(np.mean((x - mean) ** 2)) or 1.0
    centred = ((x - mean) / spread).astype(np.float32)
    axes = _principal_axes(centred, WIDTH - 1)
    scores = centred.astype(float) @ axes
    whitening = _neighbour_whitening(scores)
    whitening /= np.median(np.linalg.norm(scores @ whitening, axis=1)) or 1.0
    padding = [(0, 0), (0, WIDTH - 1 - axes.shape[1])]
    learnt = {
        "mean": mean,
        "scale": 1 / spread,
        "principal": np.pad(axes / (spread * x.shape[1] ** 0.5), padding),
        "whitening": np.pad(axes @ whitening / spread, padding),
    }
    return {name: np.array(values, np.float32, order="C") for name, values in learnt.items()}


def select(learnt: Features, kind: str) -> Features:
    """The arrays that `apply` needs for one of `KINDS`."""
    if kind not in KINDS:
        raise InputError(f"features takes {', '.join(map(repr, KINDS))}, not {kind!r}.")
    features = {name: learnt[name] for name in ("mean", "scale" if kind == "spectra" else "whitening")}
    if kind == "whitened spectra":
        features["bands"] = _back_to_the_axis(learnt["whitening"])
    if kind == "blend":
        features["whitening"] = learnt["whitening"][:, :_BLENDED_COMPONENTS].copy()
        features["principal"] = 6 * learnt["principal"][:, : WIDTH - _BLENDED_COMPONENTS - 1]
        features["scale"] = np.array(6 * (_BLENDED_SHARE / WIDTH) ** 0.5, np.float32)
    return features


def _principal_axes(centred: NDArray[Any], most: int) -> NDArray[Any]:
    count = max(min(most, len(centred) - 1, centred.shape[1]), 1)
    # Subspace iteration; the weakest axes that it blurs are mostly noise.
    basis = np.random.default_rng(0).standard_normal(
        (centred.shape[1], min(count + 32, *centred.shape)), np.float32
    )
    for _ in range(3):
        sketch = linalg.lu(centred @ basis, permute_l=True, check_finite=False)[0]
        basis = linalg.qr(centred.T @ sketch, mode="economic", check_finite=False)[0]
    scores = (centred @ basis).astype(float)
    return basis @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]


def _neighbour_whitening(scores: NDArray[Any]) -> NDArray[Any]:
    """The square matrix that whitens differences between neighbours, widest direction first."""
    scores = np.unique(scores.astype(np.float32), axis=0).astype(float)  # a duplicate shows no variation
    count, width = scores.shape
    if count < 3:
        return np.eye(width)
    total = scores.T @ scores / count
    variance = np.diag(total)
    whitening = np.diag((variance + 1e-9 * variance.max()) ** -0.15)
    shrinkage = 0.05 + 0.7 * width / count
    for _ in range(_ROUNDS):  # better whitening finds better neighbours
        z = (scores @ whitening).astype(np.float32)
        z /= np.linalg.norm(z, axis=1, keepdims=True) + 1e-30
        gaps = (scores[graph.neighbours(z, _NEIGHBOURS)[0]] - scores[:, None]).reshape(-1, width)
        local = gaps.T @ gaps / len(gaps)
        local += shrinkage * np.trace(local) / width * np.eye(width)
        whitening = linalg.eigh(total, local)[1][:, ::-1]
    return whitening


def _back_to_the_axis(whitening: NDArray[Any]) -> NDArray[np.float32]:
    """The rotation that lays whitened components out as a short spectrum, bands in their places."""
    points = len(whitening)
    running = np.cumsum(np.pad(whitening.T.astype(float), [(0, 1), (1, 0)]), axis=1)
    binned = np.diff(interpolate(running, np.arange(points + 1), np.linspace(0, points, _POINTS + 1)))
    left, _, right = np.linalg.svd(binned, full_matrices=False)
    return (left @ right * (_POINTS / WIDTH) ** 0.5).astype(np.float32)

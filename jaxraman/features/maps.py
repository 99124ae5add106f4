"""What a network sees of a spectrum. Whitened features have one width, so all data share a compilation."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError
from jaxraman.features.whitening import neighbour_whitening, principal_axes
from jaxraman.spectra import interpolate

Features = dict[str, NDArray[np.float32]]

KINDS = ("spectra", "whitened", "whitened spectra", "blend")
WIDTH = 128
_POINTS = 256
_RADIUS_GAIN = 3.0
_BLENDED_COMPONENTS = 31
_BLENDED_PRINCIPAL = WIDTH - _BLENDED_COMPONENTS - 1
_BLENDED_SHARE = 0.04
_BLEND_LENGTH = 6.0


def apply(features: Features, x: Any, xp: ModuleType = np) -> Any:
    """The features of ``(spectra, points)``, computed by NumPy or `jax.numpy`."""
    features = joined(features)
    x = x - features["mean"]
    if "blend" in features:
        principal, z = xp.split(x @ features["blend"], [_BLENDED_PRINCIPAL, WIDTH - 1], axis=1)[:2]
    elif "whitening" in features:
        z = x @ features["whitening"]
    else:
        return x * features["scale"]
    # Direction and size apart: noisy spectra lose their leverage, yet a concentration series keeps its order.
    squared = xp.sum(z * z, axis=1, keepdims=True) + 1e-6
    radius = xp.clip(xp.log(squared) / 2, -3, 3) * _RADIUS_GAIN
    z = xp.concatenate([z * xp.sqrt(WIDTH / squared), radius], axis=1)
    if "blend" in features:
        return xp.concatenate([principal, z * features["scale"]], axis=1)
    return z @ features["bands"] if "bands" in features else z


def joined(features: Features) -> Features:
    """The same map with a blend's two projections in one matrix, which multiplies faster."""
    if "principal" not in features:
        return features
    blend = _widened(np.hstack([features["principal"], features["whitening"]]), WIDTH)
    return {"mean": features["mean"], "scale": features["scale"], "blend": blend}


class FeatureLearner:
    """Learns each kind of feature map from one ``(spectra, points)`` sample, the whitening only once."""

    def __init__(self, sample: NDArray[Any]) -> None:
        self.mean = sample.mean(axis=0, dtype=float)
        centred = sample - self.mean
        self.spread = np.sqrt(np.mean(centred**2)) or 1.0
        self.centred = (centred / self.spread).astype(np.float32)
        self._whitening: NDArray[np.float64] | None = None

    @property
    def whitening(self) -> NDArray[np.float64]:
        # Not a cached_property, whose one lock in Python 3.11 would make learners take turns.
        if self._whitening is None:
            self._whitening = _widened(neighbour_whitening(self.centred, WIDTH - 1), WIDTH - 1) / self.spread
        return self._whitening

    def learn(self, kind: str) -> Features:
        """The arrays that `apply` needs for one of `KINDS`."""
        if kind not in KINDS:
            raise InputError(f"features takes {', '.join(map(repr, KINDS))}, not {kind!r}.")
        arrays: dict[str, Any] = {"mean": self.mean}
        if kind == "spectra":
            # Uncentred, so that a view flips, shifts or scales a spectrum and not its residual.
            size = np.sqrt(np.mean(self.mean**2) + np.mean(self.centred**2) * self.spread**2)
            arrays = {"mean": np.zeros_like(self.mean), "scale": 1 / (size or 1.0)}
        elif kind == "blend":
            length = self.spread * len(self.mean) ** 0.5
            axes = _widened(principal_axes(self.centred, _BLENDED_PRINCIPAL), _BLENDED_PRINCIPAL)
            arrays["principal"] = axes * _BLEND_LENGTH / length
            arrays["whitening"] = self.whitening[:, :_BLENDED_COMPONENTS]
            arrays["scale"] = _BLEND_LENGTH * (_BLENDED_SHARE / WIDTH) ** 0.5
        else:
            arrays["whitening"] = self.whitening
        if kind == "whitened spectra":
            arrays["bands"] = _back_to_the_axis(self.whitening)
        return {name: np.array(values, np.float32, order="C") for name, values in arrays.items()}


def _widened(columns: NDArray[Any], width: int) -> NDArray[Any]:
    return np.pad(columns, [(0, 0), (0, width - columns.shape[1])])


def _back_to_the_axis(whitening: NDArray[Any]) -> NDArray[Any]:
    """The rotation that lays whitened components out as a short spectrum, bands in their places."""
    points = len(whitening)
    running = np.cumsum(np.pad(whitening.T, [(0, 1), (1, 0)]), axis=1)
    binned = np.diff(interpolate(running, np.arange(points + 1), np.linspace(0, points, _POINTS + 1)))
    left, _, right = np.linalg.svd(binned, full_matrices=False)
    return left @ right * (_POINTS / WIDTH) ** 0.5

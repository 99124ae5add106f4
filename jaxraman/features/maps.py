"""What a network sees of a spectrum. Whitened features have one width, so all data share a compilation."""

from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError
from jaxraman.features import drift
from jaxraman.features.algebra import fixed_normal, signed
from jaxraman.features.whitening import Scatter, neighbour_scatter, principal_axes

Features = dict[str, NDArray[np.float32]]

KINDS = ("spectra", "whitened", "whitened spectra", "separated", "blend")
WIDTH = 128
_POINTS = 256
_RADIUS_GAIN = 3.0
_CAP = 12.0
# Of a usual drift's variance. With every label there is signal to spare for it; with few there is not.
_IGNORED_DRIFT = 0.3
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
        z = drift.undone(features, z, xp) if "to_drift" in features else z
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
    xp: Any = features["principal"].__array_namespace__()
    blend = _widened(xp.hstack([features["principal"], features["whitening"]]), WIDTH)
    return {"mean": features["mean"], "scale": features["scale"], "blend": blend}


class FeatureLearner:
    """Learns each kind of feature map from one sample, doing what they share only once.

    Given a JAX array, it can be traced, and so compiled and stacked.

    Args:
        sample: ``(spectra, points)``.
        shift: `drift.usual_shift` for its axis.
        count: how many of its rows are real, if the rest are padding.
    """

    def __init__(self, sample: Any, shift: Any = None, count: Any = None) -> None:
        self.xp = xp = sample.__array_namespace__()
        self.sample = sample = sample.astype(np.float32, copy=False)
        self.shift = drift.usual_shift(sample.shape[1]) if shift is None else shift
        real = np.arange(len(sample)) < (len(sample) if count is None else count)
        # Less one spectrum and within 1, so that single precision neither cancels nor overflows.
        gaps = (sample - sample[:1]) * real[:, None]
        size = xp.maximum(gaps.max(), -gaps.min())
        size = xp.where(size > 0, size, 1)
        gaps /= size
        self.used = real & _is_first_copy(gaps)
        self.count = self.used.sum().astype(np.float32)
        middle = self.used.astype(np.float32) @ gaps / self.count
        gaps -= middle
        gaps *= self.used[:, None]
        spread = (xp.einsum("ij,ij->i", gaps, gaps).sum() / self.count / len(middle)) ** 0.5
        spread = xp.where(spread > 0, spread, 1)
        gaps /= spread
        self.mean, self.spread, self.centred = sample[0] + middle * size, spread * size, gaps

    @cached_property
    def scatter(self) -> Scatter:
        return neighbour_scatter(self.centred, self.used, WIDTH - 1)

    def learn(self, kind: str) -> Features:
        """The arrays that `apply` needs for one of `KINDS`."""
        xp, arrays = self.xp, {"mean": self.mean}
        if kind == "spectra":
            # Uncentred, so that a view flips, shifts or scales a spectrum and not its residual.
            size = self.spread * (xp.mean((self.mean / self.spread) ** 2) + 1) ** 0.5
            arrays = {"mean": xp.zeros_like(self.mean), "scale": 1 / size}
        elif kind == "whitened":
            arrays |= self._undoing_drift(self._whitening(self.scatter, _CAP))
        elif kind == "whitened spectra":
            scatter = self.scatter.ignoring(_IGNORED_DRIFT**0.5 * self._drifts)
            arrays |= self._undoing_drift(self._whitening(scatter))
            arrays["bands"] = _back_to_the_axis(arrays["whitening"] * self.spread)
        elif kind == "separated":
            arrays["whitening"] = self._whitening(self.scatter)
        elif kind == "blend":
            axes = signed(principal_axes(self.centred, _BLENDED_PRINCIPAL))
            axes = _widened(axes * (np.arange(axes.shape[1]) < self.count - 1), _BLENDED_PRINCIPAL)
            arrays["principal"] = axes * _BLEND_LENGTH / (self.spread * len(self.mean) ** 0.5)
            arrays["whitening"] = self._whitening(self.scatter)[:, :_BLENDED_COMPONENTS]
            arrays["scale"] = _BLEND_LENGTH * (_BLENDED_SHARE / WIDTH) ** 0.5
        else:
            raise InputError(f"features takes {', '.join(map(repr, KINDS))}, not {kind!r}.")
        # A copy is contiguous, as saving needs.
        return {name: xp.asarray(values, np.float32).copy() for name, values in arrays.items()}

    def _whitening(self, scatter: Scatter, cap: float = np.inf) -> Any:
        return _widened(scatter.whitening(cap), WIDTH - 1) / self.spread

    def _undoing_drift(self, whitening: Any) -> dict[str, Any]:
        scaled = whitening * self.spread
        variance = ((self.centred @ scaled) ** 2).sum(axis=0) / self.count
        return {"whitening": whitening} | drift.learn_undoing(variance, self._drifts @ scaled)

    @cached_property
    def _drifts(self) -> Any:
        """What simulated drifts add to spectra from all over the sample."""
        places = (np.arange(drift.DRAWS) * self.used.sum()) // drift.DRAWS
        x = self.sample[self.xp.argsort(~self.used, stable=True)[places]] / self.spread
        return drift.drifted(x, self.shift) - x


def _is_first_copy(x: Any) -> Any:
    """False for rows that repeat an earlier one, and so show no variation."""
    xp = x.__array_namespace__()
    keys = (x * fixed_normal(x.shape[1])).sum(axis=1)
    order = xp.argsort(keys, stable=True)
    return xp.concatenate([xp.ones(1, bool), xp.diff(keys[order]) != 0])[xp.argsort(order)]


def _widened(columns: Any, width: int) -> Any:
    return columns.__array_namespace__().pad(columns, [(0, 0), (0, width - columns.shape[1])])


def _back_to_the_axis(whitening: Any) -> Any:
    """The rotation that lays whitened components out as a short spectrum, bands in their places."""
    xp, points = whitening.__array_namespace__(), len(whitening)
    edges = np.linspace(0, points, _POINTS + 1, dtype=np.float32)
    shares = np.diff(np.clip(edges - np.arange(points, dtype=np.float32)[:, None], 0, 1))
    binned = _widened(whitening, WIDTH).T @ shares
    # Features with no place on the axis, such as the length, get one that is the same on any library.
    binned += 1e-3 * (binned.std() + 1e-20) * fixed_normal(WIDTH, _POINTS)
    left, _, right = xp.linalg.svd(binned, full_matrices=False)
    return left @ right * (_POINTS / WIDTH) ** 0.5

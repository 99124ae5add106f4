"""Neighbour whitening: a linear map that brings out what separates clusters, learnt without labels.

Neighbouring spectra mostly share a class, so their differences show the variation that does not matter:
noise, background, focus. Whitening by those differences shrinks it.

All of it runs on NumPy or JAX. Rows that are not `used` are zeros, and change nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxraman import graph
from jaxraman.features.algebra import discriminants, fixed_normal, scipy_for, signed

_NEIGHBOURS = 5
_ROUNDS = 3
_LIFT = 0.3
_NOISE_MARGIN = 1.5
_TINY = 1e-20


class Scatter(NamedTuple):
    """How spectra vary along some components, overall and between neighbours.

    Attributes:
        axes: ``(points, components)``, from centred spectra to `scores`.
        ratios: of `total` to `local` variance, along each of the `directions`.
    """

    axes: Any
    scores: Any
    used: Any
    total: Any
    local: Any
    ratios: Any
    directions: Any

    def ignoring(self, changes: Any) -> "Scatter":
        """With these ``(any, points)`` changes to spectra as further variation that does not matter."""
        moved = changes @ self.axes
        local = self.local + moved.T @ moved / len(moved)
        # Single precision cannot hold a variance that is smaller still beside the largest.
        local += 1e-6 * local.trace() * np.eye(len(local), dtype=np.float32)
        ratios, directions = discriminants(self.total, local)
        return self._replace(local=local, ratios=ratios, directions=directions)

    def whitening(self, cap: float = np.inf) -> Any:
        """``(points, components)``, widest direction first, that gives a typical spectrum unit length.

        No direction gets more than `cap` times the neighbours' variance: one gulf between two kinds of
        sample would otherwise dwarf the small steps between the classes on either side.
        """
        directions = self.directions / (1 + self.ratios / cap) ** 0.5
        size = _typical(((self.scores @ directions) ** 2).sum(axis=1), self.used) ** 0.5
        return signed(self.axes @ directions / size)


def neighbour_scatter(centred: Any, used: Any, width: int) -> Scatter:
    """Of distinct ``(spectra, points)``, along at most `width` components."""
    xp = centred.__array_namespace__()
    count = used.sum().astype(np.float32)
    axes, scores = _components(centred, count, width)
    total, width = scores.T @ scores / count, scores.shape[1]
    real, identity = xp.clip(count - 1, 1, width), np.eye(width, dtype=np.float32)
    variance = xp.diag(total)
    z = scores * (variance + 1e-9 * variance.max() + _TINY) ** -0.15
    for _ in range(_ROUNDS):  # better whitening finds better neighbours
        local = _neighbours_covariance(scores, z, used)
        shrinkage = (0.03 + 0.4 * real / count) * local.trace() / real
        local += (shrinkage + 1e-9 * total.trace() + _TINY) * identity
        ratios, directions = discriminants(total, local)
        z = scores @ directions
    return Scatter(axes, scores, used, total, local, ratios, directions)


def principal_axes(centred: Any, most: int) -> Any:
    """``(points, at most most)`` orthonormal axes, by subspace iteration from a fixed start."""
    xp, linalg = centred.__array_namespace__(), scipy_for(centred, "linalg")
    count = max(min(most, len(centred) - 1, centred.shape[1]), 1)
    basis = fixed_normal(centred.shape[1], min(count + 32, *centred.shape))
    for _ in range(3):
        sketch = centred @ basis
        # Either keeps the span. LU is faster, but only LAPACK promises one of a singular matrix.
        sketch = linalg.lu(sketch, True, check_finite=False)[0] if xp is np else xp.linalg.qr(sketch)[0]
        basis = linalg.qr(centred.T @ sketch, mode="economic", check_finite=False)[0]
    scores = centred @ basis
    return basis @ xp.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]


def _components(centred: Any, count: Any, width: int) -> tuple[Any, Any]:
    """The axes and scores of the filtered spectra's principal components, each shrunk by its noise."""
    xp, fft = centred.__array_namespace__(), scipy_for(centred, "fft")
    waves = fft.dct(centred, norm="ortho", axis=1)
    gains = _wiener_gains(waves**2, count)
    # Among few spectra, each noisy one makes a component of its own, which no new spectrum will share.
    noise = (waves[:, waves.shape[1] // 2 :] ** 2).mean(axis=1) * (gains**2).sum()
    waves *= gains
    axes = principal_axes(waves, width)
    scores, axes = waves @ axes, axes * gains[:, None]
    energy = (scores**2).sum(axis=0) + _TINY
    kept = xp.maximum(1 - _NOISE_MARGIN * (noise @ (scores**2 / energy)) / energy, 0.03)
    kept *= np.arange(len(kept)) < count - 1
    return fft.idct(axes * kept, norm="ortho", axis=0), scores * kept


def _wiener_gains(squared: Any, count: Any) -> Any:
    """A smoothing filter fitted to the data: bands are smooth, so the finest ripples show the noise.

    Without it, principal axes found from a few hundred noisy spectra are largely noise themselves.
    """
    xp, points = squared.__array_namespace__(), squared.shape[1]
    power, span = 1 / (squared.sum(axis=1) + _TINY) @ squared / count, max(points // 50, 1)
    padded = xp.pad(power, (span // 2, (span - 1) // 2), mode="edge")
    power = xp.maximum(xp.convolve(padded, np.full(span, 1 / span, np.float32), "valid"), 1e-12)
    noise = xp.median(power[points // 2 :])
    # The second factor lifts sharp bands against broad backgrounds, as a derivative would.
    return xp.maximum(1 - noise / power, 0.05) * (power / power.mean()) ** -_LIFT


def _neighbours_covariance(scores: Any, z: Any, used: Any) -> Any:
    """That of the differences in `scores` between rows whose directions in `z` are nearest."""
    xp = scores.__array_namespace__()
    squared = (z * z).sum(axis=1)
    directions = xp.where(used[:, None], z / (squared[:, None] + _TINY) ** 0.5, 4 / z.shape[1] ** 0.5)
    near = graph.neighbours(directions, _NEIGHBOURS, "exact")[0]
    paired = (used[:, None] & used[near]).ravel()
    gaps, apart = ((rows[near] - rows[:, None]).reshape(-1, rows.shape[1]) for rows in (scores, z))
    lengths, pairs = xp.einsum("ij,ij->i", apart, apart), xp.maximum(paired.sum(), 1).astype(np.float32)
    lengths = xp.where(paired, lengths, 0)
    lengths += 1e-3 * lengths.sum() / pairs
    # Long gaps count for less: they come from outliers, or cross from one class to another.
    gaps *= (paired * (_typical(lengths, paired) / (lengths + _TINY)) ** 0.25)[:, None]
    return gaps.T @ gaps / pairs


def _typical(values: Any, used: Any) -> Any:
    """The median of those that are used, or 1 if that is 0."""
    xp = values.__array_namespace__()
    middle = xp.sort(xp.where(used, values, np.inf))[used.sum() // 2]
    return xp.where((middle > 0) & (middle < np.inf), middle, 1)

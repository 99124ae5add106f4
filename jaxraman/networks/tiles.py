"""Convolving and max-pooling on CPU, in about half the operations.

Spectra are cut into tiles and laid out as ``(points of a tile, channels, tiles * spectra)``. Every step is
then a plain matrix product or a loop over long rows, and nothing is transposed or copied once for each tap.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxraman._runtime import cpu
from jaxraman.networks.layers import Pooled

POOL = 4
#: Longer tiles save products among channels, but cost more to transform.
TILE = 16
_LOWEST = float(np.finfo(np.float32).min)


def retiled(x: Array, spectra: int, points: int) -> Array:
    """The same values in tiles of `points`."""
    if len(x) == points:
        return x
    channels = x.shape[1]
    whole = cpu.fenced(x).reshape(len(x), channels, -1, spectra).transpose(2, 0, 1, 3)
    return whole.reshape(-1, points, channels, spectra).transpose(1, 2, 0, 3).reshape(points, channels, -1)


def inside(x: Array, spectra: int, length: int) -> Array | None:
    """``(points of a tile, 1, columns)``, False beyond the spectra's `length`; None if nothing is."""
    starts = np.repeat(np.arange(x.shape[2] // spectra) * len(x), spectra)
    return None if starts[-1] + len(x) == length else jnp.arange(len(x))[:, None, None] < length - starts


def masked(x: Array, real: Array | None, blank: float = 0) -> Array:
    """`x`, with `blank` where it is not `real`."""
    return x if real is None else jnp.where(real, x, blank)


def convolve_and_pool(x: Array, spectra: int, length: int, kernel: Array, sign: Array) -> Pooled:
    """Tiles under a ``(taps, channels, features)`` `kernel`, times `sign`, pooled by `POOL`.

    The tiles must be zero beyond the spectra's `length`, where the result means nothing.
    """
    real = inside(x, spectra, length)
    real = None if real is None else real.reshape(-1, POOL, *real.shape[1:])
    x, kernel = _with_margins(x, spectra, len(kernel) // 2), sign * kernel
    if x.shape[1] == 1:
        largest, *sums = _one_channel(x[:, 0], kernel[:, 0], real)
    else:
        y = _by_frequency(x, kernel)
        groups = cpu.fenced(y.reshape(-1, POOL, *y.shape[1:]))
        largest = cpu.fenced(_largest(groups, real))
        groups = groups if real is None else groups * real
        sums = [moment.sum(axis=3).sum(axis=(0, 1)) for moment in (groups, groups**2)]
    return Pooled(largest, *(total / (spectra * length) for total in sums))


def _with_margins(x: Array, spectra: int, reach: int) -> Array:
    """Each tile between the last points of the tile before it and the first of the next."""
    x = cpu.fenced(x)
    before, after = x[-reach:, :, :-spectra], x[:reach, :, spectra:]
    blank = jnp.zeros((reach, x.shape[1], spectra), x.dtype)
    margins = jnp.concatenate([blank, before], axis=2), jnp.concatenate([after, blank], axis=2)
    return jnp.concatenate([margins[0], x, margins[1]])


def _by_frequency(x: Array, kernel: Array) -> Array:
    """The convolution, as one product among channels at each frequency of a tile and its margins."""
    (points, channels, _), (taps, _, features) = x.shape, kernel.shape
    forward, of_kernel, inverse = _transforms(points, taps)
    blank, kernel = jnp.zeros_like(kernel.mT), kernel.mT
    # Laid out so that one product gives each frequency's complex weights as a real matrix.
    halves = jnp.stack([jnp.concatenate([kernel, blank], axis=2), jnp.concatenate([blank, kernel], axis=2)])
    weights = (of_kernel @ halves.reshape(2 * taps, -1)).reshape(-1, 2 * features, 2 * channels)
    waves = (forward @ x.reshape(points, -1)).reshape(len(weights), 2 * channels, -1)
    y = inverse @ (weights @ waves).reshape(points, -1)
    return y.reshape(len(y), features, -1)


@functools.cache
def _transforms(points: int, taps: int) -> list[Any]:
    """Real matrices for a tile's Fourier transform, a kernel's, and the way back. They are orthogonal."""
    # Frequencies halfway between the usual ones are all complex, so none is a special case.
    angles = np.outer(np.arange(points // 2) + 0.5, np.arange(points)) * 2 * np.pi / points
    cosines, sines = np.cos(angles), np.sin(angles)
    forward = np.stack([cosines, -sines], axis=1).reshape(points, points)
    of_kernel = np.array([[cosines, -sines], [sines, cosines]])[..., :taps].transpose(2, 0, 1, 3)
    inverse = forward.T[: points - taps + 1] * 2 / points
    return [matrix.astype(np.float32) for matrix in (forward, of_kernel.reshape(points, -1), inverse)]


@jax.custom_jvp
def _largest(groups: Array, real: Array | None) -> Array:
    return _marked_maximum(jnp.unstack(groups, axis=1), real)


@_largest.defjvp
def _largest_jvp(primals: tuple[Array, Any], tangents: tuple[Array, Any]) -> tuple[Array, Array]:
    largest = _largest(*primals)
    return largest, _at_mark(largest, tangents[0])


def _one_channel(x: Array, kernel: Array, real: Array | None) -> list[Array]:
    """The pooled output, and the sums of all outputs and of their squares.

    The first layer's output is the largest, so it is never stored: its sums follow from the input's.
    """
    points = len(x) - len(kernel) + 1
    phases = [x[first : first + points - POOL + 1 : POOL] for first in range(len(kernel) + POOL - 1)]
    windows, shifted = cpu.fenced(jnp.stack(phases, axis=1)), _at_each_place(kernel)
    counted = masked(windows[:, None], real)
    products = (counted.reshape(len(windows), -1, x.shape[1]) @ windows.mT).sum(axis=0)
    total = (shifted * counted.sum(axis=(0, 3))[:, None]).sum(axis=(0, 2))
    squares = (shifted @ products.reshape(-1, len(phases), len(phases)) * shifted).sum(axis=(0, 2))
    return [_largest_response(windows, kernel, real), total, squares]


def _at_each_place(kernel: Array) -> Array:
    """``(places, features, window's points)``: the kernel at each place that one pool covers."""
    return jnp.stack([jnp.pad(kernel.T, [(0, 0), (place, POOL - 1 - place)]) for place in range(POOL)])


@jax.custom_jvp
def _largest_response(windows: Array, kernel: Array, real: Array | None) -> Array:
    """The most that ``(taps, features)`` gives within each of ``(groups, window's points, columns)``."""

    def response(place: int) -> Any:
        return sum(weights[:, None] * windows[:, place + tap, None] for tap, weights in enumerate(kernel))

    return cpu.fenced(_marked_maximum([response(place) for place in range(POOL)], real))


@_largest_response.defjvp
def _largest_response_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    def responses(windows: Array, kernel: Array) -> Array:
        shifted = _at_each_place(kernel).reshape(-1, windows.shape[1])
        flat = jnp.broadcast_to(shifted, (len(windows), *shifted.shape)) @ windows
        return flat.reshape(len(windows), POOL, kernel.shape[1], -1)

    largest, changes = _largest_response(*primals), jax.jvp(responses, primals[:2], tangents[:2])[1]
    return largest, _at_mark(largest, cpu.fenced(changes))


def _marked_maximum(members: Sequence[Array], real: Array | None) -> Array:
    """The elementwise maximum, its last two bits set to which member it is: an argmax would cost a pass."""
    if real is not None:  # The first member always counts, so that the result is of the usual size.
        members = [members[0], *(masked(members[at], real[:, at], _LOWEST) for at in range(1, POOL))]
    marked = [member.view(jnp.int32) & -POOL | place for place, member in enumerate(members)]
    return functools.reduce(jnp.maximum, [bits.view(jnp.float32) for bits in marked])


def _at_mark(largest: Array, groups: Array) -> Array:
    places = largest.view(jnp.int32) & POOL - 1
    return jnp.where(places[:, None] == jnp.arange(POOL)[:, None, None], groups, 0).sum(axis=1)

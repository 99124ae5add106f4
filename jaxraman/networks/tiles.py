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

from jaxraman import cpu
from jaxraman.networks.layers import Pooled

POOL = 4
#: Longer tiles save products among channels, but cost more to transform.
TILE = 16


def retiled(x: Array, spectra: int, points: int) -> Array:
    """The same values in tiles of `points`."""
    if len(x) == points:
        return x
    channels = x.shape[1]
    whole = cpu.stored(x).reshape(len(x), channels, -1, spectra).transpose(2, 0, 1, 3)
    return whole.reshape(-1, points, channels, spectra).transpose(1, 2, 0, 3).reshape(points, channels, -1)


def convolve_and_pool(x: Array, spectra: int, kernel: Array, sign: Array) -> Pooled:
    """Tiles under a zero-padded ``(taps, channels, features)`` `kernel`, times `sign`, pooled by `POOL`."""
    x, kernel = _with_margins(x, spectra, len(kernel) // 2), sign * kernel
    if x.shape[1] == 1:
        return _one_channel(x[:, 0], kernel[:, 0])
    y = _by_frequency(x, kernel)
    groups = cpu.stored(y.reshape(-1, POOL, *y.shape[1:]))
    return Pooled(cpu.stored(_largest(groups)), _mean(groups), _mean(groups**2))


def _with_margins(x: Array, spectra: int, reach: int) -> Array:
    """Each tile between the last points of the tile before it and the first of the next."""
    x = cpu.stored(x)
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
    weights = cpu.product(of_kernel, halves.reshape(2 * taps, -1)).reshape(-1, 2 * features, 2 * channels)
    waves = cpu.product(forward, x.reshape(points, -1)).reshape(len(weights), 2 * channels, -1)
    y = cpu.product(inverse, cpu.product(weights, waves).reshape(points, -1))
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
def _largest(groups: Array) -> Array:
    return _marked_maximum(jnp.unstack(groups, axis=1))


_largest.defjvps(lambda changes, largest, _: _at_mark(largest, changes))


def _mean(groups: Array) -> Array:
    return groups.mean(axis=3).mean(axis=(0, 1))


def _one_channel(x: Array, kernel: Array) -> Pooled:
    """The first layer's output is the largest, so it is never stored: its moments follow from the input's."""
    points = len(x) - len(kernel) + 1
    phases = [x[first : first + points - POOL + 1 : POOL] for first in range(len(kernel) + POOL - 1)]
    windows, shifted = cpu.stored(jnp.stack(phases, axis=1)), _at_each_place(kernel)
    means = shifted @ windows.mean(axis=(0, 2))
    squares = jnp.sum(shifted @ (windows @ windows.mT).mean(axis=0) * shifted, axis=1) / x.shape[1]
    moments = (moment.reshape(POOL, -1).mean(axis=0) for moment in (means, squares))
    return Pooled(_largest_response(windows, kernel), *moments)


def _at_each_place(kernel: Array) -> Array:
    """``(places * features, window's points)``: the kernel at each place that one pool covers."""
    return jnp.concatenate([jnp.pad(kernel.T, [(0, 0), (place, POOL - 1 - place)]) for place in range(POOL)])


@jax.custom_jvp
def _largest_response(windows: Array, kernel: Array) -> Array:
    """The most that ``(taps, features)`` gives within each of ``(groups, window's points, columns)``."""

    def response(place: int) -> Any:
        return sum(weights[:, None] * windows[:, place + tap, None] for tap, weights in enumerate(kernel))

    return cpu.stored(_marked_maximum([response(place) for place in range(POOL)]))


@_largest_response.defjvp
def _largest_response_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    def responses(windows: Array, kernel: Array) -> Array:
        shifted = _at_each_place(kernel)
        flat = jnp.broadcast_to(shifted, (len(windows), *shifted.shape)) @ windows
        return flat.reshape(len(windows), POOL, kernel.shape[1], -1)

    largest, changes = _largest_response(*primals), jax.jvp(responses, primals, tangents)[1]
    return largest, _at_mark(largest, cpu.stored(changes))


def _marked_maximum(members: Sequence[Array]) -> Array:
    """The elementwise maximum, its last two bits set to which member it is: an argmax would cost a pass."""
    marked = [member.view(jnp.int32) & -POOL | place for place, member in enumerate(members)]
    return functools.reduce(jnp.maximum, [bits.view(jnp.float32) for bits in marked])


def _at_mark(largest: Array, groups: Array) -> Array:
    places = largest.view(jnp.int32) & POOL - 1
    return jnp.where(places[:, None] == jnp.arange(POOL)[:, None, None], groups, 0).sum(axis=1)

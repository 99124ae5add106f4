"""Removing cosmic-ray spikes."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Blocks, Step

_NOISE_WINDOW = 12
_GAP = 4  # from a point to the windows on either side in which its noise is measured
_MARGIN = _NOISE_WINDOW + _GAP + 3
_BEND_PER_SIGMA = np.sqrt(12 / np.pi)  # the mean absolute second difference of unit white noise


class Despike(Step):
    """Replace spikes of one to three points by a straight line, and leave every other point as it is.

    A band has shoulders: the points beside its top already rise towards it. A spike has none. So only what
    stands far above both its shoulders and the noise is removed, and bands more than about two points wide
    at half height are kept, however tall.

    Args:
        threshold: how many standard deviations of the noise a spike must stand out by.

    >>> Despike().fit_transform([[1] * 10 + [90] + [1] * 10]).max().item()
    1.0
    """

    _is_local = True  # but for the floor that the whole spectrum puts under the noise

    def __init__(self, threshold: float = 7.0) -> None:
        self.threshold = threshold

    def _prepare(self, blocks: Blocks) -> None:
        self._check_number("threshold")

    def _kernels(self) -> list[Kernel]:
        return [Partial(_despike, float(self.threshold))]


def _despike(threshold: float, y: jax.Array) -> jax.Array:
    points = len(y)
    if points < 8:  # too few to tell noise from signal
        return y
    padded = _pad(y, _median(*y[:3]), _median(*y[-3:]))
    noise = _noise(padded)

    def at(offset: int) -> jax.Array:
        return padded[_MARGIN + offset : _MARGIN + offset + points]

    widths = jnp.zeros_like(y)  # of the spike that starts at each point
    for width in (1, 2, 3):
        run, left, right = [at(k) for k in range(width)], at(-1), at(width)
        shoulder = jnp.abs(left - at(-2) + right - at(width + 1)) / 2
        highest, lowest = (
            reduce(pick, run) - jnp.maximum(left, right) for pick in (jnp.maximum, jnp.minimum)
        )
        if width < 3:
            is_spike = (highest > 4 * shoulder + threshold * noise) & (lowest > 3 * noise)
        else:  # three points can hold nearly all of a sharp band, so they must stand out much further
            is_spike = lowest > 16 * jnp.maximum(shoulder, noise) + threshold * noise
        widths = jnp.where(is_spike, width, widths)

    result, widths = y, _pad(widths, 0.0, 0.0)
    for width in (1, 2, 3):
        for back in range(width):
            left, right = at(-back - 1), at(width - back)
            line = left + (right - left) * ((back + 1) / (width + 1))
            result = jnp.where(widths[_MARGIN - back :][:points] == width, line, result)
    return result


def _pad(y: jax.Array, before: jax.Array | float, after: jax.Array | float) -> jax.Array:
    # Not jnp.pad or concatenate, whose branches XLA would fuse into every reader and then not vectorise.
    is_before = jnp.arange(len(y) + 2 * _MARGIN)[:, None] < _MARGIN + jnp.zeros_like(y[0])
    return jax.lax.dynamic_update_slice_in_dim(jnp.where(is_before, before, after), y, _MARGIN, 0)


def _median(a: jax.Array, b: jax.Array, c: jax.Array) -> jax.Array:
    return jnp.clip(a, jnp.minimum(b, c), jnp.maximum(b, c))


def _noise(padded: jax.Array) -> jax.Array:
    """The standard deviation around each point, or that of the whole spectrum where that is greater."""
    points = len(padded) - 2 * _MARGIN
    bend = jnp.abs(jnp.diff(padded, 2, axis=0)) / _BEND_PER_SIGMA
    inside = bend[_MARGIN - 1 :][:points]
    # Spikes must not count as noise, and a median would need a sort; means under a shrinking cap come close.
    overall = jnp.sqrt(inside).mean(0) ** 2
    for _ in range(2):
        overall = jnp.minimum(inside, 4 * overall).mean(0)
    starts = (_MARGIN - _GAP - _NOISE_WINDOW, _MARGIN - 1 + _GAP)
    is_inside = np.pad(np.ones((points, 1)), ((_MARGIN - 1, _MARGIN - 1), (0, 0)))
    total, count = (
        sum(values[start + k :][:points] for start in starts for k in range(_NOISE_WINDOW))
        for values in (bend, is_inside)
    )
    return jnp.maximum(total * (1 / count), overall)

"""Random views of a ``(batch, points)`` array of spectra, made on the device."""

from collections.abc import Collection

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxraman._runtime import cpu

WEAK = ("noise", "scale", "smooth")
STRONG = ("neighbour", "difference", "shift", "flip", "invert")
NAMES = WEAK + STRONG
PUBLISHED = ("noise", "scale", "smooth", "shift", "flip")


def add_noise(key: Array, x: Array, sigma: ArrayLike, gaussian: bool = False) -> Array:
    """White noise of standard deviation `sigma`. Uniform is cheaper, and alike in a dense layer's sums."""
    if gaussian:
        return x + sigma * jax.random.normal(key, x.shape)
    return x + sigma * jax.random.uniform(key, x.shape, minval=-(3**0.5), maxval=3**0.5)


def rescale(key: Array, x: Array, most: float = 0.1) -> Array:
    """Each spectrum times a factor within `most` of 1."""
    return x * jax.random.uniform(key, (len(x), 1), minval=1 - most, maxval=1 + most)


def smooth(key: Array, x: Array, widest: float = 1.5, reach: int = 4) -> Array:
    """Each spectrum under a Gaussian of standard deviation up to `widest` points, cut off at `reach`."""
    sigma = jax.random.uniform(key, (len(x), 1), minval=0.1, maxval=widest)
    weights = jax.nn.softmax(-0.5 * (jnp.arange(-reach, reach + 1) / sigma) ** 2)
    padded = jnp.pad(x, ((0, 0), (reach, reach)), mode="edge")
    taps = [weights[:, tap, None] * padded[:, tap : tap + x.shape[1]] for tap in range(2 * reach + 1)]
    return sum(taps[1:], taps[0])


def shift(key: Array, x: Array, most: ArrayLike = 0.01) -> Array:
    """Each spectrum moved along the axis by up to the fraction `most` of its length, ends held."""
    points = x.shape[1]
    reach = jnp.clip(jnp.round(jnp.multiply(most, points)), 1, points).astype(int)
    padded = jnp.pad(x, ((0, 0), (points, points)), mode="edge")
    starts = points - reach + jax.random.randint(key, (len(x),), 0, 2 * reach + 1)
    return jax.vmap(lambda row, start: jax.lax.dynamic_slice(row, (start,), (points,)))(padded, starts)


def flip(key: Array, x: Array, rate: ArrayLike = 0.5) -> Array:
    """The share `rate` of the spectra reversed along the axis."""
    return substitute(key, x, x[:, ::-1], rate)


def invert(key: Array, x: Array, rate: ArrayLike = 0.5) -> Array:
    """The share `rate` of the spectra turned upside down, each within its own range."""
    return substitute(key, x, x.max(axis=1, keepdims=True) + x.min(axis=1, keepdims=True) - x, rate)


def substitute(key: Array, x: Array, others: Array, rate: ArrayLike = 0.5) -> Array:
    """The share `rate` of the spectra replaced by their row of `others`."""
    return jnp.where(jax.random.bernoulli(key, rate, (len(x), 1)), others, x)


def add_difference(key: Array, x: Array, pool: Array, most: ArrayLike) -> Array:
    """Each spectrum plus up to `most` times the difference of two rows of a shuffled `pool`."""
    difference = jnp.roll(pool, 1, axis=0) - jnp.roll(pool, 2, axis=0)
    return x + most * jax.random.uniform(key, (len(x), 1)) * difference


def weak_view(
    key: Array, x: Array, names: Collection[str], sigma: ArrayLike, gaussian: bool = False
) -> Array:
    """Those of `WEAK` that `names` lists: small changes that leave a spectrum's shape alone."""
    keys = jax.random.split(key, 3)
    if "smooth" in names:
        x = smooth(keys[0], x)
    if "scale" in names:
        x = rescale(keys[1], x)
    return cpu.stored(add_noise(keys[2], x, sigma, gaussian) if "noise" in names else x)


def strong_view(
    key: Array,
    x: Array,
    neighbours: Array,
    names: Collection[str],
    sigma: ArrayLike,
    difference: ArrayLike,
    gaussian: bool = False,
    most_shift: ArrayLike = 0.01,
    flip_rate: ArrayLike = 0.5,
) -> Array:
    """Those of `STRONG` that `names` lists, then a weak view; `neighbours` has a near spectrum for each."""
    keys = jax.random.split(key, 5)
    view = substitute(keys[0], x, neighbours) if "neighbour" in names else x
    if "difference" in names:
        view = cpu.stored(add_difference(keys[1], view, x, difference))
    if "shift" in names:
        view = cpu.stored(shift(keys[2], view, most_shift))
    if "flip" in names:
        view = flip(keys[3], view, flip_rate)
    if "invert" in names:
        view = invert(jax.random.fold_in(keys[3], 1), view, flip_rate)
    return weak_view(keys[4], view, names, sigma, gaussian)

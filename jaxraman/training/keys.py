"""Random keys from a cheap counter-based generator, for every function of `jax.random`.

On CPU the default generator takes a large part of a small step and of its compilation. JAX's Philox is
faster but does not compile under `pmap` in JAX 0.10, and `rbg` draws other numbers under `vmap`.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.random import define_prng_impl


def _mix(x: Array) -> Array:
    """The lowbias32 permutation: each input bit flips each output bit about half the time."""
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D)
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    return x ^ (x >> 16)


def _hash(key: Array, counter: Array) -> Array:
    return _mix(_mix(counter ^ key[0]) + key[1])


def _counters(shape: tuple[int, ...]) -> Array:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    if width < 64:
        return _hash(key, _counters(shape)).astype(f"uint{width}")
    return jax.lax.bitcast_convert_type(_hash(key, _counters((*shape, 2))), jnp.uint64)


def _fold_in(key: Array, data: Array | int) -> Array:
    # Swapping the halves keeps new keys apart from the bits and the splits of the same key.
    return _hash(key[::-1], 2 * jnp.asarray(data).astype(jnp.uint32) + _counters((2,)))


_GENERATOR = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _fold_in(jnp.array([0x243F6A88, 0x85A308D3], jnp.uint32), seed),
    split=lambda key, shape: _hash(key, ~_counters((*shape, 2))),
    random_bits=_bits,
    fold_in=_fold_in,
    name="jaxraman_hash",
    tag="jr",
)


def key(seed: Array | int) -> Array:
    """The key of a seed below 2^31."""
    return jax.random.key(seed, impl=_GENERATOR)

"""What the device can do at best, through JAX: multiply matrices, and stream memory."""

import functools

import jax
import jax.numpy as jnp

from benchmarks.timing import fastest

_ROUNDS = 8
_STREAMED_VALUES = 2**26


@functools.cache
def operations_a_second(dtype: str) -> float:
    side = 1024 if jax.default_backend() == "cpu" else 8192
    matrix, product = jax.random.normal(jax.random.key(0), (side, side), dtype), jax.jit(jnp.matmul)
    return 2 * side**3 / fastest([lambda: product(matrix, matrix).block_until_ready()], _ROUNDS)[0]


@functools.cache
def bytes_a_second() -> float:
    """Read and written together, in an array too large for any cache."""
    values, negate = jnp.ones(_STREAMED_VALUES), jax.jit(jnp.negative, donate_argnums=0)

    def stream() -> None:
        nonlocal values
        values = negate(values).block_until_ready()

    return 2 * values.nbytes / fastest([stream], _ROUNDS)[0]


def describe(operations: float, accessed: float, seconds: float, dtype: str) -> str:
    """A step's work, as shares of these limits. Bytes that a cache serves can take the share past 100%."""
    compute, memory = operations_a_second(dtype), bytes_a_second()
    return (
        f"{operations / 1e9:.2f} GFLOP, at {operations / seconds / compute:.0%} of a large product's "
        f"{compute / 1e9:,.0f} a second; {accessed / 1e6:,.0f} MB, at {accessed / seconds / memory:.0%} "
        f"of memory's {memory / 1e9:,.0f} GB/s"
    )

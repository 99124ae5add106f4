"""What the device can do at best, through JAX: multiply matrices, and stream memory."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import fastest

_ROUNDS = 8


@functools.cache
def prepare(dtype: str) -> tuple[Callable[[], float], Callable[[], float]]:
    """Compile what measures the operations, and the bytes read and written, of a second."""
    side, repeats = (1024, 1) if jax.default_backend() == "cpu" else (8192, 8)
    matrix = jnp.asarray(np.random.default_rng(0).standard_normal((side, side), np.float32).astype(dtype))
    values = jax.device_put(np.ones(2**26, np.float32))  # too many for any cache
    product = jax.jit(jnp.matmul).lower(matrix, matrix).compile()
    negate = jax.jit(jnp.negative, donate_argnums=0).lower(values).compile()

    def multiply() -> None:
        jax.block_until_ready([product(matrix, matrix) for _ in range(repeats)])

    def stream() -> None:
        nonlocal values
        for _ in range(repeats):
            values = negate(values)
        values.block_until_ready()

    return (
        lambda: repeats * 2 * side**3 / fastest([multiply], _ROUNDS)[0],
        lambda: repeats * 2 * values.nbytes / fastest([stream], _ROUNDS)[0],
    )


def describe(operations: float, accessed: float, seconds: float, dtype: str) -> str:
    """A step's work, as shares of these limits. Bytes that a cache serves can take the share past 100%."""
    compute, memory = (measure() for measure in prepare(dtype))
    return (
        f"{operations / 1e9:.2f} GFLOP, at {operations / seconds / compute:.0%} of a large product's "
        f"{compute / 1e9:,.0f} a second; {accessed / 1e6:,.0f} MB, at {accessed / seconds / memory:.0%} "
        f"of memory's {memory / 1e9:,.0f} GB/s"
    )

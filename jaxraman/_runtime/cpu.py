"""Ways round XLA's weak spots on CPU. They change no value, and on an accelerator they do nothing."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import optimization_barrier


def is_default() -> bool:
    """Whether JAX computes on the CPU."""
    return jax.default_backend() == "cpu"


def compiler_options() -> dict[str, int] | None:
    """For `jax.jit`: XLA uses only half of a 512-bit vector unless it is asked."""
    return {"xla_cpu_prefer_vector_width": 512} if is_default() else None


def stored[Tree](x: Tree) -> Tree:
    """`x`, written to memory, and its gradient likewise.

    XLA would fuse what makes it with a pad, join or reshape that follows, and then not vectorise the loop.
    """
    if not is_default():
        return x
    # XLA drops a plain barrier before it fuses, but never fuses across a loop; this one copies nothing.
    return jax.lax.scan(_pass_on, x, length=2)[0]


def _pass_on[Tree](x: Tree, _: None) -> tuple[Tree, None]:
    return optimization_barrier(x), None


def product(left: Array, right: Array) -> Array:
    """``left @ right``, for operands of one rank, with a faster gradient for `right`.

    That gradient is ``left.T @ gradient``, and before JAX 0.12 the fast kernel takes no transposed left side.
    """
    return _product(left, right) if is_default() and jax.__version_info__ < (0, 12) else left @ right


@jax.custom_jvp
def _product(left: Array, right: Array) -> Array:
    return left @ right


def _through_right(change: Array, result: Array, left: Array, right: Array) -> Array:
    # Whichever way has fewer values to transpose in memory.
    if left.size <= result.size + right.size:
        return jnp.einsum("...ki,...kj->...ij", optimization_barrier(left.mT), change)
    flipped = jnp.einsum("...jk,...ik->...ji", optimization_barrier(change.mT), left)
    return optimization_barrier(flipped).mT


_product.defjvps(lambda change, result, left, right: change @ right, _through_right)

"""Loops along the axis that XLA compiles whole.

Unless it judges a loop small, XLA on a CPU dispatches every operation of every step, which is ten times as
slow. Before JAX 0.12 it can be told so; from then on it goes by the size of the arrays that the loop touches.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

from jaxraman.preprocessing.engine import on_gpu

_CAN_BE_TOLD = jax.__version_info__ < (0, 12)
_POINTS_A_SMALL_LOOP = 1000  # keeps the arrays of a banded solve under 1 MiB


def as_one_kernel(function: Callable[..., jax.Array], *arguments: Any) -> jax.Array:
    """Call `function`, which ends in `scan_points`, as one compiled kernel where XLA can be told to.

    XLA aborts if an argument is a constant array, or if the function ends in an operation it would share
    among threads. So pass only values computed from the input, and return what the last scan returns.
    """
    if on_gpu() or not _CAN_BE_TOLD:
        return function(*arguments)
    return set_xla_metadata(jax.jit(function)(*arguments), xla_cpu_small_call="true", inlineable="false")


def scan_points(
    step: Callable[[Any, Any], Any], carry: Any, arrays: Sequence[Any], reverse: bool = False
) -> Any:
    """The stacked outputs of `jax.lax.scan` over the first axis of `arrays`."""
    scan = partial(jax.lax.scan, step, reverse=reverse)
    if on_gpu():
        return scan(carry, arrays, unroll=16)[1]  # fewer, larger launches
    if _CAN_BE_TOLD:
        return scan(carry, arrays)[1]
    order = slice(None, None, -1 if reverse else 1)
    parts = []
    for start in range(0, len(arrays[0]), _POINTS_A_SMALL_LOOP)[order]:
        carry, part = scan(carry, [array[start : start + _POINTS_A_SMALL_LOOP] for array in arrays])
        parts.append(part)
    return jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *parts[order])

"""The two loops of preprocessing: along the axis, and until each spectrum settles."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jax.tree_util import Partial

# Unless the arrays that a loop touches are under 1 MiB, XLA on a CPU dispatches every operation of every
# step, which is ten times as slow as the loop compiled whole.
_POINTS_A_SMALL_LOOP = 850
_POINTS_A_LAUNCH = 16
# Sixteen spectra fill the vector registers and stay in cache; more wait longer for their slowest.
LANES = 16
_IS_OWN = ContextVar("tracing our own CPU program", default=False)

# (state, iteration) -> (result, next state, whether each spectrum has settled), as a jax.tree_util.Partial
Advance = Callable[[Any, jax.Array], tuple[Any, Any, jax.Array]]


@contextmanager
def own_cpu_program() -> Iterator[None]:
    """Say that what is traced meanwhile is a whole program for the CPU, and no part of a caller's."""
    token = _IS_OWN.set(True)
    try:
        yield
    finally:
        _IS_OWN.reset(token)


def as_one_kernel(function: Callable[..., jax.Array], *arguments: Any) -> jax.Array:
    """Call `function`, which ends in `scan_points`. JAX 0.11 must be told to compile its loops whole.

    XLA then aborts if an argument is a constant array, or if the function ends in an operation it would share
    among threads. So it is told only in `own_cpu_program`.
    """
    if jax.__version_info__ >= (0, 12) or not _IS_OWN.get():
        return function(*arguments)
    told = jax.jit(lambda *given: function(*given))(*arguments)
    return set_xla_metadata(told, xla_cpu_small_call="true", inlineable="false")


def scan_points(
    step: Callable[[Any, Any], Any], carry: Any, arrays: Sequence[Any], reverse: bool = False
) -> Any:
    """`jax.lax.scan` over the first axis of `arrays`, in the form that each platform runs fastest."""
    scan = partial(jax.lax.scan, step, reverse=reverse)

    def in_small_loops(carry: Any, arrays: Sequence[Any]) -> Any:
        order = slice(None, None, -1 if reverse else 1)
        parts = []
        for start in range(0, len(arrays[0]), _POINTS_A_SMALL_LOOP)[order]:
            carry, part = scan(carry, [array[start : start + _POINTS_A_SMALL_LOOP] for array in arrays])
            parts.append(part)
        return carry, jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *parts[order])

    if _IS_OWN.get():
        return in_small_loops(carry, arrays) if jax.__version_info__ >= (0, 12) else scan(carry, arrays)
    unrolled = partial(scan, unroll=_POINTS_A_LAUNCH)
    return jax.lax.platform_dependent(carry, list(arrays), cpu=in_small_loops, default=unrolled)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def iterate(most: int, advance: Advance, result: Any, state: Any) -> Any:
    """The last result of ``result, state, settled = advance(state, count)``, repeated up to `most` times.

    The last axis of each array runs over the spectra. One that has settled keeps the state it had, so it
    gives the same result again however long the others in its chunk take.
    """
    return jax.lax.while_loop(partial(_unfinished, most), partial(_once, advance), _start(result, state))[0]


@iterate.defjvp
def _through_every_iteration(most: int, primals: Any, tangents: Any) -> Any:
    """A `while_loop` cannot be run backwards, but a scan that idles once all have settled can."""

    def bounded(advance: Advance, result: Any, state: Any) -> Any:
        @jax.checkpoint
        def step(carry: Any, _: None) -> tuple[Any, None]:
            return jax.lax.cond(_unfinished(most, carry), partial(_once, advance), lambda c: c, carry), None

        return jax.lax.scan(step, _start(result, state), length=most)[0][0]

    with jax.default_matmul_precision("highest"):  # this is traced later, outside the chain's own setting
        return jax.jvp(bounded, primals, tangents)


def iterate_in_turn(most: int, advance: Partial, given: Any, result: Any, state: Any) -> Any:
    """`iterate` with ``advance(given, state, count)``, for spectra whose iterations differ widely in number.

    In our own CPU program `LANES` of them iterate at a time, and one that has settled gives its lane to the
    next. Each starts from the first one's `state`.
    """
    total = state.shape[-1]
    if not _IS_OWN.get() or total <= LANES:
        return iterate(most, Partial(advance.func, *advance.args, given), result, state)
    waiting = jax.tree.map(jnp.transpose, given)

    def take(array: jax.Array, index: jax.Array, axis: int) -> jax.Array:
        return jax.lax.dynamic_index_in_dim(array, index, axis, keepdims=False, allow_negative_indices=False)

    def put(array: jax.Array, values: Any, index: jax.Array, axis: int) -> jax.Array:
        return jax.lax.dynamic_update_index_in_dim(array, values, index, axis, allow_negative_indices=False)

    def hand_over(found: jax.Array, carry: Any) -> Any:
        done, results, owners, own = carry
        lane, following = done.argmax(), owners.max() + 1
        results = put(results, take(found, lane, -1), take(owners, lane, 0), 0)
        own = jax.tree.map(lambda lanes, rows: put(lanes, take(rows, following, 0), lane, -1), own, waiting)
        return put(done, False, lane, 0), results, put(owners, following, lane, 0), own

    def once(carry: Any) -> Any:
        results, owners, own, states, counts = carry
        found, states, settles = advance(own, states, counts)
        done = (settles | (counts + 1 >= most)) & (owners < total)
        carry = done, results, owners, own
        _, results, owners, own = jax.lax.while_loop(lambda c: c[0].any(), partial(hand_over, found), carry)
        return results, owners, own, jnp.where(done, state[..., :1], states), jnp.where(done, 0, counts + 1)

    first = jax.tree.map(lambda each: each[..., :LANES], (given, state))
    start = result.T, jnp.arange(LANES), *first, jnp.zeros(LANES, int)
    return jax.lax.while_loop(lambda carry: carry[1].min() < total, once, start)[0].T


def _start(result: Any, state: Any) -> Any:
    return result, state, jnp.zeros(jax.tree.leaves(state)[0].shape[-1], bool), 0


def _unfinished(most: int, carry: Any) -> jax.Array:
    *_, settled, count = carry
    return (count < most) & ~settled.all()


def _once(advance: Advance, carry: Any) -> Any:
    _, old, settled, count = carry
    result, new, settles = advance(old, count)
    settled |= settles
    state = jax.tree.map(lambda kept, moved: jnp.where(settled, kept, moved), old, new)
    return result, state, settled, count + 1

"""Passing small values between the processes that `jax.distributed.initialize` has joined."""

import itertools
import json
from typing import Any

import jax

_PATIENCE_MS = 20 * 24 * 3600 * 1000
_ROUNDS = itertools.count()


def exchange(value: Any) -> list[Any]:
    """Every process's `value`, which JSON can hold, in the processes' order. All must call this together."""
    if jax.process_count() == 1:
        return [value]
    # A collective times out within minutes, and a process may end its share of a sweep hours before another.
    # The coordinator's store waits, and still ends everyone if a process dies; JAX has no public name for it.
    from jax._src.distributed import global_state

    client: Any = global_state.client
    prefix = f"jaxraman/{next(_ROUNDS)}"
    client.key_value_set(f"{prefix}/{jax.process_index()}", json.dumps(value))
    return [
        json.loads(client.blocking_key_value_get(f"{prefix}/{process}", _PATIENCE_MS))
        for process in range(jax.process_count())
    ]

"""Passing small values between the processes that `jax.distributed.initialize` has joined."""

import json
from typing import Any

import jax
import numpy as np


def exchange(value: Any) -> list[Any]:
    """Every process's `value`, which JSON can hold, in the processes' order. All must call this together."""
    if jax.process_count() == 1:
        return [value]
    from jax.experimental.multihost_utils import live_devices, process_allgather

    # A collective times out within minutes, and a process may end its share of a sweep hours before another.
    # Leaving this block waits for every process without a limit, and raises if one has died.
    with live_devices(jax.devices()):
        text = json.dumps(value).encode()
    longest = int(process_allgather(np.int32(len(text))).max())
    return [
        json.loads(row.tobytes()) for row in process_allgather(np.frombuffer(text.ljust(longest), np.uint8))
    ]

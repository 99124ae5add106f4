"""Whether the host plans its work for a CPU or for an accelerator.

This is only for choices made outside compiled programs, such as how large a chunk or a stack is. Inside one,
`jax.lax.platform_dependent` asks for the platform that it is compiled for.
"""

from collections.abc import Iterator
from contextlib import contextmanager

_forced: list[bool] = []


def on_accelerator() -> bool:
    """Whether JAX computes on a GPU or TPU, or `as_accelerator` says to plan as if it did."""
    import jax

    return bool(_forced) or jax.default_backend() != "cpu"


@contextmanager
def as_accelerator() -> Iterator[None]:
    """Make an accelerator's choices in every thread, so that a CPU can run and test that path."""
    _forced.append(True)
    try:
        yield
    finally:
        _forced.pop()

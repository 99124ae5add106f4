"""Clocks. Nothing heavy is imported here, since whole processes are timed through it."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

type Span = tuple[float, float]

_turn: list[Callable[[], Any]] = []


def take_turns_by(waiting: Callable[[], Any]) -> None:
    """Give `await_turn` its way to wait."""
    _turn.append(waiting)


def await_turn() -> None:
    """Call once, between preparing and timing: this returns when no other benchmark is at work."""
    if _turn:
        _turn.pop()()


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    """The seconds that `work` takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def fastest(works: Sequence[Callable[[], Any]], rounds: int) -> list[float]:
    """The least seconds of each. They take turns, so that a busy spell of the machine slows them alike."""
    times = [[timed(work)[0] for work in works] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


@contextmanager
def compilations() -> Iterator[list[Span]]:
    """A list that gains the spans in which JAX traces, lowers and compiles; the long ones are also shown."""
    import jax

    spans: list[Span] = []

    def listen(event: str, start: float, end: float, fun_name: str = "", **_: Any) -> None:
        if "/compile/" in event:
            spans.append((start, end))
            if end - start > 0.5:
                print(f"{fun_name}: {event.rpartition('/')[2]} {end - start:.1f} s", file=sys.stderr)

    jax.monitoring.register_event_time_span_listener(listen)
    try:
        yield spans
    finally:
        jax.monitoring.unregister_event_time_span_listener(listen)


def covered(spans: Sequence[Span]) -> float:
    """The seconds within any of the spans, which nest and overlap."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def in_new_process[T](function: Callable[..., T], *arguments: Any) -> T:
    """The result of a module's `function` in a new interpreter, with JAX's and Numba's caches empty."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn, isolate, (cache,)) as process:
        return process.submit(function, *arguments).result()


def on_cpu() -> None:
    """Keep this process's JAX, which must not have computed yet, off any accelerator."""
    import jax

    jax.config.update("jax_platforms", "cpu")


def isolate(cache: str) -> None:
    """Have this process, and those it starts, compile everything afresh and share the device."""
    os.environ.update(
        JAX_ENABLE_COMPILATION_CACHE="false",
        NUMBA_CACHE_DIR=cache,
        # Each framework would otherwise claim most of a GPU's memory.
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        TF_FORCE_GPU_ALLOW_GROWTH="true",
    )

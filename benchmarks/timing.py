"""Clocks. Nothing heavy is imported here, since whole processes are timed through it."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any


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
def compilations() -> Iterator[list[float]]:
    """A list that gains the seconds which JAX spends tracing, lowering and compiling in this block."""
    import jax

    seconds: list[float] = []
    spans: list[tuple[float, float]] = []

    def listen(event: str, start: float, end: float, **_: Any) -> None:
        if "/compile/" in event:
            spans.append((start, end))

    jax.monitoring.register_event_time_span_listener(listen)
    try:
        yield seconds
    finally:
        jax.monitoring.unregister_event_time_span_listener(listen)
        reached = 0.0
        for start, end in sorted(spans):  # traces nest, and threads overlap
            seconds.append(max(end - max(start, reached), 0))
            reached = max(reached, end)


def in_new_process[T](function: Callable[..., T], *arguments: Any) -> T:
    """The result of a module's `function` in a new interpreter, with JAX's and Numba's caches empty."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn, _isolate, (cache,)) as process:
        return process.submit(function, *arguments).result()


def _isolate(cache: str) -> None:
    os.environ.update(
        JAX_ENABLE_COMPILATION_CACHE="false",
        NUMBA_CACHE_DIR=cache,
        # Each framework would otherwise claim most of a GPU's memory.
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        TF_FORCE_GPU_ALLOW_GROWTH="true",
    )

"""Doing the host's work side by side. NumPy and XLA release the interpreter's lock, so threads are enough."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

# Past this one task keeps the cores busy, and several at once would only take their memory.
MOST_VALUES_AT_ONCE = 2**23
_libraries = functools.cache(ThreadpoolController)


@functools.cache
def cores() -> int:
    """How many cores this process may use, within a container's quota."""
    from joblib import cpu_count  # slow to import, and reading a small file never needs it

    return cpu_count()


@contextmanager
def workers(threads: int) -> Iterator[Callable[..., Any]]:
    """A `map` that keeps up to `threads` cores busy."""
    if threads <= 1 or cores() == 1:
        yield map
        return
    with ThreadPoolExecutor(min(threads, cores())) as pool:
        yield pool.map


class _OneBlasThread:
    """The limit is the whole process's, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._inside, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()


one_blas_thread = _OneBlasThread()


def side_by_side[T](tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The results of the tasks, a core each.

    Their matrices are small: BLAS's own threads gain nothing, and on a busy machine lose tenfold.
    """
    with one_blas_thread, workers(len(tasks)) as each:
        return list(each(lambda task: task(), tasks))

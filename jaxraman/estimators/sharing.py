"""Doing the host's part of many fits side by side, and each common piece only once."""

import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


class Shared:
    """Work that several fits on the same spectra need only once."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Any, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def once(self, X: Any, key: Hashable, compute: Callable[[], T]) -> T:
        key = id(X), key
        with self._locks[key]:
            if key not in self._results:
                # Keeping X alive keeps its id from being used again.
                self._results[key] = X, compute()
        return self._results[key][1]


def side_by_side(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The results of the tasks, a core each.

    Their matrices are small: BLAS's own threads gain nothing, and on a busy machine lose tenfold.
    """
    with _libraries().limit(limits=1, user_api="blas"):
        if len(tasks) <= 1:
            return [task() for task in tasks]
        with ThreadPoolExecutor(cpu_count()) as pool:
            return list(pool.map(lambda task: task(), tasks))


_libraries = functools.cache(ThreadpoolController)

"""Doing what many fits have in common only once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any


class Shared:
    """Work that several fits on the same spectra need only once."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Any, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def once[T](self, X: Any, key: Hashable, compute: Callable[[], T]) -> T:
        key = id(X), key
        with self._locks[key]:
            if key not in self._results:
                # Keeping X alive keeps its id from being used again.
                self._results[key] = X, compute()
        return self._results[key][1]

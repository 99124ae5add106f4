"""One cell of the table: a piece of work, timed and watched in a process of its own."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psutil

from benchmarks import table
from benchmarks.scaling.sample import Sample
from benchmarks.timing import fastest, in_new_process, timed

_SHORT_SECONDS = 10
_ROUNDS_SECONDS = 0.5


class Work(NamedTuple):
    """Something to time.

    Attributes:
        call: gives the function to time; what it does until then is not timed.
        prepare: makes the files that `call` needs, in another process.
        most_values: beyond this many intensities, the work makes no sense.
    """

    call: Callable[[Sample], Callable[[], Any]]
    prepare: Callable[[Sample], Any] = Sample.array
    most_values: float = math.inf


def cell(work: Work, sample: Sample) -> str:
    """The first call's time, a later call's in brackets, and the peak of memory."""
    if sample.count * sample.points > work.most_values:
        return ""
    in_new_process(work.prepare, sample)
    first, again, peak = in_new_process(_measure, work, sample)
    return f"{table.duration(first)}{f' ({table.duration(again)})' if again else ''}, {peak / 1e9:.1f} GB"


def _measure(work: Work, sample: Sample) -> tuple[float, float | None, int]:
    function = work.call(sample)
    with _memory() as samples:
        first = timed(function)[0]
    if first > _SHORT_SECONDS:
        return first, None, max(samples)
    again = timed(function)[0]
    return first, min([again, *fastest([function], int(_ROUNDS_SECONDS / again))]), max(samples)


@contextmanager
def _memory() -> Iterator[list[int]]:
    """Samples of the resident bytes, of a child process while there is one.

    Only Linux tells which bytes belong to mapped files; elsewhere they count.
    """
    samples, done, process = [0], threading.Event(), psutil.Process()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):  # the child has just ended
                memory = (process.children() or [process])[0].memory_info()
                samples.append(memory.rss - getattr(memory, "shared", 0))
            if done.wait(0.05):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()

"""Running benchmarks, each in a process of its own, so that one that fails or hangs loses only its row.

They prepare and compile side by side, and are then timed one at a time, with all others at rest.
"""

import argparse
import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import table, timing
from benchmarks.options import Options
from benchmarks.table import Row

# Imported once, for every process. None of them touches a device as it loads.
_PRELOADED = ["flax.linen", "optax", "chex", "pandas", "sklearn.ensemble", "sklearn.manifold", "torch"]
_READY = "ready"


class Benchmark(NamedTuple):
    """A row's name, and the ``module:function`` here that gives it from `Options` and the `arguments`."""

    name: str
    function: str
    arguments: tuple[Any, ...] = ()


class Limits(NamedTuple):
    """Seconds, and how many benchmarks prepare at once.

    Attributes:
        row: for a row's preparation, and again for its timing.
        whole: for all the rows.
        patience: how long those that are ready wait for the rest, which are then paused for them.
    """

    row: float
    whole: float = float("inf")
    patience: float = 0
    at_once: int = 1


def parser(program: str, description: str | None, benchmarks: Sequence[Benchmark]) -> argparse.ArgumentParser:
    """A command line that takes the names of rows, and ``--out``."""
    names = ", ".join(benchmark.name for benchmark in benchmarks)
    result = argparse.ArgumentParser(prog=program, description=description)
    result.add_argument("names", nargs="*", metavar="ROW", help=f"{names}, or a part such as scdc or step")
    result.add_argument("--out", type=Path, metavar="FILE", help="also write the table here, row by row")
    return result


def chosen(
    parser: argparse.ArgumentParser, names: Sequence[str], benchmarks: Sequence[Benchmark]
) -> list[Benchmark]:
    """The benchmarks that `names` selects; all, if it is empty."""
    found: list[Benchmark] = []
    for name in names:
        exact = [each for each in benchmarks if each.name == name]
        matches = exact or [each for each in benchmarks if fnmatch(f"-{each.name}-", f"*-{name}-*")]
        if not matches:
            parser.error(f"no row is called {name}; choose from {', '.join(b.name for b in benchmarks)}")
        found += matches
    return list(dict.fromkeys(found or benchmarks))


def run(benchmarks: Sequence[Benchmark], options: Options, limits: Limits, out: Path | None = None) -> bool:
    """Print the table, a row as soon as it is known. False if a row failed, or its answers disagree."""
    with ExitStack() as stack:
        files = [sys.stdout, *([stack.enter_context(out.open("w", encoding="utf-8"))] if out else [])]
        timing.isolate(scratch := stack.enter_context(tempfile.TemporaryDirectory()))
        multiprocessing.set_forkserver_preload(_PRELOADED)
        # So that a plain `kill` also ends the benchmarks' processes.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
        session = _Session(options, limits, files, scratch)
        stack.callback(session.close)
        return session.run([Benchmark("heading", "table:heading_row"), *benchmarks])


class _Worker:
    """A benchmark's process, at the head of a group that holds whatever it starts."""

    def __init__(self, benchmark: Benchmark, options: Options, seconds: float, scratch: str) -> None:
        self.name, self.ready = benchmark.name, False
        self.started = time.monotonic()
        self.deadline = self.started + seconds
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("forkserver").Process(
            target=_work, args=(benchmark, options, theirs, scratch)
        )
        self.process.start()
        theirs.close()

    def receive(self, seconds: float) -> Any:
        if not self.pipe.poll(max(seconds, 0)):
            return {"failure": "it ran out of time"}
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join(5)
            return {"failure": f"its process ended with status {self.process.exitcode}"}

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def stop(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.kill()
        self.process.join(10)


def _work(benchmark: Benchmark, options: Options, pipe: Connection, scratch: str) -> None:
    os.setsid()
    os.dup2(2, 1)  # what peers print must stay out of the table
    tempfile.tempdir = scratch
    timing.take_turns_by(lambda: (pipe.send(_READY), pipe.recv()))
    try:
        with options.placement():
            row = pkgutil.resolve_name(f"benchmarks.{benchmark.function}")(options, *benchmark.arguments)
    except Exception as error:
        print(f"{benchmark.name}: {traceback.format_exc()}", file=sys.stderr, flush=True)
        row = {"failure": f"{type(error).__name__}: {str(error)[:300]}"}
    pipe.send(row)
    pipe.recv()  # until it is stopped, with all that it started


class _Session:
    def __init__(self, options: Options, limits: Limits, files: Sequence[Any], scratch: str) -> None:
        self.options, self.limits, self.files, self.scratch = options, limits, files, scratch
        self.end = time.monotonic() + limits.whole
        self.workers: list[_Worker] = []
        self.platform: str | None = None
        self.sound = True

    def run(self, benchmarks: Sequence[Benchmark]) -> bool:
        waiting = list(benchmarks[1:])
        self._start(benchmarks[0])
        self._prepare([], self.end)
        while waiting or self.workers:
            self._prepare(waiting, time.monotonic() + self.limits.patience)
            self._time()
        return self.sound

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()

    def _start(self, benchmark: Benchmark) -> None:
        if (seconds := min(self.limits.row, self.end - time.monotonic())) > 0:
            self.workers.append(_Worker(benchmark, self.options, seconds, self.scratch))
        else:
            self._write(benchmark.name, {"failure": "no time was left for it"})

    def _prepare(self, waiting: list[Benchmark], until: float) -> None:
        """Until every benchmark is ready or, once `until` has passed, any is."""
        while not (time.monotonic() >= until and any(worker.ready for worker in self.workers)):
            busy = [worker for worker in self.workers if not worker.ready]
            if waiting and len(busy) < self.limits.at_once:
                self._start(waiting.pop(0))
                continue
            if not busy:
                return
            wait([worker.pipe for worker in busy], 0.5)
            for worker in busy:
                if worker.pipe.poll() or time.monotonic() > min(worker.deadline, self.end):
                    message = worker.receive(0)
                    worker.ready = message == _READY
                    if not worker.ready:
                        self._finish(worker, message)

    def _time(self) -> None:
        paused, start = [worker for worker in self.workers if not worker.ready], time.monotonic()
        for worker in paused:
            worker.signal(signal.SIGSTOP)
        for worker in [worker for worker in self.workers if worker.ready]:
            began = time.monotonic()
            with suppress(ConnectionError):
                worker.pipe.send(None)
            self._finish(worker, worker.receive(min(self.limits.row, self.end - began)))
            print(f"{worker.name}: timed for {time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)
        for worker in paused:
            worker.deadline += time.monotonic() - start
            worker.signal(signal.SIGCONT)

    def _finish(self, worker: _Worker, row: Row) -> None:
        self._write(worker.name, row)
        worker.stop()
        self.workers.remove(worker)

    def _write(self, name: str, row: Row) -> None:
        self.platform = row.get("platform", self.platform)
        self.sound &= "failure" not in row and bool(row.get("agrees", True))
        for file in self.files:
            print(row.get("text") or table.line_of(name, row, self.platform), file=file, flush=True)

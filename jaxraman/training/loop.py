"""The one training loop. It stacks, shards, streams and checkpoints any method, and knows none."""

import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.threads import workers
from jaxraman.errors import InputError, TrainingError, is_out_of_memory
from jaxraman.training import checkpoints
from jaxraman.training.devices import (
    Devices,
    Layout,
    accelerated,
    even_share,
    memory,
    own,
    resolve,
    stacks_at_once,
    worthwhile_stack,
)
from jaxraman.training.distributed import exchange
from jaxraman.training.job import Fit, Job
from jaxraman.training.method import Terms, Tree
from jaxraman.training.step import Carry, Program, advance, start

# Calls that may be under way at once, so that the device never waits for the host to read the last losses.
_CALLS_AHEAD = 4
_FOOTPRINTS: dict[Hashable, int] = {}


def train(
    jobs: Sequence[Job], devices: Devices = None, precision: str = "auto", stack: int | None = None
) -> list[Fit | TrainingError]:
    """Run the jobs; one that diverges gives a `TrainingError` in its place and leaves the rest alone.

    Args:
        jobs: those of equal `Job.shape` share one compilation.
        devices: a single job has its batch sharded over them; several, or any with `stack`, are spread.
        precision: "float32", "bfloat16", or "auto": on accelerators, bfloat16 for methods that tolerate it
            and products of medium precision, such as TF32, for the rest.
        stack: fits that `vmap` stacks on each device, as its memory allows; by default, as many as pay.
    """
    if precision not in ("auto", "float32", "bfloat16"):
        raise InputError(f"precision must be 'auto', 'float32' or 'bfloat16', not {precision!r}.")
    chosen = resolve(devices)
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, job in enumerate(jobs):
        alike[job.shape()].append(index)
    stacks = []
    for indices in alike.values():
        group = [jobs[index] for index in indices]
        if len(jobs) == 1 and len(chosen) > 1 and stack is None:
            layout = Layout(chosen, sharded=True)
        else:
            # A given stack fixes the layout, so that a sweep's last few fits need no new compilation.
            local = own(chosen) if stack else own(chosen)[: len(group)]
            layout = Layout(local, _stack_size(group, local, stack))
        runner = _Runner(layout, program_for(group, layout, precision), checkpoints.ACTIVE.get())
        size = 1 if layout.sharded else layout.per_device * len(layout.devices)
        stacks += [(first, runner, indices[first : first + size]) for first in range(0, len(indices), size)]
    # Different programs start first, so that they compile side by side.
    stacks.sort(key=lambda entry: entry[0])

    results: dict[int, Fit | TrainingError] = {}
    with (
        _progress(sum(job.method.steps for job in jobs)) as report,
        workers(min(stacks_at_once(chosen), len(stacks))) as each,
    ):
        stop = threading.Event()

        def run(entry: tuple[int, _Runner, list[int]]) -> None:
            _, runner, indices = entry
            results.update(zip(indices, runner.run([jobs[i] for i in indices], report, stop), strict=False))

        try:
            list(each(run, stacks))
        finally:
            stop.set()
    return [results[index] for index in range(len(jobs))]


def program_for(group: Sequence[Job], layout: Layout, precision: str) -> Program:
    """How alike jobs are compiled."""
    method = group[0].method
    fast = precision == "auto" and accelerated(layout.devices)
    length = min(method.steps_a_call, int(max(job.method.steps for job in group)))
    if precision == "bfloat16" or (fast and method.tolerates_bfloat16):
        return Program(length, "bfloat16", layout.axis, "default")
    return Program(length, "float32", layout.axis, "high" if fast else "highest")


def _stack_size(group: Sequence[Job], devices: Sequence[Any], stack: int | None) -> int:
    wanted = stack or worthwhile_stack(len(group), devices)
    if wanted == 1:
        return 1
    if (shape := group[0].shape()) not in _FOOTPRINTS:
        _FOOTPRINTS[shape] = group[0].footprint()
    return even_share(wanted, memory(devices[0]) // _FOOTPRINTS[shape])


@dataclass
class _Runner:
    """Runs the stacks that share one compiled program."""

    layout: Layout
    program: Program
    checkpoints: checkpoints.Checkpoints | None
    _compiling: threading.Lock = field(default_factory=threading.Lock)

    def run(
        self, jobs: list[Job], report: Callable[[int], None], stop: threading.Event
    ) -> list[Fit | TrainingError]:
        try:
            return [] if stop.is_set() else self._run(jobs, report, stop)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            advice = (
                "The device ran out of memory; lower batch_size or max_rows, or stack fewer fits at once."
            )
            return [TrainingError(advice)] * len(jobs)

    def _run(
        self, jobs: list[Job], report: Callable[[int], None], stop: threading.Event
    ) -> list[Fit | TrainingError]:
        layout, length, count = self.layout, self.program.length, len(jobs)
        if layout.spans_processes:  # without an integer `random_state`, each has drawn its own seed
            jobs = [replace(job, seed=exchange(job.seed)[0]) for job in jobs]
        inputs, parts = layout.place([job.inputs() for job in jobs]), [0] * count
        path = self.checkpoints.path(jobs, (self.program, layout.per_device)) if self.checkpoints else None
        carry, history = self._begin(jobs, inputs, path)
        lengths = np.array([job.method.steps for job in jobs])
        first, last, saved = history.steps, int(lengths.max()), time.monotonic()
        report(np.minimum(lengths, first).sum())
        under_way: deque[Terms] = deque()

        def catch_up(ahead: int) -> None:
            while len(under_way) > ahead:
                report(np.clip(lengths - history.steps, 0, length).sum())
                history.add(layout.gather(under_way.popleft(), count))

        for step in range(first, last, length):
            if stop.is_set() or history.diverged.all():
                break
            if parts != (wanted := [job.part_at(step) for job in jobs]):
                catch_up(0)
                del inputs  # so that two parts are never held at once
                inputs, parts = layout.place([job.inputs(step) for job in jobs]), wanted
            with self._compiling if step == first else nullcontext():
                carry, terms = layout.compile(advance, donate=(4,))(self.program, *inputs, carry)
            under_way.append(terms)
            catch_up(_CALLS_AHEAD)
            if self.checkpoints and path and self.checkpoints.due(saved, finished=step + length >= last):
                catch_up(0)
                self.checkpoints.save(path, layout.fetch(carry, count), history.by_fit())
                saved = time.monotonic()
        catch_up(0)
        fits = zip(jobs, layout.fetch(carry.variables, count), history.by_fit(), strict=True)
        return [_result(*fit) for fit in fits]

    def _begin(self, jobs: list[Job], inputs: Tree, path: Path | None) -> tuple[Carry, "_History"]:
        """The stack at its first step, or as its checkpoint left it."""
        layout, history = self.layout, _History(np.zeros(len(jobs), bool))
        with self._compiling:
            carry = layout.compile(start)(self.program, *inputs)
        if not path and all(job.start is None for job in jobs):
            return carry, history
        fresh = layout.fetch(carry, len(jobs))
        found = self.checkpoints and path and self.checkpoints.load(path, fresh)
        if layout.spans_processes and len(set(exchange(int(found[0][0].step) if found else 0))) > 1:
            found = None  # the processes hold different checkpoints
        if not found:
            return layout.place([job.begun(own) for job, own in zip(jobs, fresh, strict=True)]), history
        history.add({name: np.stack([own[name] for own in found[1]]) for name in found[1][0]})
        return layout.place(found[0]), history


@dataclass
class _History:
    """A stack's loss terms so far, as ``(fits, steps)`` arrays."""

    diverged: NDArray[np.bool_]
    steps: int = 0
    _pieces: list[dict[str, Any]] = field(default_factory=list)

    def add(self, terms: dict[str, Any]) -> None:
        total = np.sum(list(terms.values()), axis=0)
        self.diverged |= ~np.isfinite(total).all(axis=1)
        self.steps += np.shape(total)[1]
        self._pieces.append(terms)

    def by_fit(self) -> list[dict[str, Any]]:
        whole = {
            name: np.hstack([piece[name] for piece in self._pieces])
            for piece in self._pieces[:1]
            for name in piece
        }
        return [{name: values[fit] for name, values in whole.items()} for fit in range(len(self.diverged))]


def _divergence(history: dict[str, Any]) -> tuple[int, str] | None:
    """The first step, and its term, at which the loss is not finite."""
    faults = {name: ~np.isfinite(values) for name, values in history.items()}
    return min(((int(fault.argmax()), name) for name, fault in faults.items() if fault.any()), default=None)


def _result(job: Job, variables: Any, history: dict[str, Any]) -> Fit | TrainingError:
    history = {name: values[: int(job.method.steps)] for name, values in history.items()}
    fault = _divergence(history)
    if fault is None and all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(variables)):
        return Fit(variables, history)
    what = "the weights" if fault is None else f"the {fault[1]} loss, at step {fault[0]},"
    return TrainingError(f"Training diverged: {what} became NaN or infinite; lower learning_rate.")


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Training", total=total)
        yield lambda steps: progress.advance(task, steps)

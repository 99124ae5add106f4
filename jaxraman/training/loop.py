"""The one training loop. It stacks, shards, streams and checkpoints any method, and knows none."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np

from jaxraman._runtime.threads import workers
from jaxraman.errors import InputError, TrainingError
from jaxraman.training import checkpoints
from jaxraman.training.devices import (
    Devices,
    Layout,
    even_share,
    memory,
    own,
    resolve,
    stacks_at_once,
    worthwhile_stack,
)
from jaxraman.training.distributed import exchange
from jaxraman.training.job import Fit, Job
from jaxraman.training.step import Program, advance, start

_FOOTPRINTS: dict[Hashable, int] = {}


def train(
    jobs: Sequence[Job], devices: Devices = None, precision: str = "auto", stack: int | None = None
) -> list[Fit | TrainingError]:
    """Run the jobs; one that diverges gives a `TrainingError` in its place and leaves the rest alone.

    Args:
        jobs: those of equal `Job.shape` share one compilation.
        devices: a single job has its batch sharded over them; several, or any with `stack`, are spread.
        precision: "float32", "bfloat16", or "auto": bfloat16 on accelerators, for methods that tolerate it.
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
        runner = _Runner(layout, _program(group, layout, precision), checkpoints.ACTIVE.get())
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


def _program(group: Sequence[Job], layout: Layout, precision: str) -> Program:
    method = group[0].method
    if precision == "auto":
        fast = layout.devices[0].platform != "cpu" and method.tolerates_bfloat16
        precision = "bfloat16" if fast else "float32"
    most_steps = int(max(job.method.steps for job in group))
    return Program(min(method.steps_a_call, most_steps), precision, layout.axis)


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
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error) and "out of memory" not in str(error).lower():
                raise
            advice = (
                "The device ran out of memory; lower batch_size or max_rows, or stack fewer fits at once."
            )
            return [TrainingError(advice)] * len(jobs)

    def _run(
        self, jobs: list[Job], report: Callable[[int], None], stop: threading.Event
    ) -> list[Fit | TrainingError]:
        layout, length = self.layout, self.program.length
        if layout.spans_processes:  # without an integer `random_state`, each has drawn its own seed
            jobs = [replace(job, seed=exchange(job.seed)[0]) for job in jobs]
        inputs, parts = layout.place([job.inputs() for job in jobs]), [0] * len(jobs)
        with self._compiling:
            carry = layout.compile(start)(self.program, *inputs)
        histories: list[dict[str, Any]] = [{} for _ in jobs]
        path = self.checkpoints and self.checkpoints.path(jobs, (self.program, layout.per_device))
        found = self.checkpoints and path and self.checkpoints.load(path, layout.fetch(carry, len(jobs)))
        first = len(next(iter(found[1][0].values()))) if found else 0
        if layout.spans_processes and len(set(exchange(first))) > 1:
            first = 0  # the processes hold different checkpoints
        if found and first:
            carry, histories = layout.place(found[0]), found[1]
        last, saved = int(max(job.method.steps for job in jobs)), time.monotonic()
        report(sum(min(first, job.method.steps) for job in jobs))

        for step in range(first, last, length):
            if stop.is_set() or all(_divergence(history) is not None for history in histories):
                break
            if parts != (wanted := [job.part_at(step) for job in jobs]):
                inputs, parts = layout.place([job.inputs(step) for job in jobs]), wanted
            with self._compiling if step == first else nullcontext():
                carry, terms = layout.compile(advance, donate=(4,))(self.program, *inputs, carry)
            histories = [
                {name: np.append(history.get(name, values[:0]), values) for name, values in new.items()}
                for history, new in zip(histories, layout.fetch(terms, len(jobs)), strict=True)
            ]
            report(sum(np.clip(job.method.steps - step, 0, length) for job in jobs))
            if self.checkpoints and path and self.checkpoints.due(saved, finished=step + length >= last):
                self.checkpoints.save(path, layout.fetch(carry, len(jobs)), histories)
                saved = time.monotonic()
        variables = layout.fetch({"params": carry.params, **carry.state}, len(jobs))
        return [_result(*fit) for fit in zip(jobs, variables, histories, strict=True)]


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

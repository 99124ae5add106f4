"""The plan of a sweep: which fits train together. It never depends on what has already finished."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jaxraman.evaluation.contenders import Contender
from jaxraman.evaluation.problems import Problem
from jaxraman.training.devices import HOST_MEMORY, even_share, own, stacks_at_once, worthwhile_stack
from jaxraman.training.distributed import exchange

_CPU_ROUNDS = 2
_LEARNT_WIDTH = 256


class Trial(NamedTuple):
    """One fit on a data set. `budget` is None where no labels are used."""

    contender: Contender
    budget: str | None
    seed: int
    fold: int

    @property
    def has_own_rows(self) -> bool:
        """Whether it trains on its own draw of labelled spectra alone, and so shares no features."""
        return self.budget not in (None, "all") and not self.contender.uses_unlabelled


@dataclass(frozen=True)
class Batch:
    """Fits that run in one call and are stored together, `stack` at a time on each of the `devices`."""

    problem: Problem
    trials: Sequence[Trial]
    devices: tuple[Any, ...]
    stack: int


def make_batches(
    problem: Problem, trials: Sequence[Trial], devices: Sequence[Any], stack: int | None
) -> Iterator[Batch]:
    """The trials in batches. Those that share a program get one stack size, and so one compilation."""
    families = defaultdict(list)
    for trial in trials:
        families[trial.contender.program, trial.has_own_rows].append(trial)
    local = own(devices)
    # Every process must make the same plan, on whatever machine it runs.
    machines = exchange([len(local), stacks_at_once(local)])
    width, threads = map(min, zip(*machines, strict=True))
    for family in families.values():
        share = -(-len(family) // len(machines))
        used, depth, size = local[:1], 1, 1
        if family[0].contender.stacks:
            used = local[: min(width, share)]
            room = max(HOST_MEMORY // _host_bytes(problem, family[0]), 1)
            depth = stack or worthwhile_stack(share, used, room // len(used))
            at_once = depth * len(used)
            rounds = min(threads * _CPU_ROUNDS if threads > 1 else 1, room // at_once)
            size = at_once * even_share(-(-share // at_once), rounds)
        for first in range(0, len(family), size):
            yield Batch(problem, family[first : first + size], used, depth)


def _host_bytes(problem: Problem, trial: Trial) -> int:
    """Generously, what one fit holds of its own: its weights and, if no others share them, its features."""
    rows, points = problem.spectra.shape
    width = max(points, 512) if trial.contender.example.features == "spectra" else _LEARNT_WIDTH
    return 8 * (max(rows, 2048) * width if trial.has_own_rows else 2048 * width + 4 * rows)

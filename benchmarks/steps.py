"""A training step of each published method against PyTorch's, on simulated spectra.

The timed bursts are the training itself, so the accuracies are those of the very steps that were timed.
"""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

import jaxraman as jr
from benchmarks import limits
from benchmarks.options import Options
from benchmarks.sets import Split
from benchmarks.table import Row, absent, duration
from benchmarks.timing import await_turn, fastest, timed
from jaxraman.methods import METHODS
from jaxraman.training import Job
from jaxraman.training.devices import Layout, resolve
from jaxraman.training.loop import program_for
from jaxraman.training.step import advance, start

CLASSES, STACK = 6, 32
# Each method's class in `benchmarks.pytorch`, and the steps that settle its accuracy.
_PEERS = {"scdc": ("SCDC", 200), "ramannet": ("RamanNet", 500), "gnne": ("GNNE", 500)}
_ACCURACY_TOLERANCE = 0.03


class Race(NamedTuple):
    """The fastest of these `ways` to run PyTorch is the peer of a `stack` of our fits."""

    ways: tuple[str, ...]
    targets: dict[str, float]
    stack: int = 1


RACES = {
    "best": Race(("eager", "torch.compile"), {"cpu": 3}),
    "eager": Race(("eager",), {"gpu": 25}),
    "graph": Race(("CUDA graph",), {"gpu": 3}),
    "compiled": Race(("torch.compile in a CUDA graph",), {}),
    "stacked": Race(("CUDA graph",), {"gpu": 20}, STACK),
}


class Fits:
    """A stack of fits, advanced by the program that jaxraman's training loop compiles."""

    def __init__(self, jobs: list[Job], burst: int) -> None:
        self.layout, self.job = Layout(resolve(None), len(jobs)), jobs[0]
        self.program = program = program_for(jobs, self.layout, "auto")._replace(length=burst)
        self.inputs = self.layout.place([job.inputs() for job in jobs])
        self.carry = self.layout.compile(start)(program, *self.inputs)
        lower = partial(self.layout.compile(advance, donate=(4,)).lower, program, *self.inputs, self.carry)
        self.compile_seconds, self.compiled = timed(lambda: lower().compile())

    @property
    def weights(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.carry.params)) // self.layout.per_device

    def advance(self) -> None:
        self.carry, _ = jax.block_until_ready(self.compiled(*self.inputs, self.carry))

    def predict(self, x: NDArray[Any]) -> NDArray[Any]:
        """The first fit's logits, or else its embedding."""
        (variables,) = self.layout.fetch(self.carry.variables, 1)
        embedding, logits = _apply(self.job.method.network(self.job.data.slots), variables, x)
        return np.asarray(embedding) if logits is None else np.asarray(logits)[:, :CLASSES]

    def against_limits(self, seconds: float) -> str:
        cost = self.compiled.cost_analysis()  # which counts a loop's body once
        return limits.describe(cost["flops"], cost["bytes accessed"], seconds, self.program.dtype)


@partial(jax.jit, static_argnums=0)
def _apply(network: Any, variables: Any, x: Any) -> Any:
    return network.apply(variables, x)


def measure(options: Options, name: str, race_name: str) -> Row:
    """The method `name` in one of the `RACES`."""
    (title, steps), race = _PEERS[name], RACES[race_name]
    stack, burst = options.size(race.stack, min(race.stack, 2)), options.size(50, 2)
    row = {
        "work": f"A step of {title} as published" + f", {stack} stacked, a model" * (stack > 1),
        "peer": f"PyTorch, {' or '.join(race.ways)}",
        "targets": race.targets,
    }
    reason = _why_no_peer(race)
    if reason and race_name in ("graph", "compiled"):  # our side is the eager row's
        return row | {"note": reason}

    steps, points = options.size((steps, 1024), (2 * burst, 64))
    method = METHODS[name].load()(steps=steps, **options.size({}, {"batch_size": 8}))
    # Classes far enough apart that a few hundred steps settle both sides' accuracy.
    split = Split.of("simulated", jr.datasets.simulate(CLASSES, options.size(400, 20), points, separation=4))
    mean, spread = split.x.mean(axis=0), split.x.var(axis=0).mean() ** 0.5
    x, test_x = (split.x - mean) / spread, (split.test_x - mean) / spread
    edges = method.edges(x)
    data = method.training_set(x, split.labels, CLASSES, edges)
    fits = Fits([Job(method, data, seed) for seed in range(stack)], burst)
    works, peers = [fits.advance], []
    for way in () if reason else race.ways:
        from benchmarks.pytorch.training import WAYS, trainer

        peer_type = pkgutil.resolve_name(f"benchmarks.pytorch.{name}:{title}")
        peers.append(peer_type(split.x, edges if name == "gnne" else split.labels))
        # Ours has a few more, for the classes that only pad.
        if not 0.97 * fits.weights < sum(each.numel() for each in peers[-1].parameters()) <= fits.weights:
            raise RuntimeError(f"PyTorch's {title} is not the size of jaxraman's.")
        works.append(partial(trainer(peers[-1], **WAYS[way]), burst))
    fastest(works, 1)
    for rows in (x, test_x) if name == "gnne" else (test_x,):
        fits.predict(rows)
    if not options.smoke:
        limits.prepare(fits.program.dtype)
    await_turn()
    ours, *theirs = (seconds / burst for seconds in fastest(works, steps // burst - 1))

    def accuracy(predict: Callable[[Any], Any], seen: NDArray[Any], unseen: NDArray[Any]) -> float:
        if name == "gnne":
            return split.map_quality(predict(seen), predict(unseen))[1]
        return split.accuracy(predict(unseen).argmax(axis=1))

    scores = [accuracy(fits.predict, x, test_x), *(accuracy(p.predict, split.x, split.test_x) for p in peers)]
    notes = [
        f"simulated, {points:,} points, {fits.weights:,} weights, {fits.program.dtype}",
        f"accuracy {' and '.join(f'{score:.1%}' for score in scores)} after {steps} steps",
        reason or ", ".join(f"{way} {duration(own)}" for way, own in zip(race.ways, theirs, strict=True)),
        *([] if options.smoke else [fits.against_limits(ours)]),
    ]
    return row | {
        "ours_seconds": ours / stack,
        "peer_seconds": min(theirs, default=None),
        "compile_seconds": fits.compile_seconds,
        "agrees": options.smoke or np.ptp(scores) <= _ACCURACY_TOLERANCE,
        "note": "; ".join(notes),
    }


def _why_no_peer(race: Race) -> str:
    if reason := absent("torch"):
        return reason
    from benchmarks.pytorch.training import CUDA, WAYS

    if (jax.default_backend() == "gpu") != CUDA:
        raise RuntimeError("Only one of JAX and PyTorch sees the GPU; install both for the same device.")
    return "the peer was not run, for lack of a GPU" * (not CUDA and "graph" in WAYS[race.ways[0]])

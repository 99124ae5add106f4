"""A training step of each published method against PyTorch's, on simulated spectra.

The timed bursts are the training itself, so the accuracies are those of the very steps that were timed.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

import jaxraman as jr
from benchmarks import limits
from benchmarks.pytorch import gnne, ramannet, scdc
from benchmarks.pytorch.training import CUDA, Peer, trainer
from benchmarks.sets import Split
from benchmarks.table import Row
from benchmarks.timing import fastest, timed
from jaxraman.methods.gnne import GNNEMethod
from jaxraman.methods.ramannet import RamanNetMethod
from jaxraman.methods.scdc import SCDCMethod
from jaxraman.training import Job, Method
from jaxraman.training.devices import Layout, resolve
from jaxraman.training.step import Program, advance, start

CLASSES, POINTS, STACK = 6, 1024, 32
ON_GPU = jax.default_backend() == "gpu"
_ACCURACY_TOLERANCE = 0.03


class Pair(NamedTuple):
    """A method with its published settings, and its peer."""

    name: str
    method: Method
    peer: Callable[[NDArray[Any], NDArray[Any]], Peer]


PAIRS = (
    Pair("SCDC", SCDCMethod(steps=500), scdc.SCDC),
    Pair("RamanNet", RamanNetMethod(steps=500), ramannet.RamanNet),
    Pair("GNNE", GNNEMethod(steps=500), gnne.GNNE),
)


class Fits:
    """A stack of fits, advanced by the program that jaxraman's training loop compiles."""

    def __init__(self, jobs: list[Job], burst: int) -> None:
        self.layout, self.job = Layout(resolve(None), len(jobs)), jobs[0]
        self.dtype = "bfloat16" if ON_GPU and self.job.method.tolerates_bfloat16 else "float32"
        program = Program(burst, self.dtype)
        self.inputs = self.layout.place([job.inputs() for job in jobs])
        self.carry = self.layout.compile(start)(program, *self.inputs)
        lower = partial(self.layout.compile(advance, donate=(4,)).lower, program, *self.inputs, self.carry)
        self.compile_seconds, self.compiled = timed(lambda: lower().compile())

    def advance(self) -> None:
        self.carry, _ = jax.block_until_ready(self.compiled(*self.inputs, self.carry))

    def predict(self, x: NDArray[Any]) -> NDArray[Any]:
        """The first fit's logits, or else its embedding."""
        (variables,) = self.layout.fetch({"params": self.carry.params, **self.carry.state}, 1)
        embedding, logits = jax.jit(self.job.method.network(self.job.data.slots).apply)(variables, x)
        return np.asarray(embedding if logits is None else logits[:, :CLASSES])

    def against_limits(self, seconds: float) -> str:
        cost = self.compiled.cost_analysis()  # which counts a loop's body once
        return limits.describe(cost["flops"], cost["bytes accessed"], seconds, self.dtype)


def measure() -> Iterator[Row]:
    """For each method a row against eager PyTorch and, on a GPU, two against a CUDA graph."""
    if ON_GPU != CUDA:
        raise RuntimeError("Only one of JAX and PyTorch sees the GPU; install both for the same device.")
    # Classes far enough apart that a few hundred steps settle both sides' accuracy.
    split = Split.of("simulated", jr.datasets.simulate(CLASSES, 400, POINTS, separation=4))
    for pair in PAIRS:
        yield _race(pair, split) | {"targets": {"cpu": 2, "gpu": 25}}
        if ON_GPU:
            yield _race(pair, split, graph=True) | {"targets": {"gpu": 3}}
            yield _race(pair, split, graph=True, stack=STACK) | {"targets": {"gpu": 10}}
    if not ON_GPU:
        for work in ("The same steps", f"The same steps, {STACK} models stacked"):
            yield {"work": work, "peer": "PyTorch CUDA graph", "note": "not measured: there is no GPU"}


def _race(pair: Pair, split: Split, graph: bool = False, stack: int = 1) -> Row:
    method, embeds = pair.method, isinstance(pair.method, GNNEMethod)
    burst = method.steps_a_call
    edges = method.edges(split.x)
    peer = pair.peer(split.x, edges if embeds else split.labels)
    x, test_x = (peer.features(rows).cpu().numpy() for rows in (split.x, split.test_x))
    data = method.training_set(x, split.labels, CLASSES, edges)
    fits = Fits([Job(method, data, seed) for seed in range(stack)], burst)
    bursts = fastest([fits.advance, partial(trainer(peer, graph), burst)], method.steps // burst)
    ours, theirs = (seconds / burst for seconds in bursts)

    def accuracy(predict: Callable[[Any], Any], seen: NDArray[Any], unseen: NDArray[Any]) -> float:
        if embeds:
            return split.map_quality(predict(seen), predict(unseen))[1]
        return split.accuracy(predict(unseen).argmax(axis=1))

    scores = accuracy(fits.predict, x, test_x), accuracy(peer.predict, split.x, split.test_x)
    return {
        "work": f"A step of {pair.name} as published" + f", {stack} stacked, a model" * (stack > 1),
        "peer": "PyTorch CUDA graph" if graph else "PyTorch eager",
        "ours_seconds": ours / stack,
        "peer_seconds": theirs,
        "compile_seconds": fits.compile_seconds,
        "note": f"simulated, {POINTS:,} points, {fits.dtype}; accuracy {scores[0]:.1%} and {scores[1]:.1%}"
        + ", **not the same**" * bool(np.ptp(scores) > _ACCURACY_TOLERANCE)
        + f" after {method.steps} steps; {fits.against_limits(ours)}",
    }

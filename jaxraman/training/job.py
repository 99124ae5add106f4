"""One fit to be run, and its result."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxraman.training.data import TrainingSet
from jaxraman.training.method import Method, Tree
from jaxraman.training.step import Carry, Program, gradients, start

_PASSES = 3


@dataclass(frozen=True)
class Job:
    """A method, its data and a seed.

    Attributes:
        data: the training set or, when it is streamed, its first part.
        parts: how many parts take turns on the device.
        load_part: makes the part of a given number, in the same shapes as `data`.
        start: Flax variables to begin from; a layer that they lack begins afresh.
    """

    method: Method
    data: TrainingSet
    seed: int
    parts: int = 1
    load_part: Callable[[int], TrainingSet] | None = None
    start: Tree = None

    def inputs(self, step: int = 0) -> Tree:
        """The method, data and seed that the compiled functions take at `step`."""
        part = self.part_at(step)
        data = self.load_part(part) if part and self.load_part else self.data
        # As one type, so that 1 and 1.0 share a compilation.
        return jax.tree.map(np.float32, self.method), data, np.uint32(self.seed)

    def part_at(self, step: int) -> int:
        """Which part is on the device at `step`."""
        if self.parts == 1:
            return 0
        # Loading a part again pays only if its rows are drawn again.
        draws_a_row = self.method.steps * self.method.batch_size // (self.parts * len(self.data.x))
        return int(step * self.parts * np.clip(draws_a_row, 1, _PASSES) // self.method.steps) % self.parts

    def shape(self) -> Hashable:
        """Equal for the jobs that can share a compilation and a stack."""
        return jax.tree.structure((self.method, self.data)), self.data.padded_shapes, self.data.slots

    def begun(self, fresh: Carry) -> Carry:
        """The `fresh` fit, with the weights of `start` in place of its own."""
        given = dict(jax.tree.leaves_with_path(self.start))
        state = jax.tree.map_with_path(given.get, fresh.variables)
        return fresh._replace(params=state.pop("params"), state=state)

    def footprint(self) -> int:
        """Generously, the bytes that this fit needs on a device: its data, and every value of one step."""
        program, inputs = Program(), self.inputs()
        carry = jax.eval_shape(partial(start, program), *inputs)
        traced = jax.make_jaxpr(partial(gradients, program))(*inputs, carry).jaxpr
        values = [*traced.invars, *(value for equation in traced.eqns for value in equation.outvars)]
        return 4 * sum(getattr(value.aval, "size", 0) for value in values)


@dataclass(frozen=True)
class Fit:
    """A trained network's Flax variables, and each loss term at each step."""

    variables: Tree
    history: dict[str, NDArray[Any]]


def streamed_parts(count: int, labels: NDArray[Any] | None, most: int) -> list[NDArray[np.intp]]:
    """Equally long random choices of rows that take turns on the device. Scarce labels are in every one."""
    if count <= most:
        return [np.arange(count)]
    order = np.random.default_rng(0).permutation(count)
    always = order[:0]
    if labels is not None:
        labels = labels if labels.ndim == 1 else np.where(np.isnan(labels).all(axis=1), -1, 0)
        classes = [order[labels[order] == code] for code in range(labels.max() + 1)]
        scarce = sum(map(len, classes)) <= most // 2
        always = np.concatenate(
            [rows if scarce else rows[: most // (16 * len(classes)) + 1] for rows in classes]
        )
    rest = order[~np.isin(order, always)]
    parts = -(-len(rest) // max(most - len(always), 1))
    return [np.sort(np.append(always, rows)) for rows in np.resize(rest, (parts, -(-len(rest) // parts)))]

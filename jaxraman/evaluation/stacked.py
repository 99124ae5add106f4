"""Testing the fits of a fold many at a time. On an accelerator, only a classifier's tallies come back."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxraman._runtime import cpu
from jaxraman._runtime.placement import on_accelerator
from jaxraman.model.predictor import Network
from jaxraman.tasks.class_scores import Tally
from jaxraman.tasks.task import Head, Task
from jaxraman.training import Tree


def stacked_scores(
    task: Task, models: Sequence[Any], X: Any, truth: NDArray[Any], stack: int
) -> Iterator[dict[str, float]]:
    """The scores on `X` of neural estimators that differ only in their weights, `stack` of them a call."""
    predictors = [model.predictor() for model in models]
    x = np.concatenate(models[0]._map_input(X, lambda block: predictors[0].views(block)[0]))
    network = predictors[0].model.replace(weights=None)
    # A power of two, so that folds and data sets share a compilation.
    padding = max(1 << (len(x) - 1).bit_length(), network.sizes[-1]) - len(x)
    shared = jax.device_put((network, np.pad(x, [(0, padding), (0, 0)], mode="edge")))
    for some in itertools.batched(range(len(models)), stack):
        own = [(predictors[fit].model.weights, predictors[fit].head) for fit in np.resize(some, stack)]
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *own)
        if task.name == "classify" and on_accelerator():
            codes = np.pad(truth, (0, padding), constant_values=-1), models[0].classes_
            size = 1 << int(max(map(np.max, codes))).bit_length()
            tallies = jax.device_get(_compiled(_tallies, 0)(size, *codes, *shared, *stacked))
            yield from (Tally(*tally).scores() for _, *tally in zip(some, *tallies, strict=False))
        else:
            answers = np.asarray(_compiled(_answers)(*shared, *stacked))[:, : len(x)]
            yield from (task.scores(models[fit], None, truth, answers[fit % stack]) for fit in some)


@functools.cache
def _compiled(function: Callable[..., Any], *static: int) -> Callable[..., Any]:
    return jax.jit(function, static_argnums=static, compiler_options=cpu.compiler_options())


def _answers(network: Network, x: Array, weights: Tree, heads: Head) -> Array:
    """``(fits, spectra, ...)``, computed a chunk of spectra at a time."""

    def answer(weights: Tree, head: Head) -> Array:
        outputs = jax.lax.map(network.replace(weights=weights), x.reshape(-1, network.sizes[-1], x.shape[1]))
        return head(outputs.reshape(len(x), -1))

    return jax.vmap(answer)(weights, heads)


def _tallies(size: int, truth: Array, classes: Array, *arguments: Any) -> Tally:
    def tally(chances: Array) -> Tally:
        return Tally.of(truth, classes[chances.argmax(axis=1)], size, chances, truth[:, None] == classes)

    return jax.vmap(tally)(_answers(*arguments))

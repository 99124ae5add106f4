"""One fit's data, and the pool in which the fits of a stack share their spectra."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from numpy.typing import NDArray

from jaxraman import losses

_FEWEST_ROWS = 4096
_CLASS_MULTIPLE = 8
_SMALLEST_POOL = 8


def class_slots(n_classes: int) -> int:
    """How many outputs a network has for `n_classes`; those beyond the classes are masked."""
    return max(-(-n_classes // _CLASS_MULTIPLE), 1) * _CLASS_MULTIPLE


class Pool(NamedTuple):
    """The distinct features and edges of a stack's fits, each once, along a first axis."""

    x: Array
    edges: Array


class TrainingSet(struct.PyTreeNode):
    """Features, labels and graph edges, with the ways to draw batches from them on the device.

    The loop pads them to a few shapes, so that folds and data sets share a compilation. Padding is never
    drawn, so it changes no result.

    Attributes:
        abundance: each class's expected size among all rows, relative to the others; by default, equal.
        spread: the root mean variance of the features, which scales added noise.
        amounts: ``(rows, slots)``, NaN where missing, if it is amounts that are learnt.
        pool: in the loop, what draws index, so that a stack needs no copy of `x` for each fit.
        entry: this fit's place in the `pool`.
        loss: the task's, of logits and the targets that `draw_labelled` gives.
    """

    x: Array
    labels: Array
    by_class: Array
    class_sizes: Array
    abundance: Array
    edges: Array
    n_rows: Array
    n_classes: Array
    n_edges: Array
    spread: Array
    amounts: Array | None = None
    pool: Pool | None = None
    entry: Array | None = None
    loss: Callable[[Array, Array], Array] = struct.field(pytree_node=False, default=losses.cross_entropy)

    @classmethod
    def of(
        cls,
        x: NDArray[Any],
        labels: NDArray[Any] | None = None,
        n_classes: int = 0,
        edges: NDArray[Any] | None = None,
    ) -> Self:
        """From ``(rows, features)``, class indices with -1 for none, and ``(edges, 2)`` pairs of rows.

        `labels` may instead be ``(rows, n_classes)`` amounts, with NaN for none.
        """
        rows, slots, amounts = _capacity(len(x)), class_slots(n_classes), None
        if labels is None:
            labels = np.full(len(x), -1)
        elif labels.ndim == 2:
            amounts = np.full((rows, slots), np.nan, np.float32)
            amounts[: len(x), :n_classes] = labels
            labels = np.where(np.isnan(labels).all(axis=1), -1, 0)
        labelled = np.flatnonzero(labels >= 0)
        sample = np.asarray(x[:: len(x) // _FEWEST_ROWS + 1])

        def padded(values: NDArray[Any], length: int) -> NDArray[np.int32]:
            return np.append(values, np.zeros(length - len(values))).astype(np.int32)

        fields: dict[str, Any] = {
            "x": x.astype(np.float32, copy=False),
            "labels": padded(labels, rows),
            "by_class": padded(labelled[np.argsort(labels[labelled], kind="stable")], rows),
            "class_sizes": padded(np.bincount(labels[labelled]), slots),
            "abundance": np.ones(slots, np.float32),
            "edges": _NO_EDGES if edges is None else edges.astype(np.int32, copy=False),
            "n_rows": np.int32(len(x)),
            "n_classes": np.int32(n_classes),
            "n_edges": np.int32(0 if edges is None else len(edges)),
            "spread": np.sqrt(sample.var(axis=0).mean()).astype(np.float32),
            "amounts": amounts,
        }
        return cls(**fields)

    @property
    def slots(self) -> int:
        """The number of outputs that a network needs: the classes, and padding."""
        return self.class_sizes.shape[-1]

    @property
    def used(self) -> Array:
        """``(slots,)``, True for the real classes."""
        return jnp.arange(self.slots) < self.n_classes

    @property
    def padded_shapes(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Those of `x` and `edges` in the loop."""
        rows, edges_a_row = len(self.labels), -(-len(self.edges) // len(self.x))
        edges_a_row = edges_a_row if rows > _FEWEST_ROWS else _power_of_two(max(edges_a_row, 8))
        return (rows, self.x.shape[1]), (rows * edges_a_row, 2)

    def draw(self, key: Array, count: int) -> Array:
        """`count` random spectra, labelled or not."""
        return self._take("x", _indices(key, count, self.n_rows))

    def draw_labelled(self, key: Array, count: int, balanced: Any = True) -> tuple[Array, Array]:
        """`count` labelled spectra and their labels or amounts; if `balanced`, every class is as likely."""
        ends = jnp.cumsum(self.class_sizes)
        chances = jnp.cumsum(jnp.where(balanced, jnp.minimum(self.class_sizes, 1), self.class_sizes))
        first, second = jax.random.split(key)
        label = jnp.sum(_indices(first, count, chances[-1])[:, None] >= chances[:-1], axis=1)
        rows = self._take(
            "by_class", ends[label] - 1 - _indices(second, count, self._take("class_sizes", label))
        )
        return self._take("x", rows), self._take("labels" if self.amounts is None else "amounts", rows)

    def draw_edges(self, key: Array, count: int) -> tuple[Array, Array]:
        """The spectra at either end of `count` random edges."""
        edges = self._take("edges", _indices(key, count, self.n_edges))
        return self._take("x", edges[:, 0]), self._take("x", edges[:, 1])

    def unpooled(self) -> Self:
        """With `x` and `edges` back in place; the compiler drops those copies unless a method reads them."""
        assert self.pool is not None
        return self.replace(x=self.pool.x[self.entry], edges=self.pool.edges[self.entry])

    def _take(self, name: str, rows: Array) -> Array:
        if self.pool is not None and name in Pool._fields:
            return getattr(self.pool, name)[self.entry, rows]
        return jnp.asarray(getattr(self, name))[rows]


_NO_EDGES = np.zeros((1, 2), np.int32)


def pooled(stack: Sequence[TrainingSet]) -> tuple[Pool, list[TrainingSet]]:
    """The pool of a stack's training sets, and each of them with only its entry for `x` and `edges`."""
    keys = [(id(data.x), id(data.edges)) for data in stack]
    distinct = dict(zip(keys, stack, strict=True))
    size = min(len(stack), max(_power_of_two(len(distinct)), _SMALLEST_POOL))
    pool = Pool(
        *(
            _padded_stack([getattr(data, name) for data in distinct.values()], (size, *shape))
            for name, shape in zip(Pool._fields, stack[0].padded_shapes, strict=True)
        )
    )
    entries = {key: np.int32(entry) for entry, key in enumerate(distinct)}
    return pool, [
        data.replace(x=None, edges=None, entry=entries[key]) for data, key in zip(stack, keys, strict=True)
    ]


def _padded_stack(arrays: Sequence[Any], shape: tuple[int, ...]) -> Any:
    result = np.zeros(shape, arrays[0].dtype)
    for entry, values in zip(result, arrays, strict=False):
        entry[: len(values)] = values
    return result


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _capacity(rows: int) -> int:
    """`rows` rounded up to one of a few sizes; large sets, whose fits outlast compiling, waste little."""
    size = _power_of_two(max(rows, _FEWEST_ROWS))
    grain = size if size <= 16 * _FEWEST_ROWS else size // 16
    return -(-rows // grain) * grain


def _indices(key: Array, count: int, below: Array) -> Array:
    # A remainder is biased by `below` / 2^32 at most, and compiles far faster than `randint`.
    return (jax.random.bits(key, (count,), jnp.uint32) % jnp.maximum(below, 1).astype(jnp.uint32)).astype(
        jnp.int32
    )

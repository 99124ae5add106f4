"""One fit's data, padded to a few shapes so that folds and data sets share a compilation."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from numpy.typing import NDArray

_FEWEST_ROWS = 4096
_CLASS_MULTIPLE = 8


def class_slots(n_classes: int) -> int:
    """How many outputs a network has for `n_classes`; those beyond the classes are masked."""
    return max(-(-n_classes // _CLASS_MULTIPLE), 1) * _CLASS_MULTIPLE


class TrainingSet(struct.PyTreeNode):
    """Features, labels and graph edges, with the ways to draw batches from them on the device.

    Padding is never drawn, so it changes no result.

    Attributes:
        abundance: each class's expected size among all rows, relative to the others; by default, equal.
        spread: the root mean variance of the features, which scales added noise.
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

    @classmethod
    def of(
        cls,
        x: NDArray[Any],
        labels: NDArray[Any] | None = None,
        n_classes: int = 0,
        edges: NDArray[Any] | None = None,
    ) -> Self:
        """From ``(rows, features)``, class indices with -1 for none, and ``(edges, 2)`` pairs of rows."""
        labels = np.full(len(x), -1) if labels is None else labels
        edges = np.zeros((0, 2)) if edges is None else edges
        labelled = np.flatnonzero(labels >= 0)
        rows = max(_FEWEST_ROWS, 1 << (len(x) - 1).bit_length())

        def padded(values: NDArray[Any], length: int, dtype: Any = np.int32) -> Any:
            result = np.zeros((length, *values.shape[1:]), dtype)
            result[: len(values)] = values
            return result

        edges_a_row = 1 << (max(-(-len(edges) // len(x)), 8) - 1).bit_length()
        counts: Any = np.int32
        return cls(
            x=padded(x, rows, np.float32),
            labels=padded(labels, rows),
            by_class=padded(labelled[np.argsort(labels[labelled], kind="stable")], rows),
            class_sizes=padded(np.bincount(labels[labelled]), class_slots(n_classes)),
            abundance=np.ones(class_slots(n_classes), np.float32),  # type: ignore[arg-type]
            edges=padded(edges, rows * edges_a_row),
            n_rows=counts(len(x)),
            n_classes=counts(n_classes),
            n_edges=counts(len(edges)),
            spread=np.sqrt(x.var(axis=0).mean()).astype(np.float32),
        )

    @property
    def slots(self) -> int:
        """The number of outputs that a network needs: the classes, and padding."""
        return self.class_sizes.shape[-1]

    @property
    def used(self) -> Array:
        """``(slots,)``, True for the real classes."""
        return jnp.arange(self.slots) < self.n_classes

    def draw(self, key: Array, count: int) -> Array:
        """`count` random spectra, labelled or not."""
        return self.x[_indices(key, count, self.n_rows)]

    def draw_labelled(self, key: Array, count: int, balanced: Any = True) -> tuple[Array, Array]:
        """`count` labelled spectra and their labels; if `balanced`, each class is as likely as any other."""
        ends = jnp.cumsum(self.class_sizes)
        chances = jnp.cumsum(jnp.where(balanced, jnp.minimum(self.class_sizes, 1), self.class_sizes))
        first, second = jax.random.split(key)
        label = jnp.sum(_indices(first, count, chances[-1])[:, None] >= chances[:-1], axis=1)
        rows = self.by_class[ends[label] - 1 - _indices(second, count, self.class_sizes[label])]
        return self.x[rows], self.labels[rows]

    def draw_edges(self, key: Array, count: int) -> tuple[Array, Array]:
        """The spectra at either end of `count` random edges."""
        edges = self.edges[_indices(key, count, self.n_edges)]
        return self.x[edges[:, 0]], self.x[edges[:, 1]]


def _indices(key: Array, count: int, below: Array) -> Array:
    # A remainder is biased by `below` / 2^32 at most, and compiles far faster than `randint`.
    return (jax.random.bits(key, (count,), jnp.uint32) % jnp.maximum(below, 1).astype(jnp.uint32)).astype(
        jnp.int32
    )

"""SCDC's network and two-view batches, which the methods that it is compared with share."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxraman import augment, graph
from jaxraman.networks import SCDCNetwork
from jaxraman.networks.scdc import ENCODERS
from jaxraman.training import Method, TrainingSet, static

# Any near spectrum makes a view, so large sets are searched in random blocks, in linear time.
_SEARCH_BLOCK = 8192


class TwoViews(Method):
    """A method that learns from a weak and a strong view. See `jaxraman.SCDC` for the settings.

    The SCDC paper gives no sizes or strengths; docs/papers.md lists ours, and others tried.
    """

    encoder: str = static("conv", choices=ENCODERS)
    width: int = static(64)
    head_width: int = static(64, least=0)
    augmentations: tuple[str, ...] = static(augment.PUBLISHED, choices=augment.NAMES)
    n_neighbors: int = static(5)
    labelled_batch: int = static(32, least=0)
    noise: float = 0.5
    strong_noise: float = 0.5
    gaussian_noise: bool = static(True)
    shift: float = 0.002
    flip_rate: float = 0.05
    difference: float = 0.2
    views_of_labelled: bool = static(True)
    balanced: bool = False

    def network(self, slots: int) -> SCDCNetwork:
        return SCDCNetwork(slots, self.encoder, self.width, self.head_width)

    def edges(self, x: NDArray[Any]) -> NDArray[np.int32]:
        if "neighbour" not in self.augmentations:
            return graph.edge_list(np.arange(len(x))[:, None])
        blocks = np.array_split(np.random.default_rng(0).permutation(len(x)), -(-len(x) // _SEARCH_BLOCK))
        edges = [rows[graph.edge_list(graph.neighbours(x[rows], self.n_neighbors)[0])] for rows in blocks]
        return np.concatenate(edges).astype(np.int32)

    def training_set(
        self, x: NDArray[Any], labels: NDArray[Any] | None, n_classes: int, edges: NDArray[np.int32] | None
    ) -> TrainingSet:
        data = super().training_set(x, labels, n_classes, edges)
        if self.views_of_labelled or edges is None:
            return data
        unlabelled = edges[data.labels[edges[:, 0]] < 0]
        if len(unlabelled) in (0, len(edges)):
            return data
        # Repeated to the same length, so that the fit still stacks with those of other labels.
        return data.replace(edges=np.resize(unlabelled, edges.shape), n_edges=np.int32(len(unlabelled)))

    def sample(self, key: Array, data: TrainingSet) -> tuple[Array, Array]:
        """Strong views, weak views of the same spectra and labelled spectra in one array; and the labels."""
        keys = jax.random.split(key, 4)
        x, neighbours = data.draw_edges(keys[0], self.batch_size)
        labelled, labels = data.draw_labelled(keys[1], self.labelled_batch, self.balanced)
        names, gaussian = self.augmentations, self.gaussian_noise
        weak = augment.weak_view(
            keys[2], jnp.concatenate([x, labelled]), names, self.noise * data.spread, gaussian
        )
        if not self.views_of_labelled:
            weak = jnp.concatenate([weak[: self.batch_size], labelled])
        sigma = self.strong_noise * data.spread
        strong = augment.strong_view(
            keys[3], x, neighbours, names, sigma, self.difference, gaussian, self.shift, self.flip_rate
        )
        return jnp.concatenate([strong, weak]), labels

    def split(self, rows: Array) -> list[Array]:
        """The strong, weak and labelled parts of a batch, or of the outputs for one."""
        return jnp.split(rows, [self.batch_size, 2 * self.batch_size])

"""Nearest-neighbour graphs and GNNE's fuzzy edge weights."""

import functools
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxraman._runtime.threads import side_by_side

# Below this, exact search ends before pynndescent has finished compiling.
EXACT_UP_TO = 100_000
_BLOCK_VALUES = 2**22
# Each block reads all the points, which fewer queries would not repay.
_FEWEST_QUERIES = 128
_GROUP = 16
# numba's default threading layer aborts the process if two threads enter it at once.
_NUMBA = threading.Lock()


def nearest(queries: NDArray[Any], points: NDArray[Any], k: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Indices and Euclidean distances, ``(queries, k)``, of the closest `points`, nearest first."""
    centre = points.mean(axis=0)
    queries, points = queries - centre, points - centre
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    rows = max(_BLOCK_VALUES // max(len(points), k * points.shape[1]), _FEWEST_QUERIES)

    def search(block: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        scores = block @ points.T
        found = _smallest(np.subtract(half_norms, scores, out=scores), k)
        # The product only ranks: it cancels too much to measure distances between near-duplicates.
        gaps = points[found] - block[:, None]
        distance = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))
        order = np.argsort(distance, axis=1, kind="stable")
        return np.take_along_axis(found, order, axis=1), np.take_along_axis(distance, order, axis=1)

    blocks = np.split(queries, range(rows, len(queries), rows))
    indices, distances = zip(
        *side_by_side([functools.partial(search, block) for block in blocks]), strict=True
    )
    return np.concatenate(indices), np.concatenate(distances)


def _smallest(scores: NDArray[Any], k: int) -> NDArray[np.intp]:
    """The columns of each row's `k` smallest scores, in any order."""
    count, groups = scores.shape[1], scores.shape[1] // _GROUP
    if groups < 4 * k:
        return np.argpartition(scores, k - 1, axis=1)[:, :k]
    # A minimum is far cheaper than a partition, and the k groups of least minimum hold the k smallest.
    grouped = groups * _GROUP
    best = _smallest(scores[:, :grouped].reshape(len(scores), _GROUP, groups).min(axis=1), k)
    members = (best[:, :, None] + np.arange(0, grouped, groups)).reshape(len(scores), -1)
    columns = np.hstack([members, np.tile(np.arange(grouped, count), (len(scores), 1))])
    return np.take_along_axis(columns, _smallest(np.take_along_axis(scores, columns, axis=1), k), axis=1)


def neighbours(points: NDArray[Any], k: int, search: str = "auto") -> tuple[NDArray[Any], NDArray[Any]]:
    """Indices and distances, ``(n, min(k, n - 1))``, of each point's nearest other points.

    `search` is "exact", "pynndescent", or "auto": exact up to `EXACT_UP_TO` points.
    """
    count = len(points)
    k = min(k, count - 1)
    if search == "exact" or (search == "auto" and count <= EXACT_UP_TO):
        indices, distances = nearest(points, points, k + 1)
    else:
        with _NUMBA:
            from pynndescent import NNDescent

            indices, distances = NNDescent(points, n_neighbors=k + 1, random_state=0).neighbor_graph
        missed = (indices < 0).any(axis=1)
        if missed.any():
            indices[missed], distances[missed] = nearest(points[missed], points, k + 1)
    # Among duplicates a point need not come first in its own list, or be in it at all.
    others = np.argsort(indices == np.arange(count)[:, None], axis=1, kind="stable")[:, :k]
    return np.take_along_axis(indices, others, axis=1), np.take_along_axis(distances, others, axis=1)


def fuzzy_weights(indices: NDArray[Any], distances: NDArray[Any]) -> sparse.csr_array:
    """The symmetric ``(n, n)`` edge probabilities of GNNE Eq. 1-4, from the result of `neighbours`."""
    count, k = distances.shape
    excess = distances.astype(float) - distances[:, :1]
    excess /= np.maximum(excess[:, -1:], np.finfo(float).tiny)
    low, high = np.full((count, 1), -16.0), np.full((count, 1), 8.0)
    for _ in range(30):  # bisect Eq. 3 for the logarithm of each point's scale
        middle = (low + high) / 2
        weights = np.exp(-excess * np.exp(-middle))
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(k)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    starts = np.arange(0, count * k + 1, k)
    directed = sparse.csr_array((weights.ravel(), indices.ravel(), starts), shape=(count, count))
    return directed + directed.T - directed * directed.T


def adjacency(edges: NDArray[Any], count: int) -> sparse.csr_array:
    """The symmetric ``(count, count)`` matrix of ``(edges, 2)`` pairs; a mutual pair counts twice."""
    directed = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return directed + directed.T


def edge_list(indices: NDArray[Any]) -> NDArray[np.int32]:
    """``(n * k, 2)`` pairs of each point and its ``(n, k)`` neighbours."""
    heads = np.repeat(np.arange(len(indices)), indices.shape[1])
    return np.stack([heads, indices.ravel()], axis=1).astype(np.int32)


def draw_edges(weights: sparse.csr_array, count: int) -> NDArray[np.int32]:
    """``(count, 2)`` edges, each repeated in proportion to its weight, so uniform draws follow `weights`."""
    edges = weights.tocoo()
    total = np.cumsum(edges.data)
    repeats = np.diff(np.round(total / total[-1] * count).astype(int), prepend=0)
    return np.repeat(np.stack([edges.row, edges.col], axis=1).astype(np.int32), repeats, axis=0)


@functools.cache
def similarity_shape(min_dist: float) -> tuple[float, float]:
    """The u and v of GNNE Eq. 5 whose curve is closest to 1 up to `min_dist`, then falling exponentially."""
    from scipy.optimize import curve_fit

    distance = np.linspace(0, 3, 300)
    wanted = np.exp(-np.maximum(distance - min_dist, 0))
    (u, v), _ = curve_fit(lambda d, u, v: 1 / (1 + u * d ** (2 * v)), distance, wanted)
    return float(u), float(v)

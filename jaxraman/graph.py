"""Nearest-neighbour graphs and GNNE's fuzzy edge weights."""

import functools
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxraman._runtime.blocks import map_blocks, map_rows
from jaxraman._runtime.placement import on_accelerator
from jaxraman._runtime.threads import side_by_side

# Below this, exact search ends before pynndescent has finished compiling.
EXACT_UP_TO = 100_000
EXACT_ON_DEVICE_UP_TO = 2_000_000
# Low enough for a sweep's folds, which share one compilation.
_DEVICE_PAIRS = 2**21
_DEVICE_BLOCK_VALUES = 2**28
_MOST_DEVICE_QUERIES = 2048
_BLOCK_VALUES = 2**22
# Each block reads all the points, which fewer queries would not repay.
_FEWEST_QUERIES = 128
_GROUP = 16
# numba's default threading layer aborts the process if two threads enter it at once.
_NUMBA = threading.Lock()


def nearest(queries: Any, points: Any, k: int) -> tuple[Any, Any]:
    """Indices and Euclidean distances, ``(queries, k)``, of the closest `points`, nearest first.

    JAX arrays are searched in one traceable step; NumPy's in blocks, on an accelerator if they are many.
    """
    centre = points.mean(axis=0)
    points = points - centre
    half_norms = points.__array_namespace__().einsum("ij,ij->i", points, points) / 2
    if not isinstance(points, np.ndarray):
        return _search(points, half_norms, queries - centre, k)
    if len(queries) * len(points) >= _DEVICE_PAIRS and on_accelerator():
        return _search_on_device(points, half_norms, queries - centre, k)
    rows = max(_BLOCK_VALUES // max(len(points), k * points.shape[1]), _FEWEST_QUERIES)
    blocks = np.split(queries, range(rows, len(queries), rows))

    def search(block: NDArray[Any]) -> tuple[Any, Any]:
        return _search(points, half_norms, block - centre, k)

    found = side_by_side([functools.partial(search, block) for block in blocks])
    indices, distances = zip(*found, strict=True)
    return np.concatenate(indices), np.concatenate(distances)


def _search(points: Any, half_norms: Any, queries: Any, k: int) -> tuple[Any, Any]:
    xp = points.__array_namespace__()
    scores = -queries @ points.T
    scores += half_norms
    found = _smallest(scores, k)
    # The product only ranks: it cancels too much to measure distances between near-duplicates.
    gaps = points[found] - queries[:, None]
    distance = xp.sqrt(xp.einsum("ijk,ijk->ij", gaps, gaps))
    order = xp.argsort(distance, axis=1, stable=True)
    return xp.take_along_axis(found, order, axis=1).astype(np.int32), xp.take_along_axis(
        distance, order, axis=1
    )


def _search_on_device(points: Any, half_norms: Any, queries: Any, k: int) -> tuple[Any, Any]:
    import jax

    # Padded to a few sizes, with points that are never near, so that sets share a compilation.
    extra = -len(points) % (1 << max(len(points).bit_length() - 3, 0))
    padded = np.pad(points, [(0, extra), (0, 0)]), np.pad(half_norms, (0, extra), constant_values=np.inf)
    search = functools.partial(jax.jit(_search, static_argnames="k"), *jax.device_put(padded), k=k)
    with jax.default_matmul_precision("highest"):
        # Each block's scores are freed before the next block's are made.
        rows = min(max(_DEVICE_BLOCK_VALUES // len(padded[0]), 1), _MOST_DEVICE_QUERIES)
        return map_rows(lambda block: jax.device_get(search(block)), queries, [rows])


def _smallest(scores: Any, k: int) -> Any:
    """The columns of each row's `k` smallest scores, in any order."""
    xp, count, groups = scores.__array_namespace__(), scores.shape[1], scores.shape[1] // _GROUP
    if groups < 4 * k:
        if xp is np:
            return np.argpartition(scores, k - 1, axis=1)[:, :k]
        import jax

        return jax.lax.top_k(-scores, k)[1]
    # A minimum is far cheaper than a partition, and the k groups of least minimum hold the k smallest.
    grouped = groups * _GROUP
    best = _smallest(scores[:, :grouped].reshape(len(scores), _GROUP, groups).min(axis=1), k)
    members = (best[:, :, None] + np.arange(0, grouped, groups)).reshape(len(scores), -1)
    columns = xp.hstack([members, xp.tile(xp.arange(grouped, count), (len(scores), 1))])
    return xp.take_along_axis(columns, _smallest(xp.take_along_axis(scores, columns, axis=1), k), axis=1)


def neighbours(points: Any, k: int, search: str = "auto") -> tuple[Any, Any]:
    """Indices and distances, ``(n, min(k, n - 1))``, of each point's nearest other points.

    `search` is "exact", "pynndescent", or "auto": exact up to `EXACT_UP_TO` points, or on an accelerator
    `EXACT_ON_DEVICE_UP_TO`.
    """
    xp, count = points.__array_namespace__(), len(points)
    k = min(k, count - 1)
    if search == "auto":
        is_few = count <= EXACT_UP_TO or (count <= EXACT_ON_DEVICE_UP_TO and on_accelerator())
        search = "exact" if is_few else "pynndescent"
    indices, distances = nearest(points, points, k + 1) if search == "exact" else _descend(points, k + 1)
    # Among duplicates a point need not come first in its own list, or be in it at all.
    is_past = xp.logical_or.accumulate(indices[:, :k] == np.arange(count)[:, None], axis=1)
    indices, distances = (xp.where(is_past, found[:, 1:], found[:, :k]) for found in (indices, distances))
    return indices, distances


def _descend(points: NDArray[Any], k: int) -> tuple[NDArray[Any], NDArray[Any]]:
    with _NUMBA:
        from pynndescent import NNDescent

        indices, distances = NNDescent(points, n_neighbors=k, random_state=0).neighbor_graph
    missed = (indices < 0).any(axis=1)
    if missed.any():
        indices[missed], distances[missed] = nearest(points[missed], points, k)
    return indices, distances


def fuzzy_weights(indices: NDArray[Any], distances: NDArray[Any]) -> sparse.csr_array:
    """The symmetric ``(n, n)`` edge probabilities of GNNE Eq. 1-4, from the result of `neighbours`."""
    count, k = distances.shape
    weights = np.concatenate(map_blocks(_directed_weights, distances))
    starts = np.arange(0, count * k + 1, k, dtype=np.int32 if count * k < 2**31 else np.int64)
    directed = sparse.csr_array((weights.ravel(), indices.ravel(), starts), shape=(count, count))
    reverse = directed.T.tocsr()
    return directed - directed * reverse + reverse


def _directed_weights(distances: NDArray[Any]) -> NDArray[np.float32]:
    count, k = distances.shape
    excess = distances.astype(float) - distances[:, :1]
    excess /= np.maximum(excess[:, -1:], np.finfo(float).tiny)
    low, high = np.full((count, 1), -16.0), np.full((count, 1), 8.0)
    for _ in range(30):  # bisect Eq. 3 for the logarithm of each point's scale
        middle = (low + high) / 2
        weights = np.exp(-excess * np.exp(-middle))
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(k)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    return weights.astype(np.float32)


def adjacency(edges: NDArray[Any], count: int) -> sparse.csr_array:
    """The symmetric ``(count, count)`` matrix of ``(edges, 2)`` pairs; a mutual pair counts twice."""
    directed = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return directed + directed.T


def smoothed(edges: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """Each row of `values` as the mean of those that `edges` join it to, in either direction."""
    heads, tails = edges.ravel(), edges[:, ::-1].ravel()
    links = sparse.coo_array((np.ones(len(heads)), (heads, tails)), shape=(len(values), len(values)))
    return links @ values / np.maximum(np.bincount(heads, minlength=len(values)), 1)[:, None]


def edge_list(indices: NDArray[Any]) -> NDArray[np.int32]:
    """``(n * k, 2)`` pairs of each point and its ``(n, k)`` neighbours."""
    heads = np.repeat(np.arange(len(indices)), indices.shape[1])
    return np.stack([heads, indices.ravel()], axis=1).astype(np.int32)


def draw_edges(weights: sparse.csr_array, count: int) -> NDArray[np.int32]:
    """``(count, 2)`` edges, each repeated in proportion to its weight, so uniform draws follow `weights`."""
    total = np.cumsum(weights.data, dtype=float)
    drawn = np.searchsorted(total, (np.arange(count) + 0.5) * (total[-1] / count))
    heads = np.repeat(np.arange(weights.shape[0], dtype=np.int32), np.diff(weights.indptr))
    return np.stack([heads[drawn], weights.indices[drawn]], axis=1, dtype=np.int32)


@functools.cache
def similarity_shape(min_dist: float) -> tuple[float, float]:
    """The u and v of GNNE Eq. 5 whose curve is closest to 1 up to `min_dist`, then falling exponentially."""
    from scipy.optimize import curve_fit

    distance = np.linspace(0, 3, 300)
    wanted = np.exp(-np.maximum(distance - min_dist, 0))
    (u, v), _ = curve_fit(lambda d, u, v: 1 / (1 + u * d ** (2 * v)), distance, wanted)
    return float(u), float(v)

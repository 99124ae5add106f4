"""How well an embedding keeps neighbours."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxraman._runtime.blocks import map_rows
from jaxraman.errors import InputError

_BLOCK_VALUES = 2**23


def trustworthiness(
    X: Any, embedded: ArrayLike, n_neighbors: int = 5, rows: ArrayLike | None = None
) -> float:
    """From 0 to 1, how far each spectrum's neighbours in the embedding are its neighbours in `X` too.

    This is scikit-learn's score, without sorting and with no ``(spectra, spectra)`` array.

    Args:
        X: the spectra.
        embedded: ``(spectra, dimensions)`` coordinates.
        n_neighbors: fewer than half the spectra.
        rows: average over these spectra only; their neighbours are still sought among all.

    >>> line = np.arange(20.0)[:, None] ** 2
    >>> trustworthiness(np.hstack([line, line]), line)
    1.0
    """
    from sklearn.neighbors import NearestNeighbors

    x, embedded = np.asarray(X), np.asarray(embedded)
    count = len(x)
    if x.ndim != 2 or embedded.ndim != 2 or len(embedded) != count:
        raise InputError(f"Spectra of shape {x.shape} do not match an embedding of shape {embedded.shape}.")
    if not (isinstance(n_neighbors, int | np.integer) and 1 <= n_neighbors < count / 2):
        raise InputError(
            f"n_neighbors must be a whole number below half the {count} spectra, not {n_neighbors!r}."
        )
    mean = x.mean(axis=0, dtype=float)
    if not (np.isfinite(mean).all() and np.isfinite(embedded).all()):
        raise InputError("The spectra or their embedding hold NaN or infinite values.")

    neighbours = NearestNeighbors(n_neighbors=n_neighbors).fit(embedded).kneighbors(return_distance=False)
    lists = np.column_stack([np.arange(count), neighbours]).astype(np.int32)
    # Centring leaves the distances alone, and lets single precision rank them.
    points = jax.device_put(np.subtract(x, mean, out=np.empty(x.shape, np.float32), casting="same_kind"))
    half_norms = _half_norms(points)
    ranks = map_rows(
        lambda block: _ranks(points, half_norms, block),
        lists if rows is None else lists[np.asarray(rows)],
        sizes=[int(np.clip(_BLOCK_VALUES // count, 1, min(count, 512)))],
    )
    excess = np.maximum(ranks - n_neighbors, 0).mean()
    return float(1 - 2 * excess / (2 * count - 3 * n_neighbors - 1))


@jax.jit
def _half_norms(points: Array) -> Array:
    return jnp.sum(points * points, axis=1) / 2


@jax.jit
def _ranks(points: Array, half_norms: Array, lists: Array) -> Array:
    """For rows of a point and then its neighbours, each neighbour's place by distance, from 1."""
    own, neighbours = lists[:, 0], lists[:, 1:]
    farness = half_norms - jnp.matmul(points[own], points.T, precision="highest")
    farness = farness.at[jnp.arange(len(own)), own].set(jnp.inf)

    def place(pair: tuple[Array, Array]) -> Array:
        row, chosen = pair
        return 1 + jnp.sum(row < row[chosen][:, None], axis=1, dtype=jnp.float32).astype(jnp.int32)

    if jax.default_backend() == "cpu":  # a row at a time stays in the cache
        return jax.lax.map(place, (farness, neighbours))
    return jax.vmap(place)((farness, neighbours))

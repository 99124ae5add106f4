"""The spectral clustering from which `SCDCClustering` starts."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh

from jaxraman import graph

_NEIGHBOURS = 30


def spectral_clusters(x: NDArray[Any], n_clusters: int) -> NDArray[np.int32]:
    """k-means on the leading eigenvectors of the rows' kNN graph, each row scaled to unit length.

    scikit-learn's version leaves the rows unscaled, and then spends clusters on a few outliers.
    """
    from sklearn.cluster import KMeans

    count = len(x)
    if n_clusters == count:
        return np.arange(count, dtype=np.int32)
    k = max(min(_NEIGHBOURS, count // (2 * n_clusters)), 1)
    links = graph.adjacency(graph.edge_list(graph.neighbours(x, k)[0]), count)
    degree = links.sum(axis=1)
    # A little extra degree tells apart the equal eigenvalues of a graph that falls into pieces.
    scale = sparse.diags_array((degree + 0.05 * degree.mean()) ** -0.5)
    start = np.random.default_rng(0).random(count)
    vectors = eigsh(scale @ links @ scale, n_clusters, which="LA", tol=1e-5, v0=start)[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    with warnings.catch_warnings(action="ignore"):  # that duplicates leave fewer distinct points
        return KMeans(n_clusters, n_init=10, random_state=0).fit_predict(vectors)

"""The partition of the spectra that `SCDCClustering` learns to reproduce."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh
from scipy.special import entr

from jaxraman import graph
from jaxraman._runtime.threads import side_by_side

_NEIGHBOURS = 30


def partition(whitened: Sequence[NDArray[Any]], plain: NDArray[Any], n_clusters: int) -> NDArray[Any]:
    """The best of several clusterings of the same rows, seen in some `whitened` views and a `plain` one.

    Each alone can fail outright: a cut of the graph by splitting off a small island, k-means by halving a
    long cluster, and whitening by bringing out batches. The one kept is that in which a spectrum's cluster
    says most about its neighbours' in all the views.
    """
    count, views = len(plain), [*whitened, plain]
    if n_clusters == count:
        return np.arange(count)
    k = max(min(_NEIGHBOURS, count // (2 * n_clusters)), 1)
    graphs = [graph.adjacency(graph.edge_list(graph.neighbours(x, k)[0]), count) for x in views]
    links = sum(graphs)
    views += side_by_side([partial(_spectral, each, n_clusters) for each in (sum(graphs[:-1]), links)])
    return max((_k_means(x, n_clusters) for x in views), key=partial(neighbour_information, links))


def neighbour_information(links: Any, clusters: NDArray[Any]) -> float:
    """The mutual information between the clusters at the two ends of a link of a symmetric graph."""
    members = sparse.csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)))
    joint = (members.T @ links @ members).toarray() / links.sum()
    return float(2 * entr(joint.sum(axis=0)).sum() - entr(joint).sum())


def _spectral(links: Any, n_clusters: int) -> NDArray[Any]:
    """The graph's leading eigenvectors, in rows of unit length so that no cluster is spent on outliers."""
    degree = links.sum(axis=1)
    # A little extra degree tells apart the equal eigenvalues of a graph that falls into pieces.
    scale = sparse.diags_array((degree + 0.05 * degree.mean()) ** -0.5)
    start = np.random.default_rng(0).random(len(degree))
    vectors = eigsh(scale @ links @ scale, n_clusters, which="LA", tol=1e-4, v0=start)[1]
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _k_means(x: NDArray[Any], n_clusters: int) -> NDArray[Any]:
    from sklearn.cluster import KMeans

    with warnings.catch_warnings(action="ignore"):  # that duplicates leave fewer distinct points
        return KMeans(n_clusters, n_init=10, random_state=0).fit_predict(x)

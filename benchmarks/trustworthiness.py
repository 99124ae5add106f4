"""Trustworthiness of an embedding of simulated spectra, against scikit-learn's."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import decomposition, manifold

import jaxraman as jr

SPECTRA, POINTS, NEIGHBOURS = 10_000, 1_000, 15


def measure() -> Iterator[dict[str, Any]]:
    """One row. The scores must agree to 1e-6."""
    x = jr.preprocessing.SNV().fit_transform(jr.datasets.simulate(10, SPECTRA // 10, POINTS).intensity)
    embedded = decomposition.PCA(2, random_state=0).fit_transform(x)
    scores, clock = [], [time.perf_counter()]
    for score in (jr.evaluation.trustworthiness, jr.evaluation.trustworthiness, manifold.trustworthiness):
        scores.append(score(x, embedded, n_neighbors=NEIGHBOURS))
        clock.append(time.perf_counter())
    first, ours, peer = np.diff(clock).tolist()
    np.testing.assert_allclose(scores[1], scores[2], rtol=0, atol=1e-6)
    yield {
        "work": f"Trustworthiness of {SPECTRA:,} spectra",
        "peer": "scikit-learn",
        "targets": {"cpu": 3, "gpu": 50},
        "ours_seconds": ours,
        "peer_seconds": peer,
        "compile_seconds": max(first - ours, 0),
        "note": f"simulated, {POINTS:,} points, {NEIGHBOURS} neighbours; scores {np.ptp(scores):.0e} apart",
    }

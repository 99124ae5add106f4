"""Trustworthiness of an embedding of simulated spectra, against scikit-learn's."""

from functools import partial

from sklearn import decomposition, manifold

import jaxraman as jr
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.timing import await_turn, compilations, covered, fastest, timed

NEIGHBOURS = 15


def measure(options: Options) -> Row:
    """The scores must agree to 1e-5."""
    count, points = options.size((10_000, 1_000), (200, 64))
    x = jr.preprocessing.SNV().fit_transform(jr.datasets.simulate(10, count // 10, points).intensity)
    embedded = decomposition.PCA(2, random_state=0).fit_transform(x)
    ours = partial(jr.evaluation.trustworthiness, x, embedded, n_neighbors=NEIGHBOURS)
    with compilations() as spans:
        score = ours()
    await_turn()
    theirs, their_score = timed(lambda: manifold.trustworthiness(x, embedded, n_neighbors=NEIGHBOURS))
    return {
        "work": f"Trustworthiness of {count:,} spectra",
        "peer": "scikit-learn",
        "targets": {"cpu": 3, "gpu": 50},
        "ours_seconds": fastest([ours], 2)[0],
        "peer_seconds": theirs,
        "compile_seconds": covered(spans),
        "agrees": abs(score - their_score) < 1e-5,
        "note": f"simulated, {points:,} points, {NEIGHBOURS} neighbours; "
        f"{abs(score - their_score):.0e} apart",
    }

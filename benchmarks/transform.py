"""Placing new spectra on a fitted map: GNNE against UMAP, both already compiled."""

from functools import partial

import numpy as np

import jaxraman as jr
from benchmarks import sets
from benchmarks.options import Options
from benchmarks.table import Row, absent
from benchmarks.timing import await_turn, compilations, covered, fastest

# Above 10,000 spectra UMAP takes the same number of epochs however many there are.
UMAP_SUBSET = 20_000


def measure(options: Options, count: int) -> Row:
    """For `count` spectra, on the largest set."""
    (split,) = sets.splits(options, 1)
    count, rng = options.size(count, min(count, 2000)), np.random.default_rng(0)
    new, subset = rng.choice(split.test_x, count), min(count, UMAP_SUBSET)
    new += 0.01 * rng.standard_normal(new.shape, np.float32)
    # How long a network was trained makes no difference to its speed.
    works = [partial(jr.GNNE(steps=50, random_state=0).fit(split.x).transform, new)]
    with compilations() as spans:
        works[0]()
    if not (reason := absent("umap")):
        from umap import UMAP

        umap = UMAP().fit(split.x)
        umap.transform(new[:1])
        works.append(partial(umap.transform, new[:subset]))
    await_turn()
    # One after the other: UMAP's threads spin for a while after each call.
    ours, *theirs = (fastest([work], 500 if count == 1 else 3)[0] for work in works)
    return {
        "work": f"GNNE transform of {count:,} {'spectra' if count > 1 else 'spectrum'}",
        "peer": "UMAP transform",
        "ours_seconds": ours,
        "peer_seconds": theirs[0] * count / subset if theirs else None,
        "compile_seconds": covered(spans),
        "targets": {"cpu": 100, "gpu": 100},
        "note": f"{split.name}, fitted on {len(split.x):,} spectra of {new.shape[1]:,} points"
        + (f"; {reason}" if reason else f"; peer timed on {subset:,} and scaled" * (subset < count)),
    }

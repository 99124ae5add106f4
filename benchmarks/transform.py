"""Placing new spectra on a fitted map: GNNE against UMAP, both already compiled."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from umap import UMAP

import jaxraman as jr
from benchmarks.sets import Source
from benchmarks.table import Row
from benchmarks.timing import compilations, fastest

MANY = 100_000
# Above 10,000 spectra UMAP takes the same number of epochs however many there are.
UMAP_SUBSET = 20_000


def measure(source: Source) -> Iterator[Row]:
    """A row for one spectrum and one for many, on the largest set."""
    (split,) = source.splits(1)
    gnne, umap = jr.GNNE(random_state=0).fit(split.x), UMAP().fit(split.x)
    rng = np.random.default_rng(0)
    new = rng.choice(split.test_x, MANY)
    new += 0.01 * rng.standard_normal(new.shape, np.float32)
    umap.transform(new[:1])
    for count, subset, rounds in ((1, 1, 500), (MANY, UMAP_SUBSET, 3)):
        with compilations() as seconds:
            gnne.transform(new[:count])
        works = partial(gnne.transform, new[:count]), partial(umap.transform, new[:subset])
        # One after the other: UMAP's threads spin for a while after each call.
        ours, theirs = (fastest([work], rounds)[0] for work in works)
        yield {
            "work": f"GNNE transform of {count:,} {'spectra' if count > 1 else 'spectrum'}",
            "peer": "UMAP transform",
            "ours_seconds": ours,
            "peer_seconds": theirs * count / subset,
            "compile_seconds": sum(seconds),
            "targets": {"cpu": 100, "gpu": 100},
            "note": f"{split.name}, fitted on {len(split.x):,} spectra of {new.shape[1]:,} points"
            + f"; peer timed on {subset:,} and scaled" * (subset < count),
        }

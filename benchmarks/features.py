"""Learning and applying the default SCDC's features: on the device, against the same code on the host."""

import numpy as np

import jaxraman as jr
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.timing import await_turn, compilations, covered, fastest
from jaxraman import graph
from jaxraman._runtime.blocks import SAMPLE_ROWS
from jaxraman.features import drift, maps
from jaxraman.features.placed import Placed

NEIGHBOURS = 15


def measure(options: Options) -> Row:
    """Either may turn the features about their axes, so it is the neighbours that must agree."""
    count, points = options.size((SAMPLE_ROWS, 1000), (64, 64))
    x = jr.preprocessing.SNV().fit_transform(jr.datasets.simulate(8, count // 8, points).intensity)
    x, kind, shift = x.astype(np.float32), jr.SCDC().features, drift.usual_shift(points)

    def on_device() -> np.ndarray:
        placed = Placed.of(x)
        return placed.apply(placed.learn(kind, shift))

    def on_host() -> np.ndarray:
        return maps.apply(maps.FeatureLearner(x, shift).learn(kind), x)

    with compilations() as spans:
        near, expected = (graph.neighbours(way(), NEIGHBOURS)[0] for way in (on_device, on_host))
    shared = (near[:, :, None] == expected[:, None]).any(axis=2).mean()
    await_turn()
    ours, theirs = fastest([on_device, on_host], options.size(3, 1))
    return {
        "work": f"Whitened features of {count:,} spectra, learnt and applied",
        "peer": "the same code on NumPy",
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "compile_seconds": covered(spans),
        "agrees": shared > 0.8,
        "note": f"simulated, {points:,} points, transfers included; {shared:.1%} of the neighbours alike",
    }

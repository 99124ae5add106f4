"""A sweep of default SCDC fits on simulated spectra, against a loop of scikit-learn's `cross_validate`."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from sklearn.model_selection import cross_validate

import jaxraman as jr
from benchmarks.timing import timed
from jaxraman.spectra.folds import make_folds
from jaxraman.spectra.labels import encode_labels

FOLDS, SEEDS, MANY_SEEDS = 5, 10, 200


def measure() -> Iterator[dict[str, Any]]:
    """A row for 50 fits and, on an accelerator, one for 1,000."""
    spectra = jr.datasets.simulate(6, 400, 900, n_batches=FOLDS)
    codes = encode_labels(spectra.labels)[1]
    splits = make_folds(spectra.intensity, codes, spectra.groups, FOLDS).splits

    def sweep(seeds: int = SEEDS, **settings: Any) -> float:
        return jr.compare(jr.SCDC(**settings), spectra, folds=FOLDS, seeds=seeds)["accuracy"].mean()

    def loop(seeds: int = SEEDS, **settings: Any) -> float:
        models = (jr.SCDC(random_state=seed, **settings) for seed in range(seeds))
        return np.mean([cross_validate(model, spectra, codes, cv=splits)["test_score"] for model in models])

    # One compiled call's worth of steps is the same program as the whole fit.
    short: dict[str, Any] = {"steps": jr.SCDC.method_type.steps_a_call}
    cold, warm = (timed(lambda: sweep(**short))[0] for _ in range(2))
    jr.SCDC(**short).fit(spectra[splits[0][0]]).predict(spectra[splits[0][1]])
    (ours, our_score), (peer, peer_score) = timed(sweep), timed(loop)
    yield {
        "work": f"Sweep of {FOLDS * SEEDS} default SCDC fits",
        "peer": "a loop of cross_validate",
        "targets": {"cpu": 2},
        "ours_seconds": ours,
        "peer_seconds": peer,
        "compile_seconds": max(cold - warm, 0),
        "note": f"simulated, {len(spectra):,} spectra; accuracy {our_score:.1%} and {peer_score:.1%}",
    }
    if jax.default_backend() != "cpu":
        yield {
            "work": f"Sweep of {FOLDS * MANY_SEEDS:,} default SCDC fits",
            "peer": None,
            "most_seconds": 60,
            "ours_seconds": timed(lambda: sweep(MANY_SEEDS))[0],
            "peer_seconds": None,
            "compile_seconds": None,
            "note": f"simulated, {len(spectra):,} spectra; compilation included",
        }

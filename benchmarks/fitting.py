"""Default SCDC against SCDC as published: a new process each, from its imports to its predictions."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.sets import Source, Split
from benchmarks.table import Row
from benchmarks.timing import compilations, in_new_process, timed

LABELS_A_CLASS = 5
_ROUNDS = 3


def measure(source: Source) -> Iterator[Row]:
    """One row, for the largest set."""
    import jaxraman as jr

    (split,) = source.splits(1)
    given, rng = np.full(len(split.x), -1), np.random.default_rng(0)
    for label in np.unique(split.labels):
        given[rng.permutation(np.flatnonzero(split.labels == label))[:LABELS_A_CLASS]] = label
    split, paper = split._replace(labels=given), jr.SCDC.paper()
    resampled = split._replace(
        x=paper.preprocessing.fit_transform(split.x), test_x=paper.preprocessing.transform(split.test_x)
    )
    works = (
        partial(in_new_process, _default, split),
        partial(in_new_process, _published, resampled, paper.steps),
    )
    rounds = [[timed(work) for work in works] for _ in range(_ROUNDS)]
    (ours, (our_classes, compiling)), (theirs, their_classes) = (
        min(own, key=itemgetter(0)) for own in zip(*rounds, strict=True)
    )
    yield {
        "work": "Default SCDC fit, whole process, empty cache",
        "peer": "SCDC as published, PyTorch eager",
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "compile_seconds": compiling,
        "targets": {"cpu": 10, "gpu": 2},
        "note": f"{split.name}, {len(split.x):,} spectra, {LABELS_A_CLASS} labels a class; "
        f"compiling included; accuracy {split.accuracy(our_classes):.1%} "
        f"and, after {paper.steps:,} steps, {split.accuracy(their_classes):.1%}",
    }


def _default(split: Split) -> tuple[NDArray[Any], float]:
    import jaxraman as jr

    with compilations() as seconds:
        predicted = jr.SCDC(random_state=0).fit(split.x, split.labels).predict(split.test_x)
    return predicted, sum(seconds)


def _published(split: Split, steps: int) -> NDArray[Any]:
    from benchmarks.pytorch.scdc import SCDC
    from benchmarks.pytorch.training import trainer

    peer = SCDC(split.x, split.labels)
    trainer(peer)(steps)
    return peer.predict(split.test_x).argmax(axis=1)

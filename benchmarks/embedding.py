"""Default GNNE against ParametricUMAP: one new process each, from its imports to the last set's map."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.sets import Source, Split
from benchmarks.table import Row
from benchmarks.timing import compilations, in_new_process, timed


def measure(source: Source) -> Iterator[Row]:
    """One row, with each side's mean quality."""
    splits = source.splits()
    ours, (our_maps, compiling) = timed(lambda: in_new_process(_gnne, splits))
    theirs, their_maps = timed(lambda: in_new_process(_parametric_umap, splits))
    trust, accuracy = np.transpose([_quality(splits, maps) for maps in (our_maps, their_maps)])
    yield {
        "work": f"Default GNNE on {len(splits)} sets, whole process, empty cache",
        "peer": "ParametricUMAP",
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "compile_seconds": compiling,
        "targets": {"cpu": 15, "gpu": 15},
        "note": f"{', '.join(dict.fromkeys(split.name for split in splits))}; compiling included; "
        f"trustworthiness {trust[0]:.1%} and {trust[1]:.1%}; "
        f"accuracy on unseen spectra {accuracy[0]:.1%} and {accuracy[1]:.1%}",
    }


def _gnne(splits: list[Split]) -> tuple[list[Any], float]:
    import jaxraman as jr

    with compilations() as seconds:
        maps = [_embed(lambda: jr.GNNE(random_state=0), split) for split in splits]
    return maps, sum(seconds)


def _parametric_umap(splits: list[Split]) -> list[Any]:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    with contextlib.redirect_stdout(sys.stderr):  # Keras's progress must stay out of the table
        from umap.parametric_umap import ParametricUMAP

        return [_embed(lambda: ParametricUMAP(keras_fit_kwargs={"verbose": 0}), split) for split in splits]


def _embed(make: Callable[[], Any], split: Split) -> tuple[Any, Any]:
    model = make()
    return model.fit_transform(split.x), model.transform(split.test_x)


def _quality(splits: list[Split], maps: list[Any]) -> Any:
    return np.mean([split.map_quality(*own) for split, own in zip(splits, maps, strict=True)], axis=0)

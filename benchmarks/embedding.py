"""Default GNNE against ParametricUMAP: one new process each, from its imports to the last set's map."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import sets
from benchmarks.options import Options
from benchmarks.sets import Split
from benchmarks.table import Row, absent
from benchmarks.timing import await_turn, compilations, covered, in_new_process, on_cpu, timed


def measure(options: Options) -> Row:
    """With each side's mean trustworthiness, and accuracy on unseen spectra."""
    on_cpu()
    splits = sets.splits(options)
    await_turn()
    ours, (maps, compiling) = timed(lambda: in_new_process(_gnne, options, splits))
    theirs, peer_note = None, absent("umap", "tensorflow")
    if not peer_note:
        theirs, their_maps = timed(lambda: in_new_process(_parametric_umap, splits))
        peer_note = f"the peer's {_quality(splits, their_maps)}"
    return {
        "work": f"Default GNNE on {len(splits)} set{'s' * (len(splits) > 1)}, whole process, empty cache",
        "peer": "ParametricUMAP",
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "compile_seconds": compiling,
        "targets": {"cpu": 30, "gpu": 30},
        "note": f"{', '.join(dict.fromkeys(split.name for split in splits))}; compiling included; "
        f"trustworthiness / accuracy on unseen spectra {_quality(splits, maps)}; {peer_note}",
    }


def _gnne(options: Options, splits: list[Split]) -> tuple[list[Any], float]:
    import jaxraman as jr

    settings = options.size({}, {"steps": 50})
    with options.placement(), compilations() as spans:
        maps = [_embed(lambda: jr.GNNE(random_state=0, **settings), split) for split in splits]
    return maps, covered(spans)


def _parametric_umap(splits: list[Split]) -> list[Any]:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    from umap.parametric_umap import ParametricUMAP

    return [_embed(lambda: ParametricUMAP(keras_fit_kwargs={"verbose": 0}), split) for split in splits]


def _embed(make: Callable[[], Any], split: Split) -> tuple[Any, Any]:
    model = make()
    return model.fit_transform(split.x), model.transform(split.test_x)


def _quality(splits: list[Split], maps: list[Any]) -> str:
    trust, accuracy = np.mean([split.map_quality(*own) for split, own in zip(splits, maps, strict=True)], 0)
    return f"{trust:.1%} / {accuracy:.1%}"

"""Default SCDC against the same fit in PyTorch: a new process each, from its imports to its predictions."""

from functools import partial
from operator import itemgetter
from typing import Any

from numpy.typing import NDArray

from benchmarks import sets
from benchmarks.options import Options
from benchmarks.sets import Split
from benchmarks.table import Row, absent
from benchmarks.timing import await_turn, compilations, covered, in_new_process, on_cpu, timed

LABELS_A_CLASS = 5


def measure(options: Options, rounds: int) -> Row:
    """On the largest set, the best of `rounds`. The peer is eager: compiling takes longer than its fit."""
    from jaxraman.evaluation import thin_labels

    on_cpu()
    (split,) = sets.splits(options, 1)
    split = split._replace(labels=thin_labels(split.labels, LABELS_A_CLASS, 0))
    settings = scdc_settings(options, len(split.x))
    reason = absent("torch")
    works = [partial(in_new_process, side, options, split, settings) for side in (_jaxraman, _pytorch)]
    await_turn()
    runs = [[timed(work) for work in works[: 1 if reason else 2]] for _ in range(rounds)]
    (ours, (classes, compiling)), *peer = (min(own, key=itemgetter(0)) for own in zip(*runs, strict=True))
    return {
        "work": "Default SCDC fit, whole process, empty cache",
        "peer": "the same fit, PyTorch eager",
        "ours_seconds": ours,
        "peer_seconds": peer[0][0] if peer else None,
        "compile_seconds": compiling,
        "note": f"{split.name}, {len(split.x):,} spectra, {LABELS_A_CLASS} labels a class; "
        f"compiling included; accuracy {split.accuracy(classes):.1%}; "
        + (reason or f"the peer's {split.accuracy(peer[0][1]):.1%}"),
    }


def scdc_settings(options: Options, rows: int) -> dict[str, Any]:
    """The arguments of the default SCDC, with the steps that it takes on so many spectra."""
    import jaxraman as jr

    given = jr.SCDC(random_state=0).get_params()
    return given | {"steps": options.size(jr.SCDC.method_type.of(given, rows).steps, 50)}


def _jaxraman(options: Options, split: Split, settings: dict[str, Any]) -> tuple[NDArray[Any], float]:
    import jaxraman as jr

    with options.placement(), compilations() as spans:
        predicted = jr.SCDC(**settings).fit(split.x, split.labels).predict(split.test_x)
    return predicted, covered(spans)


def _pytorch(_: Options, split: Split, settings: dict[str, Any]) -> NDArray[Any]:
    from benchmarks.pytorch.default_scdc import Prepared

    return Prepared(split.x, split.test_x, settings).fit_predict(split.labels, seed=0).argmax(axis=1)

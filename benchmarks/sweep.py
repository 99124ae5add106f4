"""Sweeps of default SCDC fits with a few labels, on simulated spectra: features and scoring included."""

import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import jax
import numpy as np

import jaxraman as jr
from benchmarks.fitting import scdc_settings
from benchmarks.options import Options
from benchmarks.table import Row, absent
from benchmarks.timing import Span, await_turn, compilations, covered, in_new_process, on_cpu, timed

LABELS_A_CLASS = 5
_ACCURACY_TOLERANCE = 0.03


def against_pytorch(options: Options, fits: int) -> Row:
    """Ours from an empty cache. The peer, compiled beforehand, fits each fold once and is scaled."""
    spectra, folds = _spectra(options), options.size(5, 2)
    seeds, settings = options.size(fits // folds, 3), scdc_settings(options, len(spectra))
    is_checked = options.smoke or jax.default_backend() != "cpu"
    reference = in_new_process(_on_cpu, spectra, folds, settings) if is_checked else None
    reason = absent("torch")
    peer = None if reason else _pytorch(spectra, folds, seeds, settings, options.smoke)
    await_turn()
    with compilations() as spans:
        ours, table = timed(lambda: _sweep(spectra, folds, seeds, settings))
    first = table["accuracy"][table["seed"] == 0].mean()
    theirs, way, their_score = peer() if peer else (None, "", None)
    return {
        "work": f"Sweep of {folds * seeds:,} default SCDC fits",
        "peer": f"the same fits, PyTorch {way}",
        "targets": {"cpu": 3},
        "most_seconds": {"gpu": 30},
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "compile_seconds": covered(spans),
        "agrees": reference is None or abs(first - reference) <= _ACCURACY_TOLERANCE,
        "note": f"simulated, {len(spectra):,} spectra, {LABELS_A_CLASS} labels a class; compiling included; "
        f"accuracy {table['accuracy'].mean():.1%}; of the first seed, {first:.1%}"
        + (f", and {reference:.1%} on the CPU; " if is_checked else "; ")
        + (reason or f"the peer's {their_score:.1%}, timed on that seed and scaled"),
    }


def host_share(options: Options) -> Row:
    """The time a fit outside compiled programs, with an accelerator's choices made on any device."""
    from jaxraman._runtime.placement import as_accelerator

    (folds, seeds), spans = options.size((5, 200), (2, 3)), []
    # Before jaxraman's modules load, since they call `jax.jit` as they do.
    with mock.patch("jax.jit", _recording(jax.jit, spans)), as_accelerator():
        spectra = _spectra(options)
        await_turn()
        spans.clear()
        with compilations() as compiling:
            seconds, _ = timed(lambda: _sweep(spectra, folds, seeds, {"steps": 50}))
    inside = covered(spans + compiling)
    return {
        "work": "The host's share of a sweep, a fit",
        "most_seconds": {"cpu": 0.015, "gpu": 0.015},
        "ours_seconds": (seconds - inside) / (folds * seeds),
        "compile_seconds": covered(compiling),
        "note": f"{folds * seeds:,} fits of 50 steps took {seconds:.1f} s, of which {inside:.1f} s were in "
        "compiled programs or compiling them",
    }


def _spectra(options: Options) -> Any:
    raw = jr.datasets.simulate(*options.size((6, 400, 900), (3, 40, 64)), 5, separation=options.size(1, 8))
    return jr.preprocessing.recipe("raman").fit_transform(raw)


def _sweep(spectra: Any, folds: int, seeds: int, settings: dict[str, Any]) -> Any:
    table = jr.compare(jr.SCDC(**settings), spectra, budgets=LABELS_A_CLASS, folds=folds, seeds=seeds)
    if errors := set(table["error"]) - {""}:
        raise RuntimeError(errors.pop())
    return table


def _on_cpu(spectra: Any, folds: int, settings: dict[str, Any]) -> float:
    on_cpu()
    return _sweep(spectra, folds, 1, settings)["accuracy"].mean()


def _pytorch(
    spectra: Any, folds: int, seeds: int, settings: dict[str, Any], smoke: bool
) -> Callable[[], Any]:
    """What gives the seconds of the peer's fastest way, that way's name, and its accuracy."""
    from benchmarks.pytorch.default_scdc import Prepared
    from benchmarks.pytorch.training import CUDA, WAYS
    from jaxraman.evaluation import thin_labels
    from jaxraman.evaluation.metrics import classification_scores
    from jaxraman.spectra.folds import make_folds

    x, codes = np.asarray(spectra.intensity), np.unique(spectra.labels, return_inverse=True)[1]
    splits = make_folds(x, codes, spectra.groups, folds).splits
    ways = ["CUDA graph"] if CUDA else ["eager"] if smoke else ["eager", "torch.compile"]

    def sweep(name: str, steps: int | None = None) -> tuple[float, str, float]:
        def score(prepared: Prepared, fold: int) -> float:
            train, test = splits[fold]
            labels = thin_labels(codes[train], LABELS_A_CLASS, [0, fold])
            chances = prepared.fit_predict(labels, 0, steps, **WAYS[name])
            return classification_scores(codes[test], chances.argmax(axis=1), chances)["accuracy"]

        shared, prepared = timed(lambda: [Prepared(x[train], x[test], settings) for train, test in splits])
        each, scores = timed(lambda: list(map(score, prepared, range(len(splits)))))
        return shared + seeds * each, name, float(np.mean(scores))

    for name in ways:
        sweep(name, steps=2)
    return lambda: min(map(sweep, ways))


def _recording(jit: Any, spans: list[Span]) -> Callable[..., Any]:
    """A `jax.jit` whose programs are waited for, and add their time to `spans`."""

    class Recorded:
        def __init__(self, program: Any) -> None:
            self.program = program

        def __getattr__(self, name: str) -> Any:
            return getattr(self.program, name)

        def __call__(self, *arguments: Any, **keywords: Any) -> Any:
            start, result = time.time(), self.program(*arguments, **keywords)
            jax.block_until_ready([x for x in jax.tree.leaves(result) if not isinstance(x, jax.core.Tracer)])
            spans.append((start, time.time()))
            return result

    def recorded(function: Any = None, **settings: Any) -> Any:
        return Recorded(jit(function, **settings)) if function else lambda later: recorded(later, **settings)

    return recorded

"""Whole processes of the command line: on an accelerator beside the CPU, and beside a past release."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import jaxraman as jr
from benchmarks import sets
from benchmarks.options import Options
from benchmarks.table import Row, duration
from benchmarks.timing import await_turn, on_cpu, timed

CHECKOUT = Path(__file__).parents[1]
_AS_ACCELERATOR = (
    "from jaxraman import cli; from jaxraman._runtime import placement\n"
    "with placement.as_accelerator(): cli.main()"
)
# Fits in different precisions part ways, so their scores are compared; one model's answers must be the same.
_SCORE_TOLERANCE, _ANSWER_TOLERANCE = 0.05, 1e-3


class Shell:
    """Runs the commands of one checkout, with a folder and a compilation cache of its own."""

    def __init__(self, checkout: Path = CHECKOUT, smoke: bool = False, **environment: str) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.program = [sys.executable, *(("-c", _AS_ACCELERATOR) if smoke else ("-m", "jaxraman"))]
        usual = {name: value for name, value in os.environ.items() if not re.match("JAX_.*CACHE", name)}
        path = os.pathsep.join([str(checkout.resolve()), *filter(None, [os.environ.get("PYTHONPATH")])])
        self.environment = usual | {"PYTHONPATH": path, "XDG_CACHE_HOME": str(self.folder)} | environment

    def __call__(self, *arguments: Any) -> tuple[float, str]:
        """A command's seconds, and what it printed."""
        command = [*self.program, *map(str, arguments)]
        seconds, result = timed(
            lambda: subprocess.run(
                command, cwd=self.folder, env=self.environment, capture_output=True, text=True
            )
        )
        print(result.stderr, end="", file=sys.stderr)
        if result.returncode:
            raise RuntimeError(
                f"{arguments[0]} ended with status {result.returncode}: {result.stderr[-200:]}"
            )
        return seconds, result.stdout


def beside_cpu(options: Options, command: str, method: str = "auto") -> Row:
    """`command` on the default device, its cache filled. The CPU must give the same answers.

    `method` is what `fit` trains, or `predict` uses. Of the default, only preprocessing is on the device.
    """
    on_cpu()
    ((name, spectra),) = sets.labelled(options, 1)
    device, cpu = Shell(smoke=options.smoke), Shell(JAX_PLATFORMS="cpu")
    seen, unseen = spectra[np.arange(len(spectra)) % 4 > 0], spectra[::4]
    train, test = device.folder / "seen.npz", device.folder / "unseen.npz"
    jr.write(seen, train)
    jr.write(unseen, test)
    brief = options.size((), ("--steps", 50))
    chosen = () if method == "auto" else ("--method", method, *brief)
    fit = ("fit", train, "-o", "model.jaxraman", *chosen, *options.size((), ("--folds", 0)))
    saving = (train, "-o", "table.csv", "--save", "model.jaxraman", *brief)
    arguments = {
        "fit": fit,
        "predict": ("predict", cpu.folder / "model.jaxraman", test, "-o", "table.csv"),
        "cluster": ("cluster", *saving, "-k", len(set(spectra.labels))),
        "embed": ("embed", *saving),
    }[command]
    if command == "predict":
        _here(cpu.folder, (*fit, "--folds", 0))
    first, _ = device(*arguments)
    # A smoke test spares itself a second process: the reference is then the library's, in this one.
    _here(cpu.folder, arguments) if options.smoke else cpu(*arguments)
    agrees, found = _COMPARISONS[command](device.folder, cpu.folder, seen, unseen)
    await_turn()
    ours, theirs = (first, None) if options.smoke else (device(*arguments)[0], cpu(*arguments)[0])
    return {
        "work": f"`jaxraman {command}`{f', with {method}' * bool(chosen)}, whole process, cache filled",
        "peer": "the same command on the CPU",
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "agrees": agrees,
        "note": f"{name}; {found}; with an empty cache, beside other work, {duration(first)}",
    }


def _here(folder: Path, arguments: tuple[Any, ...]) -> None:
    from jaxraman import cli

    os.chdir(folder)
    if cli.run(list(map(str, arguments))):
        raise RuntimeError(f"{arguments[0]} failed on the CPU")


def _fits(device: Path, cpu: Path, _: Any, unseen: Any) -> tuple[bool, str]:
    answers = [jr.load(folder / "model.jaxraman").predict(unseen) for folder in (device, cpu)]
    ours, theirs = (np.mean(own == unseen.labels) for own in answers)
    return abs(ours - theirs) <= _SCORE_TOLERANCE, (
        f"accuracy {ours:.1%} and {theirs:.1%}, {np.mean(answers[0] == answers[1]):.1%} of the answers alike"
    )


def _predictions(device: Path, cpu: Path, *_: Any) -> tuple[bool, str]:
    ours, theirs = (pd.read_csv(folder / "table.csv") for folder in (device, cpu))
    gap = np.abs((ours.filter(regex="^p_") - theirs.filter(regex="^p_")).to_numpy()).max()
    alike = np.mean(ours["label"] == theirs["label"])
    return gap <= _ANSWER_TOLERANCE and alike > 0.99, f"{alike:.1%} alike, probabilities {gap:.0e} apart"


def _clusterings(device: Path, cpu: Path, seen: Any, _: Any) -> tuple[bool, str]:
    found = [pd.read_csv(folder / "table.csv")["cluster"] for folder in (device, cpu)]
    ours, theirs = (normalized_mutual_info_score(seen.labels, own) for own in found)
    alike = np.mean(jr.load(device / "model.jaxraman").predict(seen) == found[0])
    return abs(ours - theirs) <= _SCORE_TOLERANCE and alike > 0.99, (
        f"NMI {ours:.1%} and {theirs:.1%}, adjusted Rand index {adjusted_rand_score(*found):.2f}; "
        f"the device's model gives {alike:.1%} of its answers on the CPU"
    )


def _maps(device: Path, cpu: Path, seen: Any, _: Any) -> tuple[bool, str]:
    model = jr.load(device / "model.jaxraman")
    again, x = model.transform(seen), jr.preprocessing.recipe("raman").fit_transform(seen).intensity
    maps = [
        pd.read_csv(folder / "table.csv").select_dtypes(float).to_numpy()[:, :2] for folder in (device, cpu)
    ]
    ours, theirs = (trustworthiness(x, own, n_neighbors=15) for own in maps)
    gap = np.abs(again - maps[0]).max() / np.ptp(again)
    return abs(ours - theirs) <= _SCORE_TOLERANCE and gap <= _ANSWER_TOLERANCE, (
        f"trustworthiness {ours:.1%} and {theirs:.1%}; "
        f"the device's model answers within {gap:.0e} of the range on the CPU"
    )


_COMPARISONS = {"fit": _fits, "predict": _predictions, "cluster": _clusterings, "embed": _maps}


def fit_beside_release(options: Options, name: str, shape: tuple[int, int, int], least: float) -> Row:
    """``fit`` on the set `name` or, without it, on simulated classes, spectra a class and points."""
    row = {"peer": "the earlier release", "targets": {"cpu": least}}
    if options.released is None:
        return row | {"note": "not measured: give --released"}
    name, path = _set(options, name, shape)
    await_turn()
    runs = [Shell(checkout)("fit", path, "-o", "model.jaxraman") for checkout in (CHECKOUT, options.released)]
    scores = [re.search(r"^\W*jaxraman\s+(.*)", printed, re.MULTILINE) for _, printed in runs]
    return row | {
        "work": f"`jaxraman fit`, whole process, empty cache: {name}",
        "ours_seconds": runs[0][0],
        "peer_seconds": runs[1][0],
        "note": f"printed scores: {' and '.join(score[1] if score else 'none' for score in scores)}",
    }


def predict_beside_release(options: Options, name: str, shape: tuple[int, int, int]) -> Row:
    """``predict`` on one text file, each side with the model that it fits itself; the best of three."""
    row = {"peer": "the earlier release", "targets": {"cpu": 1.5}}
    if options.released is None:
        return row | {"note": "not measured: give --released"}
    name, path = _set(options, name, shape)
    spectra, models = jr.read(path), {}
    for checkout in (CHECKOUT, options.released):
        (shell := Shell(checkout))("fit", path, "-o", "model.jaxraman", "--folds", 0)
        models[checkout] = shell.folder / "model.jaxraman"
    np.savetxt(one := shell.folder / "one.txt", np.column_stack([spectra.axis, spectra.intensity[0]]))
    await_turn()
    runs = [
        [Shell(side)("predict", models[side], one, "-o", "out.csv")[0] for side in models] for _ in range(3)
    ]
    ours, theirs = np.min(runs, axis=0)
    work = "`jaxraman predict`, one file, whole process, empty cache"
    return row | {"work": work, "ours_seconds": ours, "peer_seconds": theirs, "note": f"fitted on {name}"}


def _set(options: Options, name: str, shape: tuple[int, int, int]) -> tuple[str, Path]:
    if options.data and (found := sorted(options.data.rglob(f"{name}.npz"))):
        return name, found[0].resolve()
    jr.write(jr.datasets.simulate(*shape), path := Path(tempfile.mkdtemp(), "simulated.npz"))
    return f"simulated, {shape[0] * shape[1]:,} x {shape[2]:,}", path

"""The commands, each as a whole process. A second call finds the compilation cache filled."""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.scaling.sample import CLASSES, Sample
from benchmarks.scaling.watching import Work

_ARRAY = "../intensity.npy --axis ../axis.npy"
# A command line, and what makes its inputs.
_LINES: dict[str, tuple[str, Callable[[Sample], Any]]] = {
    "inspect": (f"inspect {_ARRAY}", Sample.array),
    "preprocess": (f"preprocess {_ARRAY} -o out.npz", Sample.array),
    "fit": ("fit ../labelled.npz -o out.jaxraman", Sample.labelled),
    "fit --folds 0 --report": ("fit ../labelled.npz -o m --folds 0 --report out.html", Sample.labelled),
    "predict": (f"predict ../model.jaxraman {_ARRAY} -o out.csv", Sample.model),
    "suggest": (f"suggest ../model.jaxraman {_ARRAY}", Sample.model),
    "cluster": (f"cluster {_ARRAY} -k {CLASSES} -o out.csv", Sample.array),
    "cluster --report": (f"cluster {_ARRAY} -k {CLASSES} -o out.csv --report out.html", Sample.array),
    "embed": (f"embed {_ARRAY} -o out.csv", Sample.array),
    "embed --report": (f"embed {_ARRAY} -o out.csv --report out.html", Sample.array),
    "compare": ("compare ../labelled.npz -o out --methods scdc,ramannet,linear", Sample.labelled),
}
# The others repeat what the library's rows show at a million spectra, many times over.
_AT_ANY_SIZE, _MOST_VALUES = ("inspect", "preprocess", "predict", "suggest", "cluster"), 10**8


def _command(line: str, sample: Sample) -> Callable[[], Any]:
    cache = tempfile.mkdtemp(dir=sample.folder)
    environment = os.environ | {"XDG_CACHE_HOME": cache, "JAX_ENABLE_COMPILATION_CACHE": "true"}
    return partial(_run, [sys.executable, "-m", "jaxraman", *line.split()], sample.folder, environment)


def _run(words: list[str], parent: Path, environment: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        subprocess.run(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)


WORKS = {
    f"jaxraman {name}": Work(
        partial(_command, line), needs, math.inf if name in _AT_ANY_SIZE else _MOST_VALUES
    )
    for name, (line, needs) in _LINES.items()
}

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import jaxraman as jr
from jaxraman.cli import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether the command failed with one line that holds all of `words`."""
        errors = [line for line in self.err.splitlines() if line.startswith("Error: ")]
        return self.status != 0 and len(errors) == 1 and all(word in errors[0] for word in words)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        return Outcome(run([str(each) for each in arguments]), *capsys.readouterr())

    return call


@pytest.fixture
def python(tmp_path):
    """Starts Python in an empty folder, with a cache of its own."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "JAX_PLATFORMS": "cpu"}

    def start(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )

    return start


@pytest.fixture(scope="session")
def cells():
    """Simulated spectra of two strains in three batches each, easy to tell apart."""
    return jr.datasets.simulate(2, 24, 120, n_batches=3, separation=6, spike_rate=0)


@pytest.fixture(scope="session")
def tree(cells, tmp_path_factory):
    """`cells` as two-column text files in strain/replicate folders, most of them in an unlabelled pool."""
    root = tmp_path_factory.mktemp("tree")
    for row, (label, group) in enumerate(zip(cells.labels, cells.groups, strict=True)):
        folder = root / ("unlabelled" if row % 8 > 2 else f"{label}/rep{group[-1]}")
        folder.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / f"{label}-{row}.txt", np.column_stack([cells.axis, cells.intensity[row]]))
    return root


@pytest.fixture(scope="session")
def model(tree, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.jaxraman"
    assert run(["fit", str(tree), "-o", str(path), "--folds", "0"]) == 0
    return path

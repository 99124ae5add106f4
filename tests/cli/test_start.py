import inspect
import os
import re
from dataclasses import fields
from pathlib import Path

import pytest

import jaxraman as jr
from jaxraman.cli.app import COMMANDS
from jaxraman.cli.cache import private_cache_folder
from jaxraman.cli.options import STEPS_HELP
from jaxraman.cli.reading import Reading


def imported(process):
    assert process.returncode == 0, process.stderr[-2000:]
    return set(re.findall(r"\| +(\w+)\S*$", process.stderr, re.MULTILINE))


def test_help_loads_nothing_heavy(python):
    process = python("-X", "importtime", "-m", "jaxraman", "--help")
    assert "typer" in imported(process) and "predict" in process.stdout
    assert not imported(process) & {"jax", "numpy", "sklearn", "pandas", "matplotlib", "rich"}


def test_predict_fills_and_repairs_the_cache_and_loads_nothing_that_draws(python, model, tree, tmp_path):
    process = python(
        "-X", "importtime", "-m", "jaxraman", "predict", model, next(tree.rglob("*.txt")), "-o", "o.csv"
    )
    assert "jax" in imported(process) and any((tmp_path / "cache/jaxraman/compiled").iterdir())
    assert not imported(process) & {"matplotlib", "jinja2", "numba", "pynndescent", "optuna", "flax", "optax"}

    entry = max((tmp_path / "cache/jaxraman/compiled").iterdir(), key=lambda path: path.stat().st_size)
    entry.write_bytes(entry.read_bytes()[:20])  # as a kill may leave it
    again = python(*process.args[3:])
    assert again.returncode == 0 and "cache" not in again.stderr
    assert not entry.exists() or entry.stat().st_size > 20


def test_a_fit_without_a_network_loads_no_library_of_networks(python, tree):
    steps = ("--preprocessing", "none", "--folds", 0)
    process = python("-X", "importtime", "-m", "jaxraman", "fit", tree, "-o", "m.jaxraman", *steps)
    assert not imported(process) & {"flax", "optax", "matplotlib", "numba"}


def test_every_option_of_read_is_offered():
    offered = {field.name for field in fields(Reading)}
    assert offered ^ set(inspect.signature(jr.read).parameters) == {"source", "target", "targets"}


def test_the_help_names_every_recipe():
    assert ", ".join(jr.preprocessing.RECIPES) in STEPS_HELP


@pytest.mark.parametrize("command", [each.__name__ for each in COMMANDS if each.__name__ != "compare"])
def test_the_manual_has_every_option(cli, command):
    manual = (Path(__file__).parents[2] / "docs/from-files-to-predictions.md").read_text(encoding="utf-8")
    shared = {"--help", *(f"--{field.name.replace('_', '-')}" for field in fields(Reading))}
    options = set(re.findall(r"--[a-z][a-z-]+", cli(command, "--help").out)) - shared
    assert f"jaxraman {command}" in manual and not [option for option in options if option not in manual]


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_the_cache_is_private_or_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = private_cache_folder()
    assert folder.is_relative_to(tmp_path) and folder.stat().st_mode & 0o777 == 0o700
    for opened in (folder, folder.parent):
        opened.chmod(0o777)
        assert private_cache_folder() is None
        opened.chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert private_cache_folder() is None

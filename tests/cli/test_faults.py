import errno
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import jaxraman as jr

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and signals")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def desk(cli, cells, model):
    """A folder of sound and unsound inputs."""
    Path("m.csv").write_bytes(model.read_bytes())
    Path("cut.jaxraman").write_bytes(model.read_bytes()[:500])
    Path("data").mkdir()
    Path("folder.csv").mkdir()
    Path("sheet.csv").write_text("name,label\nstrain_1_batch1_1,a\n")
    jr.write(cells, "data/cells.csv")
    jr.write(cells.replace(labels=None, groups=None), "bare.npz")
    jr.write(cells[:24], "one.npz")
    jr.write(cells.resample(cells.axis[:60]), "half.npz")
    jr.write(cells.replace(intensity=np.where(np.arange(48)[:, None] == 7, np.nan, cells)), "nan.npz")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("inspect nowhere", "no file or folder at nowhere"),
        ("inspect data --layout sideways", "--layout"),
        ("fit bare.npz -o new", "no labels"),
        ("fit one.npz -o new", "only one class"),
        ("fit nan.npz -o new", "rows 7 "),
        ("fit data -o new --folds 1", "--folds"),
        ("fit data -o new --method scdc --devices 99", "devices"),
        ("fit data -o new --preprocessing Smooth", "the steps are"),
        ("fit data -o new --preprocessing SNV(3)", "SNV"),
        ("fit data -o new --preprocessing Crop(open('x','w'))", "--preprocessing takes"),
        ("cluster data -k 49 -o new.csv", "48 spectra"),
        ("predict cut.jaxraman data -o new.csv", "damaged"),
        ("predict m.csv half.npz -o new.csv", "600-1800"),
        ("predict m.csv bare.npz -o new.csv --per-group", "needs groups"),
        ("predict m.csv data -o new.csv --coverage 90", "between 0 and 1"),
        ("predict m.csv data -o new.xlsx", "must end in .csv"),
        ("predict m.csv data -o m.csv", "also an input"),
        ("predict m.csv data -o data/../data/cells.csv", "also an input"),
        ("embed data --labels sheet.csv -o sheet.csv", "also an input"),
        ("embed data --axis sheet.csv -o sheet.csv", "also an input"),
        ("embed data -o folder.csv", "is a folder"),
        ("embed data -o new.csv --save new.csv", "one file"),
        ("fit data -o new --report missing/page.html", "no folder"),
        ("preprocess bare.npz -o bare.npz", "also an input"),
        ("preprocess data -o data/clean.csv", "every spectrum twice"),
        ("preprocess data/*.csv -o data/clean.csv", "every spectrum twice"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(cli, desk, command, cause):
    before = files()
    assert cli(*command.split()).refused(cause)
    assert files() == before


def test_spectra_may_be_written_where_a_glob_does_not_reach(cli, desk):
    assert cli("preprocess", "data/*.csv", "-o", "data/clean.npz", "--preprocessing", "none").status == 0


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_an_input_is_an_input(cli, desk, link):
    link("data/cells.csv", "link.csv")
    assert cli("predict", "m.csv", "data", "-o", "link.csv").refused("also an input")


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1, "Error: sheet.csv: No space left on device.\n"),
        (MemoryError(), 1, "Error: There is not enough memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
@pytest.mark.parametrize("command", ["predict m.csv data", "preprocess data --preprocessing none"])
def test_a_fault_while_writing_keeps_the_old_file(cli, desk, monkeypatch, command, fault, status, message):
    def fail(descriptor):
        raise fault

    before = files()
    monkeypatch.setattr(os, "fsync", fail)
    result = cli(*command.split(), "-o", "sheet.csv")
    assert (
        result.status == status and result.err.startswith(message) and result.err.count("\n") == bool(message)
    )
    assert files() == before


# Checkpoints after every call of the loop, and is killed just after the second.
KILLED_FIT = """
import functools, itertools, os, signal
import jaxraman as jr
from jaxraman.cli import main
from jaxraman.training.checkpoints import Checkpoints

def save_then_die(*arguments, save=Checkpoints.save, saves=itertools.count(1)):
    save(*arguments)
    if next(saves) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

Checkpoints.save = save_then_die
jr.training.checkpointing = functools.partial(jr.training.checkpointing, every_seconds=0)
main()
"""


@posix_only
def test_a_killed_fit_keeps_the_old_model_and_resumes_to_the_same_new_one(cli, python, tree, monkeypatch):
    from jaxraman.training.checkpoints import Checkpoints

    Path("m.jaxraman").write_bytes(b"old")
    fit = ("fit", tree, "--method", "scdc", "--preprocessing", "SNV", "--steps", 60, "--folds", 0, "-o")
    command, model = (*fit, "m.jaxraman"), "unbroken.jaxraman"
    assert cli(*fit, model).status == 0
    assert python("-c", KILLED_FIT, *command).returncode == -signal.SIGKILL
    assert Path("m.jaxraman").read_bytes() == b"old"

    loaded, load = [], Checkpoints.load
    monkeypatch.setattr(Checkpoints, "load", lambda *given: loaded.append(found := load(*given)) or found)
    assert "resumes" in cli(*command).err and any(loaded)
    spectra = jr.read(tree)
    np.testing.assert_array_equal(
        jr.load("m.jaxraman").predict_proba(spectra), jr.load(model).predict_proba(spectra)
    )
    assert not list(Path().glob(".*"))

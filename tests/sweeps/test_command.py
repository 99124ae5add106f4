import re

import jax
import pandas as pd
import pytest

import jaxraman as jr
from jaxraman.cli import run
from jaxraman.cli.sweep_settings import split_values


@pytest.fixture
def folder(spectra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab").mkdir()
    jr.write(spectra, "lab/cells.npz")
    return tmp_path


def test_options_and_a_file_give_the_table_of_the_library(folder, spectra, capsys):
    (folder / "lab/sweep.toml").write_text(
        'data = ["cells.npz"]\nmethods = ["linear", "knn"]\nbudgets = [3, "50%"]\nfolds = 4\n'
        "[grid.linear]\nC = [0.1, 10.0]\n",
        "utf-8-sig",
    )
    options = ["--methods", "linear, knn", "--budgets", "3,0.5", "--grid", "linear.C=0.1,10.0"]
    assert run(["compare", "lab/cells.npz", "-o", "a", "--folds", "2", *options]) == 0
    assert "cells: classification, 50% of the labels" in capsys.readouterr().out
    assert run(["compare", "--config", "lab/sweep.toml", "-o", "b/c", "--folds", "2"]) == 0
    for name in ("results.csv", "leaderboard.csv"):
        assert (folder / "a" / name).read_bytes() == (folder / "b/c" / name).read_bytes()
    expected = jr.compare(
        ["linear", "knn"], spectra, budgets=[3, 0.5], folds=2, grid={"linear": {"C": [0.1, 10.0]}}
    )
    assert pd.read_csv("a/results.csv")["log_loss"].tolist() == pytest.approx(expected["log_loss"].tolist())


def test_every_task_and_a_failure_reach_the_report_with_names_as_text(folder, spectra):
    jr.write(spectra[::2], "train.npz")
    jr.write(spectra[1::2].replace(groups=None), "test.npz")
    (folder / "sweep.toml").write_text(
        'methods = { "<b>x" = "knn", lda = "lda", spectral = "spectral", pca = "pca" }\n'
        'grid.lda.solver = "<script>"\n[data."=1+1"]\ntrain = "train.npz"\ntest = "test.npz"\n'
    )
    assert run(["compare", "--config", "sweep.toml", "-o", "out", "--dimensions", "3"]) == 0
    page = (folder / "out/report.html").read_text()
    for words in ("&lt;b&gt;x", "Fits that failed", "clustering, fitted to every", "embedding, 3 dimensions"):
        assert words in page
    assert not re.search(r"<b>x|<script>|\bnan\b", page)
    assert set(pd.read_csv("out/leaderboard.csv")["data"]) == {"'=1+1"}


def test_the_cluster_option_names_its_launch_to_jax(folder, monkeypatch):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda **given: calls.append(given))
    for extra in ([], ["--cluster", "slurm"]):
        assert run(["compare", "lab/cells.npz", "-o", "out", "--methods", "knn", *extra]) == 0
    assert calls == [{"cluster_detection_method": "slurm"}]


def test_values_are_read_as_people_type_them():
    assert split_values("1e-3, 5,conv,False,true") == [1e-3, 5, "conv", False, True]
    assert split_values("[64,32],[16]") == [[64, 32], [16]]


@pytest.mark.parametrize(
    ("arguments", "config", "cause"),
    [
        ("-o out", "", "no data sets"),
        ("lab -o lab/out", "", "inside lab"),
        ("lab -o out --grid C=1", "", "METHOD.SETTING"),
        ("lab -o out --metric acuracy", "", "no score called"),
        ("lab -o out --grid knn.weights=x", "", "Every fit failed"),
        ("lab -o out", "fold = 3", "no use for fold"),
        ("lab -o out", "folds = three", "not valid TOML"),
        ("lab -o out", "grid = 3", "[grid.scdc]"),
        ("lab -o out", "seeds = 'two'", "seeds takes"),
        ("-o out", "data = [3]", "A data set is"),
        ("results.csv -o .", "", "also an input"),
    ],
)
def test_a_mistake_gets_one_sentence_and_no_report(folder, spectra, capsys, arguments, config, cause):
    jr.write(spectra, "results.csv")
    (folder / "sweep.toml").write_text(config)
    assert run(["compare", "--methods", "knn", "--config", "sweep.toml", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not list(folder.rglob("report.html"))

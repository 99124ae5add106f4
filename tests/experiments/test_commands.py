import numpy as np
import pandas as pd
import pytest

import jaxraman as jr
from experiments import endotoxin, gnne, scdc
from experiments.data import one_split, random_split
from experiments.output import Output
from tests.comparison.conftest import quick_compilation  # noqa: F401


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "cells.npz"
    jr.write(jr.datasets.simulate(n_classes=2, n_per_class=16, n_points=64, n_batches=2), path)
    return path


def run(command, data, out, options):
    command.main([str(data), "--out", str(out), "--folds", "2", *options.split()])


def written(out, suffix):
    return {path.stem for path in out.glob(f"*.{suffix}")}


def test_scdc_writes_its_tables_and_figures(cells, tmp_path):
    parts = "clustering few-labels losses heat-map tsne"
    options = (
        f"--parts {parts} --methods scdc kmeans --steps 3 --budgets 2 --temperatures 0.1 0.4 --thresholds 0.5"
    )
    run(scdc, cells, tmp_path, options)
    assert written(tmp_path, "md") == {"clustering", "few-labels", "losses-scdc", "heat-map-scdc"}
    assert written(tmp_path, "png") == {"heat-map-scdc", "tsne-scdc"}
    assert "--steps 3" in (tmp_path / "few-labels.md").read_text()
    fits = pd.read_csv(tmp_path / "losses-scdc-fits.csv")
    assert fits["error"].isna().all() and set(fits["n_labelled"]) == {4} and set(fits["param_steps"]) == {3}
    table = pd.read_csv(tmp_path / "losses-scdc.csv", index_col="method")
    assert list(table.index) == list(scdc.LOSSES)
    assert table["auroc"].to_dict() == pytest.approx(fits.groupby("method")["auroc"].mean().to_dict())


def test_scdc_plans_the_published_networks_and_their_ablations(cells, tmp_path, monkeypatch):
    """These take long to compile, so each is built from its grid but k-nearest neighbours is scored."""
    compare, built = jr.compare, {}

    def build(methods, data, grid, **protocol):
        for row, name in methods.items():
            settings = {key: value for key, (value,) in grid[row][0].items()}
            built[row] = jr.evaluation.CATALOGUE[name].make(**settings)
        return compare("knn", data, **protocol)

    monkeypatch.setattr(jr, "compare", build)
    options = "--parts augmentations choices few-labels every-label"
    options += " --methods scdc-paper supervised fixmatch-whitened cnn"
    run(scdc, cells, tmp_path, f"{options} --steps 3 --paper-steps 2 --budgets 2")
    assert built["weak only"].augmentations == ("noise", "scale", "smooth")
    assert built["strong only"].augmentations == ("shift", "flip")
    assert built["both"].steps == built["cnn"].settings["steps"] == 2
    assert built["no flip"].flip_rate == 0 < built["scdc-paper"].flip_rate
    assert built["fixmatch-whitened"].settings["steps"] == 3


def test_scdc_scores_bacteria_id_on_the_papers_split(cells, tmp_path, monkeypatch):
    train, test = one_split(jr.read(cells), 2)
    monkeypatch.setattr(jr.datasets, "load", lambda name, split: {"finetune": train, "test": test[2:]}[split])
    run(scdc, "bacteria_id", tmp_path, "--parts few-labels --methods scdc --steps 3 --budgets 2")
    fits = pd.read_csv(tmp_path / "few-labels-fits.csv")
    assert fits[["data", "n_train", "n_test"]].to_numpy().tolist() == [["bacteria_id", 16, 14]]


@pytest.mark.parametrize(("option", "sizes"), [("", [(16, 16)] * 2), ("--test-share 0.25", [(24, 8)])])
def test_scdc_keeps_groups_whole_unless_asked_for_the_papers_split(cells, tmp_path, option, sizes):
    run(scdc, cells, tmp_path, f"--parts few-labels --methods scdc --steps 3 --budgets 25% {option}")
    fits = pd.read_csv(tmp_path / "few-labels-fits.csv")
    assert list(zip(fits["n_train"], fits["n_test"], strict=True)) == sizes
    assert (fits["n_labelled"] == fits["n_train"] / 4).all()
    assert (fits["n_groups"] == fits["n_test"]).all() == bool(option)


def test_endotoxin_writes_its_tables_and_figures(tmp_path):
    data, out = tmp_path / "sers.npz", tmp_path / "out"
    jr.write(jr.datasets.simulate_mixtures(2, 12, 150, 3, linear=["A+B"], nonlinear=[]), data)
    run(endotoxin, data, out, "--methods svm ramannet --steps 3")
    assert written(out, "md") == {"baseline", "classifiers", "importance", "mixtures", "sums"}
    figures = {"baseline", "importance", "confusion-svm", "confusion-ramannet", "embedding", "sums"}
    assert written(out, "png") == figures
    for name, spectra in (("classifiers", 24), ("mixtures", 36)):
        fits = pd.read_csv(out / f"{name}-fits.csv")
        assert fits["error"].isna().all()
        assert fits.groupby("method")["n_test"].sum().to_dict() == {"svm": spectra, "ramannet": spectra}


def test_endotoxin_calls_its_own_data_simulated(tmp_path):
    endotoxin.main(["--out", str(tmp_path), "--parts", "sums", "--preprocessing", "raman"])
    table = pd.read_csv(tmp_path / "sums.csv")
    assert set(table["data"]) == {"simulated"}
    assert set(table["mixture"][table["verdict"] == "not a sum"]) == {"A+C", "B+D"}


def test_gnne_runs_both_protocols_and_continues(cells, tmp_path, descents):
    options = "--methods gnne-paper mds --dimensions 2 --steps 3"
    run(gnne, cells, tmp_path, options)
    assert written(tmp_path, "png") == {"whole", "refit", "maps"}
    for protocol, methods in (("whole", {"gnne-paper", "mds"}), ("refit", {"gnne-paper"})):
        fits = pd.read_csv(tmp_path / f"{protocol}-fits.csv")
        assert set(fits["protocol"]) == {protocol} and set(fits["method"]) == methods
        assert fits["trustworthiness"].between(0, 1).all()
        # The paper's protocol ignores the groups.
        assert set(fits["n_groups"]) == (
            {16} if protocol == "whole" else {len(set(jr.read(cells).groups)) // 2}
        )
    assert descents

    def stored():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "scores").glob("*.json")}

    before, table = stored(), (tmp_path / "refit.csv").read_bytes()
    run(gnne, cells, tmp_path, f"{options} --parts refit")
    assert before and stored() == before and (tmp_path / "refit.csv").read_bytes() == table


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("absent.npz", "", "absent.npz"),
        ("bare.npz", "", "has no labels"),
        ("cells.npz", "--parts refit --methods mds", "Nothing was run"),
        ("cells.npz", "--parts whole --methods isomap --dimensions 99", "Every fit of whole failed"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*fits failed")
def test_bad_input_gets_one_sentence(cells, tmp_path, capsys, name, options, words):
    spectra = jr.read(cells)
    jr.write(spectra.replace(labels=None), tmp_path / "bare.npz")
    jr.write(spectra[::3], tmp_path / "cells.npz")
    with pytest.raises(SystemExit) as ending:
        run(gnne, tmp_path / name, tmp_path / "out", options)
    message = capsys.readouterr().err
    assert ending.value.code == 1 and words in message and message.count("\n") == 1


def test_a_figures_split_keeps_groups_whole():
    train, test = one_split(jr.datasets.simulate(n_classes=3, n_per_class=12, n_points=20), 4)
    assert len(train) + len(test) == 36 and not set(train.groups) & set(test.groups)


def test_a_random_split_tests_a_share_of_each_class_and_trains_on_the_unlabelled():
    labels = np.repeat(np.array(["a", "b", None]), [20, 10, 5])
    split = random_split(jr.Spectra(np.eye(35), np.arange(35), labels, np.arange(35) // 5), 0.4)
    trained, tested = (side.intensity.argmax(axis=1) for side in (split.train, split.test))
    assert sorted([*trained, *tested]) == list(range(35)) and len(set(tested // 5)) > 3
    assert list(split.test.labels) == ["a"] * 8 + ["b"] * 4 and split.test.groups is None


def test_users_text_stays_text(tmp_path):
    Output(tmp_path, "command").table("t", pd.DataFrame({"class": ["=1+1", "<b>|"], "x": [0.25, np.nan]}))
    assert "'=1+1" in (tmp_path / "t.csv").read_text()
    assert (tmp_path / "t.md").read_text().endswith("| =1+1 | 0.250 |\n| \\<b\\>\\| |  |\n")

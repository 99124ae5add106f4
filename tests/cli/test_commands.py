import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import jaxraman as jr

QUICK = ("--steps", 60)


def test_inspect_shows_what_was_understood(cli, tree):
    result = cli("inspect", tree)
    assert result.status == 0
    assert "48 spectra of 120 points, 600 to 1800 cm-1" in result.out
    assert re.search(r"strain_1 +9 spectra +3 groups", result.out)
    assert re.search(r"\(unlabelled\) +30 spectra", result.out)


def test_inspect_names_suspects_and_prints_warnings_as_notes(cli, cells):
    Path("data").mkdir()
    Path("data/photo.png").write_bytes(b"picture")
    rows = np.vstack([cells.intensity[[0, 1, 0]], np.zeros(120)])
    jr.write(jr.Spectra(rows, cells.axis, names=["a", "b", "copy", "blank"]), "data/all.csv")
    result = cli("inspect", "data")
    assert re.search(r"flat +1 +blank", result.out) and re.search(r"duplicated +1 +copy", result.out)
    assert "No labels" in result.out
    assert result.err == "Note: Skipped files that are not spectra of a readable kind: photo.png.\n"


def test_reading_options_reach_the_reader(cli, cells):
    np.save("bare.npy", cells.intensity)
    assert "with no axis" in cli("inspect", "bare.npy").out
    assert "400 to 900 nm" in cli("inspect", "bare.npy", "--axis", "400:900", "--unit", "nm").out


def test_preprocess_writes_what_the_library_gives(cli, tree):
    steps = "despike, Crop(700, 1700), ArPLS(lam=1e3), SNV"
    assert (
        cli("preprocess", tree, "-o", "clean.npz", "--preprocessing", steps, "--plot", "plot.png").status == 0
    )
    pp = jr.preprocessing
    expected = pp.Recipe([pp.Despike(), pp.Crop(700, 1700), pp.ArPLS(lam=1e3), pp.SNV()]).fit_transform(
        jr.read(tree)
    )
    found = jr.read("clean.npz")
    np.testing.assert_array_equal(found, expected)
    assert list(found.names) == list(expected.names)
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_tree_goes_through_fit_and_predict(cli, tree):
    result = cli(
        "fit",
        tree,
        "-o",
        "m.jaxraman",
        "--folds",
        2,
        "--report",
        "fit.html",
        "--held-out",
        "held.csv",
        *QUICK,
    )
    assert result.status == 0
    assert jr.load("m.jaxraman").summary_ in result.out
    assert "each of the 6 groups in one fold" in result.out
    assert re.search(r"jaxraman +[\d.]+% \(95% interval.*\n +logistic regression +[\d.]+% \(95%", result.out)
    assert len(re.findall(r"unlabelled/\S+ +perhaps strain_", result.out)) == 5
    assert "--folds 2" in Path("fit.html").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["fit.html", "held.csv", "m.jaxraman"]
    held = pd.read_csv("held.csv")
    assert len(held) == 18 and (held.label == held.name.str[:8]).all()
    assert f"jaxraman             {(held.label == held.predicted).mean():.1%}" in result.out
    assert "each of the 6 groups, from its mean" in result.out and result.out.count("Specificity") == 2

    assert cli("predict", "m.jaxraman", tree / "unlabelled", "-o", "out.csv").status == 0
    table = pd.read_csv("out.csv")
    assert list(table)[:3] == ["name", "label", "confidence"] and len(table) == 30
    assert (table.best_guess == table.name.str[:8]).mean() > 0.9


def test_fit_without_an_honest_score_says_why_and_saves(cli, cells):
    few = cells[[0, 1, 2, 24, 25, 26]]
    jr.write(few, "few.csv")
    result = cli("fit", "few.csv", "-o", "m.jaxraman", "--method", "scdc", "--seed", 3, *QUICK)
    assert result.status == 0 and "No honest score" in result.out and "logistic" not in result.out
    saved = jr.load("m.jaxraman")
    assert (saved.models, saved.random_state, saved.steps) == (("scdc",), 3, 60)


def test_predict_flags_noise_as_unknown(cli, model, cells):
    jr.write(jr.Spectra(np.random.default_rng(0).normal(size=(3, 120)), cells.axis), "noise.csv")
    result = cli("predict", model, "noise.csv", "-o", "out.csv")
    assert list(pd.read_csv("out.csv").label) == ["unknown"] * 3
    assert re.search(r"unknown +3", result.out)


def test_predict_gives_sets_and_one_answer_a_group(cli, model, cells):
    jr.write(cells, "cells.npz")
    assert cli("predict", model, "cells.npz", "-o", "out.csv", "--per-group", "--coverage", 0.8).status == 0
    table = pd.read_csv("out.csv")
    assert list(table.name) == list(dict.fromkeys(cells.groups)) and set(table.spectra) == {8}
    assert all(name[:8] in classes for name, classes in zip(table.name, table.classes, strict=True))


@pytest.mark.parametrize("reading", [(), ("--folders", "skip/group")])
def test_one_patient_number_in_two_folders_gets_two_answers(cli, model, cells, reading):
    for row in range(0, 48, 4):
        folder = Path("new", cells.labels[row], f"patient{cells.groups[row][-1]}")
        folder.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / f"{row}.txt", np.column_stack([cells.axis, cells.intensity[row]]))
    assert cli("predict", model, "new", "-o", "out.csv", "--per-group", *reading).status == 0
    table = pd.read_csv("out.csv")
    assert list(table.name) == [f"strain_{strain}/patient{who}" for strain in "12" for who in "123"]
    assert (table.best_guess == table.name.str[:8]).all()


def test_predict_scores_labelled_spectra_and_reports(cli, model, cells):
    labels = np.array([label.upper() for label in cells.labels], object)
    labels[:6], labels[-4:] = "STRAIN_2", "yeast"
    noisy = np.vstack([cells.intensity[:-1], np.random.default_rng(0).normal(size=120)])
    jr.write(cells.replace(intensity=noisy, labels=labels), "test.npz")
    result = cli("predict", model, "test.npz", "-o", "out.csv", "--report", "page.html")
    guesses = pd.read_csv("out.csv").best_guess.str.upper()
    expected = f"{balanced_accuracy_score(labels[:-4], guesses[:-4]):.1%}"
    assert f"jaxraman  {expected}" in result.out and "Left out: 4 of classes" in result.out
    page = Path("page.html").read_text()
    assert all(part in page for part in (expected, "Unknown spectra", cells.names[-1], "Novelty image"))


def test_spectra_without_an_axis_are_taken_point_for_point(cli, model, cells):
    np.save("bare.npy", cells.intensity)
    np.save("long.npy", np.tile(cells.intensity, 2))
    assert cli("predict", model, "bare.npy", "-o", "out.csv").status == 0
    expected = jr.load(model).predict_proba(cells).max(axis=1)
    np.testing.assert_allclose(pd.read_csv("out.csv").confidence, expected, atol=1e-5)
    assert cli("predict", model, "long.npy", "-o", "out.csv").refused("240", "120")


def test_suggest_lists_only_unlabelled_spectra(cli, model, tree):
    assert cli("suggest", model, tree, "-n", 7, "-o", "next.csv").status == 0
    names = pd.read_csv("next.csv").name
    assert names.nunique() == 7 and names.str.startswith("unlabelled/").all()
    assert cli("suggest", model, tree / "strain_1", tree / "strain_2").refused("has a label already")


@pytest.mark.parametrize(
    ("command", "columns"),
    [(("cluster", "-k", 2), ["cluster"]), (("embed",), ["dimension_1", "dimension_2"])],
)
def test_a_saved_clusterer_or_embedder_repeats_its_table(cli, cells, command, columns):
    jr.write(cells, "cells.npz")
    outputs = ("-o", "first.csv", "--save", "m.jaxraman", "--report", "page.html")
    assert cli(*command, "cells.npz", *outputs, *QUICK).status == 0
    first = pd.read_csv("first.csv")
    assert list(first) == ["name", *columns, "label", "group", "x", "y"]
    assert first[columns[0]].nunique() >= 2
    page = Path("page.html").read_text()
    assert all(part in page for part in ("AsLS", "Map of likeness", "Class image", "Loss curves"))
    assert cli("predict", "m.jaxraman", "cells.npz", "-o", "again.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), first)
    assert cli("predict", "m.jaxraman", "cells.npz", "-o", "again.csv", "--per-group").refused("classifier")


def test_very_short_spectra_are_not_preprocessed(cli, cells):
    jr.write(cells.resample(cells.axis[::10]), "short.npz")
    result = cli("embed", "short.npz", "-o", "out.csv", *QUICK)
    assert result.status == 0 and "not preprocessed" in result.err
    assert np.isfinite(pd.read_csv("out.csv").dimension_1).all()


def test_class_names_stay_text(cli, cells):
    names = {"strain_1": "=1+1", "strain_2": "[red]\x1b[2J"}
    odd = cells.replace(labels=[names[label] for label in cells.labels])
    jr.write(odd, "odd.npz")
    jr.save(jr.LinearClassifier().fit(odd), "m.jaxraman")
    result = cli("predict", "m.jaxraman", "odd.npz", "-o", "out.csv")
    assert r"[red]\x1b[2J" in result.out and "\x1b" not in result.out
    assert "'=1+1" in set(pd.read_csv("out.csv").label)


def test_the_demo_says_it_is_simulated_and_beats_its_baseline(cli):
    result = cli("demo", "--steps", 200)
    ours, theirs = map(float, re.findall(r"([\d.]+)% \(95% interval", result.out))
    assert "simulated" in result.out.splitlines()[0]
    assert theirs < 80 and ours > theirs + 10


@pytest.mark.parametrize("command", ["predict", "predict --per-group", "suggest", "cluster -k 2", "embed"])
def test_a_table_written_into_the_data_folder_is_not_read_as_spectra(cli, model, tree, command):
    shutil.copytree(tree, "data")
    rest = ["data", *QUICK] if command.startswith(("cluster", "embed")) else [model, "data"]
    for _ in range(2):
        result = cli(*command.split(), *rest, "-o", "data/out.csv")
        assert result.status == 0
    assert "Skipped" in result.err and "48 spectra" in cli("inspect", "data").out


def test_fit_drops_suspects_by_name_and_takes_a_blank_from_a_file(cli, cells):
    jr.write(cells.replace(intensity=np.where(np.arange(48)[:, None] == 7, np.nan, cells)), "cells.npz")
    jr.write(jr.Spectra(np.exp(-(((cells.axis - 900) / 80) ** 2)), cells.axis), "blank.csv")
    options = ("--method", "lda", "--folds", 0, "--preprocessing", "SubtractBlank('blank.csv', scale=1), SNV")
    result = cli("fit", "cells.npz", "-o", "m.jaxraman", "--drop-suspects", *options)
    assert "Dropped 1 of 48" in result.out and re.search(rf"not finite \(1\): +{cells.names[7]}", result.out)
    np.testing.assert_allclose(
        jr.load("m.jaxraman").preprocessing_.steps_[0].blank_, jr.read("blank.csv").intensity[0]
    )
    assert cli("fit", "cells.npz", "-o", "blank.csv", *options).refused("also an input")
    assert cli("cluster", "cells.npz", "-k", 2, "-o", "blank.csv", *options[-2:]).refused("also an input")
    assert cli("embed", "cells.npz", "-o", "blank.csv", *options[-2:]).refused("also an input")


def test_any_classifier_that_compare_names_is_fitted_saved_and_used(cli, cells):
    jr.write(cells, "cells.npz")
    result = cli("fit", "cells.npz", "-o", "m.jaxraman", "--method", "pls-da", "--folds", 2)
    assert "Fitted pls-da" in result.out and "each of the 6 groups in one fold" in result.out
    assert cli("predict", "m.jaxraman", "cells.npz", "-o", "out.csv").status == 0
    assert list(pd.read_csv("out.csv").label) == list(cells.labels)
    assert cli("fit", "cells.npz", "-o", "m.jaxraman", "--method", "pls").refused("For classes", "pls-da")


def test_more_false_alarms_call_more_spectra_unknown_and_say_why(cli, model):
    # Other cultures of the model's strains: its own training spectra are never far from their classes.
    jr.write(jr.datasets.simulate(2, 48, 120, n_batches=8, separation=6, spike_rate=0), "cells.npz")
    unknown = []
    for share in (0.01, 0.45):
        result = cli("predict", model, "cells.npz", "-o", "out.csv", "--false-alarms", share)
        unknown.append((pd.read_csv("out.csv").label == "unknown").sum())
    assert unknown[0] < unknown[1] and "far from each of their classes" in result.out


def test_predict_says_which_way_a_batch_has_drifted(cli, model, cells):
    jr.write(cells.replace(intensity=np.roll(cells.intensity, 2, axis=1), labels=None), "moved.npz")
    result = cli("predict", model, "moved.npz", "-o", "out.csv", "--report", "page.html")
    assert result.err.count("has drifted") == 1 and "has drifted" in Path("page.html").read_text()
    assert abs(float(re.search(r"shifted by (\S+)", result.err)[1]) - 20) < 5

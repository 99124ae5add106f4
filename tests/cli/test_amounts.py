import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor

import jaxraman as jr

AXIS = np.arange(800.0, 1400, 10)


def mixtures(count, seed, axis=AXIS, gain=1, slope=0):
    """Two spectra of each of `count` simulated samples of two solutes, with no groups."""
    rng = np.random.default_rng(seed)
    amounts = np.repeat(rng.uniform(0, 10, (count, 2)).round(2), 2, axis=0)
    bands = np.exp(-(((axis - np.array([[950], [1125], [1300]])) / 25) ** 2))
    intensity = gain * rng.normal(amounts @ bands[:2] + 9 * bands[2] + slope * axis, 0.1)
    targets = pd.DataFrame(amounts, columns=["acetate", "glucose"])
    targets.attrs["units"] = {"glucose": "g/L"}
    return jr.Spectra(intensity, axis, targets=targets)


def write(spectra, path, headings=("acetate", "glucose (g/L)")):
    table = pd.DataFrame(spectra.intensity, columns=spectra.axis)
    pd.concat([spectra.targets.set_axis(headings, axis=1), table], axis=1).to_csv(path, index=False)


@pytest.fixture(scope="module")
def regressor(tmp_path_factory):
    path = tmp_path_factory.mktemp("regressor") / "m.jaxraman"
    jr.save(jr.AutoRegressor(random_state=0).fit(mixtures(30, 0)), path)
    return path


def test_replicates_with_no_groups_stay_in_one_fold():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    lottery = rng.normal(size=(30, 60))[who] + rng.normal(0, 0.01, (90, 60))
    result = jr.validate(KNeighborsRegressor(1), jr.Spectra(lottery, AXIS, targets=rng.random(30)[who]))
    assert result.score.value > 0.9 and result.baseline.value > 0.9 and "30 samples" in result.protocol
    with pytest.raises(jr.evaluation.UntestableError):
        jr.validate(Ridge(), mixtures(2, 0))


def test_fit_prints_the_error_of_its_held_out_table_though_amounts_are_missing(cli):
    spectra = mixtures(20, 0)
    spectra.targets.iloc[:6, 0] = spectra.targets.iloc[:2, 1] = np.nan
    write(spectra, "lab.csv")
    targets = ("--target", "acetate", "--target", "glucose")
    result = cli(
        "fit", "lab.csv", *targets, "-o", "m", "--folds", 2, "--repeats", 2, "--held-out", "held.csv"
    )
    held = pd.read_csv("held.csv")
    rmse = root_mean_squared_error(held.glucose_reference, held.glucose_predicted)
    assert len(held) == 76 and rmse < 0.5 and "tuned PLS" in result.out
    assert re.search(rf"glucose \(g/L\) +jaxraman +{rmse:.3g} \(", result.out)
    assert cli("fit", "lab.csv", *targets, "-o", "m", "--preprocessing", "raman").refused("chooses its own")


def test_a_label_column_of_concentrations_is_regressed(cli):
    spectra = mixtures(30, 0)
    write(spectra.replace(targets=spectra.targets[["glucose"]]), "lab.csv", ["label"])
    assert "a regressor" in cli("fit", "lab.csv", "-o", "m", "--folds", 0, "--steps", 10).out
    assert jr.load("m").predict(spectra) == pytest.approx(spectra.targets.glucose, abs=0.5)


def test_predict_scores_only_amounts_of_the_models_name_and_unit(cli, regressor):
    write(new := mixtures(8, 1), "new.csv")
    result = cli("predict", regressor, "new.csv", "-o", "out.csv", "--coverage", 0.8)
    rmse = root_mean_squared_error(new.targets.glucose, pd.read_csv("out.csv").glucose)
    assert re.search(rf"glucose \(g/L\) +jaxraman +{rmse:.3g} \(", result.out) and "In 80%" in result.out
    write(new, "molar.csv", ("acetate", "glucose (mM)"))
    result = cli("predict", regressor, "molar.csv", "-o", "out.csv")
    assert "glucose was not scored" in result.err and re.search("acetate +jaxraman", result.out)


def test_another_instrument_gets_no_amounts_until_the_model_is_adapted(cli, regressor):
    other = {"axis": np.arange(790.0, 1420, 7), "gain": 40, "slope": 0.02}
    write(mixtures(10, 2, **other), "standards.csv")
    new = mixtures(8, 3, **other)
    jr.write(new.replace(targets=None, coordinates=np.argwhere(np.ones((4, 4)))), "map.npz")
    assert "16 of 16" in cli("predict", regressor, "map.npz", "-o", "out.csv").out
    assert pd.read_csv("out.csv").glucose.isna().all()
    assert cli("adapt", regressor, "map.npz", "-o", "moved").refused("acetate")
    assert cli("adapt", regressor, "standards.csv", "-o", "moved").status == 0
    assert cli("predict", "moved", "map.npz", "-o", "out.csv", "--report", "page.html").status == 0
    assert root_mean_squared_error(new.targets.glucose, pd.read_csv("out.csv").glucose) < 0.5
    assert "Image of glucose (g/L)" in Path("page.html").read_text("utf-8")

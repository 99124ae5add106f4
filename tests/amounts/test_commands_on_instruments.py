import numpy as np
import pandas as pd
import pytest

import jaxraman as jr
from experiments import amounts
from jaxraman.cli import run

TARGETS = ["Glucose", "Acetate", "MgSO4"]


def test_a_labs_tables_are_fitted_refused_on_another_instrument_and_adapted(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = np.load(shared / "data/wide/bioprocess_instruments.npz")
    samples = np.unique(data["group"], return_inverse=True)[1]
    about = {"Sample": [f"M{each}" for each in samples], "Instrument": data["instrument"]}
    about |= {f"{name} (g/L)": column for name, column in zip(TARGETS, data["target"].T, strict=True)}
    table = pd.concat([pd.DataFrame(about), pd.DataFrame(data["intensity"], columns=data["axis"])], axis=1)
    is_new, is_held = data["instrument"] == "timegate", samples % 2 == 0
    table[~is_new & ~is_held].to_csv("calibration.csv", index=False)
    table[is_new & is_held].to_csv("batch.csv", index=False)
    table[is_new & ~is_held][:10].to_csv("standards.csv", index=False)

    assert not run(["fit", "calibration.csv", *(f"--target={t}" for t in TARGETS), "--folds=0", "-o", "m"])
    assert not run(["predict", "m", "batch.csv", "-o", "before.csv"])
    assert pd.read_csv("before.csv")[TARGETS].isna().all(axis=None)
    assert not run(["adapt", "m", "standards.csv", "-o", "moved"])
    assert not run(["predict", "moved", "batch.csv", "-o", "after.csv"])
    after, truth = pd.read_csv("after.csv"), data["target"][is_new & is_held]
    assert after["flag"].notna().mean() < 0.1
    assert set(after["Glucose_unit"]) == {"g/L"}
    assert (((after[TARGETS] - truth) ** 2).mean() ** 0.5 / truth.std(axis=0)).mean() < 0.55


@pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
def test_the_experiment_scores_new_samples_and_new_instruments(measure, tmp_path):
    short = np.linspace(800, 1200, 20)
    first, second = (measure(24, repeats=1, axis=short, tilt=tilt) for tilt in (0, 0.3))
    both = jr.Spectra(
        np.vstack([first.intensity, second.intensity]),
        short,
        groups=np.tile(first.groups, 2),
        instruments=np.repeat(["a", "b"], 24),
        targets=pd.concat([first.targets, second.targets], ignore_index=True),
    )
    for train, standards, test in amounts._instrument_splits(both):
        assert not set(both.groups[test]) & {*both.groups[train], *both.groups[standards]}
        assert set(both.instruments[standards]) == set(both.instruments[test]) != set(both.instruments[train])
    jr.write(first, tmp_path / "one.npz")
    jr.write(both, tmp_path / "two.npz")
    amounts.main([str(tmp_path / "one.npz"), str(tmp_path / "two.npz"), "--folds=2", "-o", str(tmp_path)])
    new, plain, adapted = (
        pd.read_csv(tmp_path / f"{name}.csv").iloc[0]
        for name in ("new-samples", "new-instruments", "adapted")
    )
    assert max(new["error"], new["pls"], adapted["error"]) < 0.4 < plain["error"]
    assert plain["outside"] == 1

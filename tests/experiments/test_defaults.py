import pandas as pd

import jaxraman as jr
from experiments.defaults import accuracy
from experiments.defaults.__main__ import main


def test_every_part_writes_its_table(tmp_path, monkeypatch):
    for settings in accuracy._ABLATIONS.values():
        jr.SCDC().set_params(**settings)
    # Each compiles a program of its own.
    monkeypatch.setattr(accuracy, "_ABLATIONS", dict(list(accuracy._ABLATIONS.items())[:2]))
    jr.write(jr.datasets.simulate(4, 16, 64, separation=3), tmp_path / "simulated.npz")
    main([str(tmp_path / "simulated.npz"), "-o", str(tmp_path / "out"), "--folds", "2", "--steps", "50"])
    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "out").glob("*.csv")}
    assert len(tables["ablation"]) == 2 and len(tables["novelty-by-class"]) == 8
    assert not any("failed" in table for table in tables.values())
    assert tables["every-label"]["balanced_accuracy"].max() > 0.8
    assert tables["calibration"]["coverage"].item() > 0.7
    assert list(tables["suggestions"]) == ["data", "before", "suggested", "random"]

import numpy as np

import jaxraman as jr
from jaxraman.io import quality


def test_each_fault_is_found_and_real_peaks_are_not(monkeypatch):
    monkeypatch.setattr(quality, "_CHUNK_VALUES", 1000)
    axis = np.arange(300.0)
    rows = 1000 / (1 + ((axis - 150) / 2) ** 2) + np.random.default_rng(0).normal(50, 2, (8, 300))
    rows[1] = 0
    rows[2] = np.minimum(rows[2], 300)
    rows[3, 40] += 400
    rows[4, 70:72] += 400
    rows[5] = rows[0]
    rows[6, 9] = np.nan
    found = {name: each.tolist() for name, each in jr.io.suspects(jr.Spectra(rows, axis)).items()}
    assert found == {"flat": [1], "saturated": [2], "spiked": [3, 4], "duplicated": [5], "not finite": [6]}


def test_duplicate_ids_agree_with_comparing_every_pair():
    rng = np.random.default_rng(0)
    rows = rng.choice([-0.0, 0.0, 1.0], (60, 3))[:, ::-1]
    ids = jr.io.duplicate_ids(rows)
    assert ((ids[:, None] == ids) == (rows[:, None] == rows).all(2)).all()

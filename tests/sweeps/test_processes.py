import socket

import numpy as np
import pandas as pd
import pytest

from jaxraman.evaluation import sweep as engine
from tests.sweeps.worker import small, sweep


def test_a_killed_sweep_continues_to_the_same_table(start_worker, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # a stack a batch, on any machine
    worker = start_worker("stall", tmp_path)
    unbroken = sweep()
    assert worker.stdout.readline().split() == ["2", "12"]
    worker.kill()
    assert worker.wait() != 0

    ran, run_batch = [], engine.run_batch
    monkeypatch.setattr(engine, "run_batch", lambda *given: ran.extend(given[1]) or run_batch(*given))
    pd.testing.assert_frame_equal(sweep(store=tmp_path), unbroken, check_exact=True)
    assert len(ran) == 10


def test_two_processes_give_the_results_of_one(start_worker, spectra, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    workers = [start_worker("join", port, process, tmp_path) for process in range(2)]
    alone, table = small().fit(spectra).predict_proba(spectra), sweep()
    assert [worker.wait(300) for worker in workers] == [0, 0]

    first, second = (np.load(tmp_path / f"fits{process}.npz") for process in range(2))
    assert first["devices"] == 2
    assert first["seeded"] == pytest.approx(alone, abs=1e-4)
    assert np.array_equal(first["seeded"], second["seeded"])
    assert np.array_equal(first["unseeded"], second["unseeded"])
    assert 0 < first["share"] == len(table) - second["share"] < len(table)
    for process in range(2):
        found = pd.read_json(tmp_path / f"table{process}.json", orient="table")
        pd.testing.assert_frame_equal(found, table, check_dtype=False, atol=1e-6)

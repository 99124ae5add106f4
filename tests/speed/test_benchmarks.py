"""A benchmark that fails, dies or hangs costs its own row and no other."""

import subprocess
import sys
from pathlib import Path

DRIVER = """
import os, sys, time
from pathlib import Path
import benchmarks
from benchmarks import running, table, timing
from benchmarks.options import Options

sys.modules["benchmarks.trial"] = sys.modules[__name__]
table.heading_row = lambda options: {"text": "heading", "platform": "gpu"}

def row(options, fate):
    if fate == "raises":
        raise ValueError("no such thing")
    time.sleep(60 * (fate == "never ready"))
    timing.await_turn()
    if fate == "dies":
        os._exit(3)
    time.sleep(60 * (fate == "hangs"))
    return {"ours_seconds": 1, "peer_seconds": 4, "targets": {"gpu": 3}, "agrees": fate == "sound"}

if __name__ == "__main__":
    running._PRELOADED.clear()
    rows = [running.Benchmark(fate, "trial:row", (fate,)) for fate in sys.argv[2:]]
    limits = running.Limits(row=4, patience=1, at_once=9)
    sys.exit(not running.run(rows, Options(), limits, Path(sys.argv[1])))
"""


def test_each_fault_costs_one_row(tmp_path):
    (tmp_path / "driver.py").write_text(DRIVER)
    expected = {
        "raises": "**failed**: ValueError: no such thing",
        "never ready": "**failed**: it ran out of time",
        "dies": "**failed**: its process ended with status 3",
        "hangs": "**failed**: it ran out of time",
        "differs": "**the answers disagree**",
        "sound": "| 4.0x | 3x, met |  |  |",
    }
    command = [sys.executable, tmp_path / "driver.py", tmp_path / "table.md", *expected]
    environment = {"PYTHONPATH": str(Path(__file__).parents[2])}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=50)
    assert result.returncode == 1 and result.stdout == (tmp_path / "table.md").read_text()
    rows = {line.split("|")[1].strip(): line for line in result.stdout.splitlines()[1:]}
    assert rows.keys() == expected.keys()
    assert all(text in rows[name] for name, text in expected.items()), result.stdout

"""Compiling is most of a short run, so each estimator and command has a cap on its programs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from jaxraman.cli.app import COMMANDS

NETWORK, RECIPE = 3, 3  # to start, to train and to predict; one for each step of the usual recipe
ESTIMATORS = {
    **dict.fromkeys(["LinearClassifier", "KernelClassifier", "SelfTrainingClassifier", "AutoRegressor"], 0),
    **dict.fromkeys(["SCDC", "RamanNet", "RamanNetRegressor", "GNNE"], NETWORK),
}
# With other classes, rows and points, a network compiles only the program that applies its features.
NEXT_SET = {f"{name}, on the next set": min(most, 1) for name, most in ESTIMATORS.items()}
LINES = {
    **dict.fromkeys(["inspect", "fit --target", "export"], 0),
    **dict.fromkeys(["preprocess", "predict", "suggest", "adapt"], RECIPE),
    **dict.fromkeys(["cluster", "embed"], RECIPE + NETWORK),
    "fit": RECIPE + 1,
    "fit --method scdc": RECIPE + 1 + NETWORK,
    "compare": NETWORK,
}


def test_no_estimator_or_command_compiles_more_programs_than_its_cap(tmp_path):
    assert {command.__name__ for command in COMMANDS} - LINES.keys() == {"demo"}
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "JAX_NUM_CPU_DEVICES": "1",
        # A program that is found in the cache is still counted.
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
    }
    script = Path(__file__).with_name("counting.py")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr[-2000:].decode(errors="replace")
    programs, caps = json.loads(result.stdout), ESTIMATORS | NEXT_SET | LINES
    assert programs.keys() == caps.keys() and programs["SCDC"]
    assert {name: found for name, found in programs.items() if len(found) > caps[name]} == {}

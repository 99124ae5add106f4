import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sweeps.worker import simulated


@pytest.fixture(scope="session")
def spectra():
    return simulated()


@pytest.fixture
def start_worker():
    """Starts worker.py with some arguments, on one CPU device; what still runs at the end is killed."""
    started = []

    def start(*arguments):
        command = [sys.executable, Path(__file__).with_name("worker.py"), *map(str, arguments)]
        environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()

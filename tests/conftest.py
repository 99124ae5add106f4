import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

# Set before JAX starts: four simulated devices let the sharding tests run anywhere.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
os.environ.setdefault("MPLBACKEND", "Agg")
# Tests run side by side, where BLAS and OpenMP threads would only spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Compiling is most of a run, so its workers share their programs, and pynndescent's are not optimised.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _compiled = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _compiled.name)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    os.environ.update(NUMBA_OPT="0", NUMBA_CACHE_DIR=_compiled.name)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real spectra and instrument files beside the checkout; skips where it is absent."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no real data beside the checkout")
    return folder


@pytest.fixture
def descents(monkeypatch):
    """Exact search in place of pynndescent, which compiles for over a minute; lists each search's k."""
    from jaxraman.graph import nearest

    asked = []

    def descend(points, n_neighbors, **_):
        asked.append(n_neighbors)
        return SimpleNamespace(neighbor_graph=nearest(points, points, n_neighbors))

    monkeypatch.setitem(sys.modules, "pynndescent", SimpleNamespace(NNDescent=descend))
    return asked

import numpy as np
import pytest

from jaxraman.spectra import Spectra


@pytest.fixture(scope="session")
def raw():
    """Twenty simulated raw spectra of about 1e5 counts, on an uneven axis, with all their metadata."""
    rng = np.random.default_rng(0)
    share = np.linspace(0, 1, 400) ** 1.1
    bands = 1 / (1 + ((share - rng.uniform(0.1, 0.6, (12, 1))) / rng.uniform(0.006, 0.015, (12, 1))) ** 2)
    counts = rng.uniform(0, 2e4, (20, 12)) @ bands + 1e5 * np.exp(-share * rng.uniform(0.5, 3, (20, 1)))
    intensity = rng.poisson(counts).astype(float)
    intensity.flags.writeable = False
    rows = np.arange(20)
    names = [f"spot {row}" for row in rows]
    return Spectra(intensity, 300 + 2200 * share, rows % 2, rows // 4, names=names, coordinates=rows)


@pytest.fixture(scope="session")
def real(shared):
    def load(name):
        with np.load(shared / "data" / f"{name}.npz") as data:
            return Spectra(data["intensity"].astype(float), data["axis"])

    return load

import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_spectra():
    def make(count=90, points=200, seed=0, nuisance=1.0, noise=0.01):
        """Three classes that differ in one small band each, under backgrounds that vary far more."""
        rng, axis, labels = np.random.default_rng(seed), np.linspace(0, 1, points), np.arange(count) % 3
        bands = np.exp(-(((axis - np.array([0.2, 0.35, 0.5, 0.65, 0.8])[:, None]) / 0.015) ** 2))
        background = nuisance * rng.normal(size=(count, 3)) @ np.stack([axis, axis**2, np.sin(4 * axis)])
        x = 2 * bands[0] + 3 * bands[4] + 0.3 * bands[1:4][labels] + background
        return (x + noise * rng.normal(size=x.shape)).astype(np.float32), labels

    return make

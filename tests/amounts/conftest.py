import numpy as np
import pandas as pd
import pytest

import jaxraman as jr

BANDS = {"glucose": (620, 1060, 1130), "lactate": (850, 1040), "solvent": (760, 1400)}


def _measure(samples, seed=0, repeats=2, axis=None, shift=0.0, tilt=0.0, gain=1.0, noise=0.004):
    """Simulated Beer's-law mixtures on a sloping background, as one instrument would measure them."""
    rng, axis = np.random.default_rng(seed), np.linspace(500, 1500, 200) if axis is None else axis
    amounts = np.repeat(rng.uniform(0, 10, (samples, 2)), repeats, axis=0)
    pure = [sum(1 / (1 + ((axis - shift - at) / 20) ** 2) for at in own) for own in BANDS.values()]
    x = np.column_stack([amounts / 20, np.ones(len(amounts))]) @ pure
    across = (axis - 1000) / 500
    x = x + rng.uniform(0.8, 1.2, (len(x), 1)) * (2 - across) + rng.normal(0, noise, x.shape)
    x *= gain * np.exp(tilt * np.sin(5 * across)) * rng.uniform(0.9, 1.1, (len(x), 1))
    targets = pd.DataFrame(amounts + np.repeat(rng.normal(0, 0.1, (samples, 2)), repeats, axis=0))
    targets.columns, targets.attrs = ["glucose", "lactate"], {"units": {"glucose": "mM"}}
    return jr.Spectra(x, axis, groups=np.arange(len(x)) // repeats, targets=targets)


@pytest.fixture(scope="session")
def measure():
    return _measure


@pytest.fixture(scope="session")
def model():
    return jr.AutoRegressor(random_state=0).fit(_measure(40))


@pytest.fixture(scope="session")
def error():
    def relative_rmse(model, spectra):
        truth = spectra.targets.to_numpy()
        return np.sqrt(np.mean((model.predict(spectra) - truth) ** 2, axis=0)) / truth.std(axis=0)

    return relative_rmse

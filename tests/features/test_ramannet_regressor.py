import numpy as np
import pytest

import jaxraman as jr
from jaxraman.estimators.neural import fit_stacked


def replicates(samples, seed):
    """Four spectra a sample, whose reference amounts are out by 10 and 0.1 in a way that no band shows."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, 60)
    levels, groups = rng.uniform(size=(samples, 8)), np.arange(samples).repeat(4)
    x = levels[groups] @ np.exp(-(((axis - np.linspace(0.1, 0.9, 8)[:, None]) / 0.03) ** 2))
    y = (levels[:, :2] + 0.1 * rng.normal(size=(samples, 2))) * [100, 1]
    return x + 0.002 * rng.normal(size=x.shape), y[groups], groups


def test_intervals_hold_for_new_samples_and_are_saved(tmp_path):
    (x, y, groups), (new, truth, _) = replicates(60, 0), replicates(500, 1)
    y = y + 1e-6 * np.arange(len(y))[:, None]  # so that only the groups show the replicates
    y[:20, 1] = np.nan
    jr.save(jr.RamanNetRegressor(steps=200, random_state=0).fit(x, y, groups), tmp_path / "model")
    low, high = jr.load(tmp_path / "model").predict_interval(new)
    np.testing.assert_allclose(((low < truth) & (truth < high)).mean(axis=0), 0.9, atol=0.07)
    assert ((high - low)[0] < [70, 0.7]).all()


def test_a_stacked_fit_offers_no_intervals():
    (x, y, _), model = replicates(10, 0), jr.RamanNetRegressor(steps=50)
    fit_stacked([model], [x], [y])
    with pytest.raises(AttributeError):
        model.predict_interval(x)
    assert model.predict(x).shape == y.shape

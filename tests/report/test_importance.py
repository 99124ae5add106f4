import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import jaxraman as jr
from jaxraman.datasets import class_bands, simulate
from jaxraman.evaluation import thin_labels
from jaxraman.report import band_importance, strongest_bands

MODELS = {
    "ours": lambda: jr.LinearClassifier(preprocessing=jr.preprocessing.recipe("raman")),
    "foreign": lambda: make_pipeline(jr.preprocessing.recipe("raman"), LogisticRegression(max_iter=1000)),
}


@pytest.mark.parametrize(
    ("kind", "seed", "labels"), [("ours", 1, "all"), ("ours", 2, 10), ("foreign", 3, "all")]
)
def test_the_strongest_bands_are_the_simulated_ones(kind, seed, labels):
    spectra = simulate(6, 40, 400, random_state=seed)
    model = MODELS[kind]().fit(spectra, spectra.labels)
    importance = band_importance(model, spectra.replace(labels=thin_labels(spectra.labels, labels, 0)))
    truth = class_bands(6, seed)
    misses = np.array(
        [
            np.abs(found[:, None] - truth[name]).min(axis=1)
            for name, found in zip(importance.labels, strongest_bands(importance, 2), strict=True)
        ]
    )
    # A band is 16 cm-1 wide, so a random place would be this near about one time in twenty.
    assert (misses[:, 0] < 10).all() and (misses < 10).mean() >= 0.9


def test_a_band_that_differs_but_is_not_used_has_no_importance():
    spectra = simulate(2, 40, 400, separation=3)
    model = jr.LinearClassifier(preprocessing=jr.preprocessing.Crop(600, 1000)).fit(spectra)
    importance = band_importance(model, spectra)
    assert importance.intensity[:, importance.axis < 1000].max() > 0.1
    np.testing.assert_allclose(importance.intensity[:, importance.axis > 1020], 0, atol=1e-3)


def test_short_spectra_have_a_window_a_point():
    rows, labels = np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 2
    rows[:, 5] += 4 * labels
    spectra = jr.Spectra(rows, 100 * np.arange(1, 9), labels)
    model = LogisticRegression().fit(spectra, labels)
    assert [bands[0] for bands in strongest_bands(band_importance(model, spectra))] == [600, 600]
    with pytest.raises(jr.JaxramanError, match="at least two"):
        band_importance(model, spectra[labels == 0])

import warnings

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import jaxraman as jr
from jaxraman.errors import InputError, JaxramanWarning


@pytest.fixture(scope="module")
def halves():
    spectra = jr.datasets.simulate(4, 80, 600, n_batches=8)
    is_new = np.unique(spectra.groups, return_inverse=True)[1] % 4 == 0
    return spectra[~is_new], spectra[is_new]


@pytest.fixture(scope="module")
def model(halves):
    return jr.AutoClassifier(random_state=0).fit(halves[0])


def shifted(spectra, by):
    """With every band `by` cm-1 higher."""
    at = np.clip(spectra.axis - by, *spectra.axis[[0, -1]])
    return spectra.replace(intensity=CubicSpline(spectra.axis, spectra.intensity, axis=1)(at))


def test_a_small_drift_is_borne_without_a_word(model, halves):
    new = halves[1]
    moved = shifted(new, 2)
    moved = moved.replace(intensity=moved.intensity * np.linspace(0.95, 1.05, 600))
    with warnings.catch_warnings(action="error", category=JaxramanWarning):
        right = [np.mean(jr.identify(model, each).best_guess == new.labels) for each in (new, moved)]
    assert right[0] > 0.85 and right[1] > right[0] - 0.04


@pytest.mark.parametrize("by", [-14, 9])
def test_a_large_shift_is_measured_and_said(model, halves, by, tmp_path):
    with pytest.warns(JaxramanWarning, match="drifted past"):
        table = jr.identify(model, shifted(halves[1], by))
    table.to_parquet(tmp_path / "answers.parquet")
    found = table.attrs["drift"]
    assert found.shift == pytest.approx(by, abs=1.5) and abs(found.stretch) < 2 and found.unit == "cm-1"


def test_classes_that_differ_only_by_a_shift_are_still_told_apart():
    rng, axis, codes = np.random.default_rng(0), np.linspace(400, 640, 240), np.arange(120) % 2
    band = 1 / (1 + ((axis - 520 - 1.0 * codes[:, None]) / 4) ** 2)
    spectra = jr.Spectra(band + rng.normal(0, 0.02, band.shape), axis, codes)
    assert jr.AutoClassifier().fit(spectra[:60]).score(spectra[60:], codes[60:]) > 0.95


def test_ten_standards_move_a_model_to_another_instrument(model, halves, tmp_path):
    new = shifted(halves[1], 9)
    new = new.replace(intensity=new.intensity * np.linspace(0.4, 1.6, 600)).resample(new.axis[20:-20:2])
    is_standard = np.arange(len(new)) % 7 == 0
    jr.save(model, tmp_path / "model")
    moved = jr.load(tmp_path / "model").adapt(new[is_standard])
    rest = new[~is_standard]
    assert moved.score(rest, rest.labels) > 0.8
    np.testing.assert_array_equal(moved.axis_, new.axis)
    with pytest.raises(InputError, match="no class"):
        model.adapt(new[:2], ["x", "y"])

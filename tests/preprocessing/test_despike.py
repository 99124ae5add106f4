import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from jaxraman.preprocessing import Despike

POINTS = np.arange(400)


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, len(POINTS)))


@given(st.integers(3, 394), st.sampled_from([(1,), (1, 1), (1, 0.3), (0.8, 1, 0.9)]), st.floats(100, 1e6))
def test_a_spike_goes_and_nothing_else_changes(start, shape, height):
    clean = noise(2, start) + 50 * np.sin(POINTS / 60)
    spiked, hit = clean.copy(), slice(start, start + len(shape))
    spiked[0, hit] += height * np.array(shape)
    result = Despike().fit_transform(spiked)
    assert np.abs(result - clean).max() < 6
    result[0, hit] = clean[0, hit]
    assert_array_equal(result, clean)


def test_spikes_at_the_ends_and_many_in_one_spectrum():
    spiked = noise(2)
    spiked[0, [0, -1]] = 200
    spiked[1, 20::30] = np.geomspace(40, 4e4, 13)
    assert Despike().fit_transform(spiked).max() < 5


def test_most_small_spikes_go():
    spiked = noise(500)
    spiked[:, 200] += 20
    assert (Despike().fit_transform(spiked)[:, 200] < 5).mean() > 0.95


@pytest.mark.parametrize("width", [2.5, 3, 5, 12])
@pytest.mark.parametrize(
    "profile", [lambda u: 0.5 ** (u**2), lambda u: 1 / (1 + u**2)], ids=["gauss", "lorentz"]
)
def test_narrow_bands_stay_however_tall(profile, width):
    centres = np.random.default_rng(1).uniform(100, 300, (500, 1))
    bands = np.geomspace(1, 1e6, 500)[:, None] * profile((POINTS - centres) / (width / 2))
    for spectra in (bands, bands + noise(500)):
        assert_array_equal(Despike().fit_transform(spectra), spectra)


def test_edges_dips_and_uneven_noise_stay():
    dips = np.where(np.isin(POINTS, [100, 102]), -100, 0)
    shapes = np.stack([100.0 * (POINTS > 200), 1e4 * np.exp(-POINTS / 2), dips]) + noise(3)
    spectra = np.concatenate([shapes, noise(200) * np.where(POINTS > 340, 20, 1)])
    assert_array_equal(Despike().fit_transform(spectra), spectra)


@pytest.mark.parametrize("name", ["coffee", "fresh_meat", "olive_oil", "fruit_purees"])
def test_real_infrared_spectra_are_untouched(name, real):
    spectra = real(name)
    assert_array_equal(Despike().fit_transform(spectra).intensity, spectra.intensity)


def test_real_raman_maps_lose_spikes_but_no_band(real):
    spectra = real("bacteria6")
    changed = Despike().fit_transform(spectra).intensity != spectra.intensity
    assert changed.any(1).mean() > 0.1
    assert changed.mean(0).max() < 0.01  # a band would be hit at the same place in many spectra

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline
from scipy.integrate import quad
from scipy.ndimage import median_filter
from scipy.optimize import nnls
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, StratifiedShuffleSplit, cross_val_score

from jaxraman.datasets import class_bands, simulate, simulate_mixtures
from jaxraman.datasets.spectrometer import add_detector_noise, band_profiles
from jaxraman.errors import InputError


def snv(rows):
    return (rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True)


def without_baseline(spectra, rows):
    fitter = Baseline(spectra.axis)
    return np.array([row - fitter.arpls(row, lam=1e5, max_iter=10)[0] for row in rows.astype(float)])


def class_means(spectra):
    return {label: spectra.intensity[spectra.labels == label].mean(0) for label in set(spectra.labels)}


@given(
    counts=st.lists(st.integers(1, 9), min_size=2, max_size=35),
    n_points=st.sampled_from([20, 333, 4000]),
    n_batches=st.integers(1, 5),
    seed=st.integers(0, 2**32),
)
def test_any_study_has_the_rows_asked_for(counts, n_points, n_batches, seed):
    spectra = simulate(len(counts), counts, n_points, n_batches, seed)
    assert spectra.shape == (sum(counts), n_points)
    assert (spectra.intensity > 0).all() and np.isfinite(spectra.intensity).all()
    assert [sum(spectra.labels == label) for label in class_bands(len(counts), seed)] == counts
    assert len(set(zip(spectra.groups, spectra.labels, strict=True))) == len(set(spectra.groups))
    assert len(set(spectra.groups)) == sum(min(count, n_batches) for count in counts)
    assert len(set(spectra.names)) == len(spectra)
    assert len(set(zip(spectra.groups, *spectra.coordinates.T, strict=True))) == len(spectra)


@pytest.mark.parametrize("simulator", [simulate, simulate_mixtures])
def test_the_seed_decides_the_spectra(simulator):
    first, again, other = (simulator(4, 3, 50, random_state=seed).intensity for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_few_labels_are_hard_and_every_label_is_enough():
    spectra = simulate()
    smooth = median_filter(spectra.intensity, (1, 5))
    residual = spectra.intensity - smooth
    despiked = np.where(residual > 8 * np.median(residual.std(1)), smooth, spectra.intensity)
    rows = snv(without_baseline(spectra, despiked))
    few = StratifiedShuffleSplit(5, train_size=30, random_state=0)
    batch = [group[-1] for group in spectra.groups]
    model = LogisticRegression(tol=1e-2)
    assert 0.55 < cross_val_score(model, rows, spectra.labels, cv=few).mean() < 0.78
    assert cross_val_score(model, rows, spectra.labels, groups=batch, cv=LeaveOneGroupOut()).mean() > 0.9


def test_classes_differ_most_at_their_bands():
    spectra = simulate(4, 400, n_batches=20, random_state=3, separation=2, spike_rate=0)
    means = class_means(spectra)
    shapes = dict(zip(means, snv(without_baseline(spectra, np.array(list(means.values())))), strict=True))
    typical = np.median(list(shapes.values()), axis=0)
    for label, centres in class_bands(4, 3).items():
        excess = shapes[label] - typical
        assert np.abs(spectra.axis[excess.argmax()] - centres).min() < 4
        assert (np.interp(centres, spectra.axis, excess) > 0.3 * excess.max()).all()


@pytest.mark.parametrize(("separation", "batch_effect"), [(0, 0), (0, 1), (1, 0)])
def test_each_effect_can_be_switched_off(separation, batch_effect):
    spectra = simulate(2, 400, 100, 2, separation=separation, batch_effect=batch_effect, spike_rate=0)
    rows, first = snv(spectra.intensity), spectra.labels == "strain_1"
    model = LogisticRegression(C=100, tol=1e-2, max_iter=500)
    assert (cross_val_score(model, rows[first], spectra.groups[first], cv=2).mean() > 0.65) == batch_effect
    if not batch_effect:
        assert (cross_val_score(model, rows, spectra.labels, cv=2).mean() > 0.65) == separation


def test_spikes_come_at_the_rate_asked_for():
    added = simulate(2, 500, spike_rate=0.2).intensity - simulate(2, 500, spike_rate=0).intensity
    assert added.any(1).mean() == pytest.approx(1 - np.exp(-0.2), abs=0.04)
    assert (added >= 0).all() and np.median((added > 0).sum(1)[added.any(1)]) <= 2


def test_a_pixel_holds_the_mean_of_the_lorentzian_over_it():
    axis = np.linspace(600, 1800, 20)
    step = axis[1] - axis[0]
    areas = [quad(lambda x: 1 / (1 + ((x - 1003) / 5) ** 2), x - step / 2, x + step / 2)[0] for x in axis]
    np.testing.assert_allclose(band_profiles(axis, [1003], [10])[0] * step, areas, rtol=1e-6)


def test_noise_variance_follows_the_counts():
    counts = np.tile(np.float32([1000, 16000]), (5000, 1))
    add_detector_noise(counts, np.random.default_rng(0))
    np.testing.assert_allclose(counts.var(0), [1000, 16000], rtol=0.08)


def test_the_anchor_ranges_of_mixtures_hold_only_a_falling_background():
    spectra = simulate_mixtures(n_per_class=400, n_points=111)
    for mean in class_means(spectra).values():
        assert (np.diff(mean[spectra.axis <= 400]) < 0).all()
        assert (np.diff(mean[spectra.axis >= 1800]) < 0).all()
        assert (np.diff(mean) > 0).any()


def test_only_linear_mixtures_are_sums_of_their_parts():
    spectra = simulate_mixtures(n_per_class=80, n_points=550, n_substrates=20)
    smooth = np.polynomial.Polynomial.fit
    bands = {
        label: mean - smooth(spectra.axis, mean, 12)(spectra.axis)
        for label, mean in class_means(spectra).items()
    }
    misfit = {
        label: nnls(np.transpose([bands[part] for part in label.split("+")]), mixed)[1]
        / np.linalg.norm(mixed)
        for label, mixed in bands.items()
        if "+" in label
    }
    assert max(misfit["A+B"], misfit["C+D"]) < 0.1 < 0.2 < min(misfit["A+C"], misfit["B+D"])


@pytest.mark.parametrize(
    ("simulator", "options", "message"),
    [
        (simulate, {"n_classes": 0}, "n_classes"),
        (simulate, {"n_per_class": [5, 5]}, "2 counts, but there are 6 classes"),
        (simulate, {"n_per_class": 2.5}, "n_per_class"),
        (simulate, {"n_points": 1}, "n_points"),
        (simulate, {"n_batches": 0}, "n_batches"),
        (simulate, {"random_state": -1}, "random_state"),
        (simulate, {"spike_rate": np.nan}, "spike_rate"),
        (simulate_mixtures, {"n_compounds": 27}, "at most 26"),
        (simulate_mixtures, {"n_compounds": 3}, "'C\\+D' is not two of the compounds A-C"),
        (simulate_mixtures, {"linear": ["A+A"]}, "not two of"),
        (simulate_mixtures, {"linear": ["C+A"]}, "twice"),
    ],
)
def test_bad_settings_are_named(simulator, options, message):
    with pytest.raises(InputError, match=message):
        simulator(**options)


def test_simulating_and_listing_names_import_nothing_heavy():
    code = (
        "import sys; from jaxraman.datasets import *; simulate(2, 2); simulate_mixtures(4, 2);"
        "print(*{'jax', 'pandas', 'scipy', 'tensorflow_datasets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []

import numpy as np
import pytest

import jaxraman as jr
from experiments.mixtures import find_mixtures, fit_sum

AXIS = np.linspace(400, 1800, 80)


def band(centre):
    return np.exp(-(((AXIS - centre) / 60) ** 2))


def mixed(seed, extra=0.0, substrates=5):
    """Simulated: A+B is 0.3 A + 0.7 B, plus `extra` of a new band. Substrates differ in one broad band."""
    rng = np.random.default_rng(seed)
    a, b = band(700) + band(1000), band(1000) + band(1400)
    means = np.repeat([a, b, 0.3 * a + 0.7 * b + extra * band(1600)], substrates, axis=0)
    means += rng.normal(0, 0.02, (len(means), 1)) * band(1200)
    groups = np.repeat(np.arange(len(means)), 20)
    intensity = means[groups] + rng.normal(0, 0.01, (len(groups), len(AXIS)))
    return jr.Spectra(intensity, AXIS, np.repeat(["A", "B", "A+B"], 20 * substrates), groups)


def test_only_classes_made_of_other_classes_are_mixtures():
    labels = ["A", "B", "C", "A + B", "A+B+C", "A+Z", "CD4+", 3]
    assert find_mixtures(labels) == {"A + B": ["A", "B"], "A+B+C": ["A", "B", "C"]}


def test_a_sum_gives_back_its_weights():
    fit = fit_sum(mixed(0), "A+B", ["A", "B"])
    assert fit.weights == pytest.approx([0.3, 0.7], abs=0.01)
    assert fit.residual == pytest.approx(
        np.linalg.norm(fit.measured - fit.fitted) / np.linalg.norm(fit.measured)
    )


def test_sums_are_seldom_rejected_although_substrates_differ():
    fits = [fit_sum(mixed(seed), "A+B", ["A", "B"]) for seed in range(100)]
    assert np.mean([fit.p_value < 0.05 for fit in fits]) <= 0.08
    assert 0.5 < np.mean([fit.ratio for fit in fits]) < 2


def test_a_new_band_is_found():
    assert all(fit_sum(mixed(seed, extra=0.1), "A+B", ["A", "B"]).p_value < 0.05 for seed in range(10))


def test_one_substrate_cannot_be_tested():
    assert np.isnan(fit_sum(mixed(0, substrates=1), "A+B", ["A", "B"]).p_value)


def test_the_simulators_sums_pass_and_most_of_its_other_mixtures_do_not():
    rejected = {"A+B": [], "C+D": [], "A+C": [], "B+D": []}
    for seed in range(20):
        raw = jr.datasets.simulate_mixtures(
            4, 30, 300, 5, seed, linear=["A+B", "C+D"], nonlinear=["A+C", "B+D"]
        )
        spectra = jr.preprocessing.recipe("raman").fit_transform(raw)
        for name, parts in find_mixtures(spectra.labels).items():
            rejected[name].append(fit_sum(spectra, name, parts).p_value < 0.05)
    assert np.mean(rejected["A+B"] + rejected["C+D"]) <= 0.05
    # The test is conservative, and five substrates are few, so it misses the mildest interactions.
    assert np.mean(rejected["A+C"] + rejected["B+D"]) >= 0.7

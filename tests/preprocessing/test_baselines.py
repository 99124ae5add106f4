import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pybaselines import Baseline

from benchmarks.preprocessing import curve_fit_residuals
from jaxraman.preprocessing import AirPLS, ArPLS, AsLS, GaussianLorentzian, Polynomial
from jaxraman.spectra import Spectra

pytestmark = pytest.mark.filterwarnings("ignore::pybaselines.utils.ParameterWarning")

METHODS = {AsLS: "asls", ArPLS: "arpls", AirPLS: "airpls", Polynomial: "modpoly"}


def assert_matches_pybaselines(step, spectra):
    fit = getattr(Baseline(spectra.axis), METHODS[type(step)])
    expected = np.array([fit(y.astype(float), **step.get_params())[0] for y in spectra.intensity])
    gap = np.abs(step.fit(spectra).baseline(spectra).intensity - expected).max(1)
    assert (gap < 1e-4 * np.ptp(spectra.intensity, axis=1)).all()


@pytest.mark.parametrize(
    "step",
    [
        *(kind() for kind in METHODS),
        *(kind(max_iter=2) for kind in METHODS),
        AsLS(max_iter=0),
        AsLS(lam=1e8, p=0.2),
        ArPLS(tol=0.05),
        AirPLS(lam=1e3, tol=1e-4),
        Polynomial(7, tol=1e-4),
    ],
    ids=repr,
)
def test_matches_pybaselines(step, raw):
    assert_matches_pybaselines(step, raw)


@pytest.mark.parametrize("kind", METHODS)
def test_matches_pybaselines_on_real_single_precision_counts(kind, real):
    saliva = real("saliva")[::40]
    assert_matches_pybaselines(kind(), saliva.replace(intensity=saliva.intensity.astype(np.float32)))


@pytest.mark.parametrize("kind", [ArPLS, AirPLS])
def test_stops_like_pybaselines_with_one_point_below_the_baseline(kind):
    assert_matches_pybaselines(kind(), Spectra([5, 5, 0, 5, 5], np.arange(5)))


def test_spectra_too_long_for_one_small_loop_match(raw):
    assert_matches_pybaselines(AsLS(), raw[:2].resample(np.linspace(300, 2500, 2500)))


@given(st.sampled_from([AsLS, ArPLS, AirPLS]), st.floats(1, 7), st.floats(-1e5, 1e5), st.integers(0, 999))
def test_matches_pybaselines_on_random_walks(kind, log_lam, offset, seed):
    walks = np.random.default_rng(seed).normal(size=(2, 400)).cumsum(1) * 100 + offset
    assert_matches_pybaselines(kind(lam=10**log_lam), Spectra(walks, np.arange(400)))


@pytest.mark.parametrize("kind", [*METHODS, GaussianLorentzian])
def test_transform_subtracts_the_baseline(kind, raw):
    step = kind().fit(raw)
    assert_allclose(step.transform(raw).intensity + step.baseline(raw).intensity, raw.intensity, atol=0.1)


def test_automatic_stiffness_gives_one_baseline_at_any_length():
    def baseline(points):
        share = np.linspace(0, 1, points)
        y = [np.exp(-2 * share) + np.exp(-(((share - 0.4) / 0.03) ** 2))]
        return AsLS("auto").fit(y).baseline(y)[0]

    assert_allclose(baseline(4001)[::20], baseline(201), atol=0.005)


def assert_fits_as_well_as_scipy(step, spectra):
    residuals = step.fit_transform(spectra).intensity[:, step.columns_]
    for ours, y in zip(residuals, spectra.intensity[:, step.columns_], strict=True):
        theirs = curve_fit_residuals(step.shares_[step.columns_], y)
        assert np.linalg.norm(ours) < 1.002 * np.linalg.norm(theirs)


@pytest.mark.parametrize("anchors", [((300, 400), (1800, 2500)), ((2500, 1900), (300, 450), (400, 480))])
def test_gaussian_lorentzian_fits_as_well_as_scipy(anchors, raw):
    assert_fits_as_well_as_scipy(GaussianLorentzian(anchors), raw[:6])


def test_gaussian_lorentzian_on_real_sers_is_monotonic_and_smooth_between_the_anchors(real):
    bsa, step = real("raw_sers_bsa"), GaussianLorentzian()
    assert_fits_as_well_as_scipy(step, bsa)
    slopes = np.gradient(step.baseline(bsa).intensity, bsa.axis, axis=1)
    assert (slopes <= 0).all()
    between = (bsa.axis > 400) & (bsa.axis < 1800)
    assert (slopes[:, between].min(1) > slopes[:, ~between].min(1)).all()


@pytest.mark.parametrize("direction", [1, -1])
def test_gaussian_lorentzian_recovers_the_papers_equation_under_bands(direction, raw):
    v = raw.axis
    curve = 900 * np.exp(-((v - 250) ** 2) / (2 * 90**2)) + 2 * 2e6 * 3000 / (
        4 * np.pi * (v - 200) ** 2 + 3000**2
    )
    bands = 500 * np.exp(-(((v - 1000) / 30) ** 2))
    spectra = Spectra([direction * curve + 4000 + bands] * 2, v)
    assert_allclose(GaussianLorentzian().fit_transform(spectra).intensity[0], bands, atol=5)


@given(st.integers(0, 999))
def test_gaussian_lorentzian_is_monotonic_whatever_it_is_given(raw, seed):
    walks = Spectra(np.random.default_rng(seed).normal(size=(4, 400)).cumsum(1), raw.axis)
    steps = np.diff(GaussianLorentzian().fit(walks).baseline(walks).intensity)
    assert ((steps <= 1e-12).all(1) | (steps >= -1e-12).all(1)).all()

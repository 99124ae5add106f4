import jax
import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import jaxraman as jr
from jaxraman.auto import levels
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.evaluation.chemometrics import pls
from jaxraman.methods import kernel
from jaxraman.tasks import intervals
from jaxraman.tasks.amounts import training_units

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning", "error::RuntimeWarning")
REGRESSORS = [jr.AutoRegressor, jr.TunedPLS, jr.TunedRidge]


@parametrize_with_checks([make() for make in REGRESSORS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_new_samples_are_quantified_and_their_intervals_cover(model, measure, error):
    new = measure(300, seed=1, repeats=1)
    assert (error(model, new) < 0.07).all()
    truth = new.targets.to_numpy()
    for coverage, least, most in (0.5, 0.4, 0.62), (0.9, 0.85, 0.96):
        low, high = model.predict_interval(new, coverage)
        assert least < np.mean((low <= truth) & (truth <= high)) < most
    assert np.mean(model.assess(new)[1] > 1) < 0.02
    assert (model.target_names_, model.target_units_) == (["glucose", "lactate"], ["mM", ""])


@pytest.mark.parametrize("make", REGRESSORS)
def test_missing_amounts_saving_and_export(make, measure, error, tmp_path):
    train, new = measure(30), measure(20, seed=1)
    train.targets.iloc[:20, 0] = train.targets.iloc[10:30, 1] = np.nan
    fitted = make().fit(train)
    assert (error(fitted, new) < 0.15).all()
    jr.save(fitted, tmp_path / "m")
    loaded = jr.load(tmp_path / "m")
    np.testing.assert_allclose(loaded.predict_interval(new), fitted.predict_interval(new), atol=1e-9)
    x = np.vstack([new.intensity, measure(2, tilt=0.3, gain=1e6).intensity]).astype(np.float32)
    x = x if make is jr.AutoRegressor else x[:-4]
    jr.export(loaded, tmp_path / "e")
    exported = jax.export.deserialize((tmp_path / "e").read_bytes())
    np.testing.assert_allclose(exported.call(x), fitted.predict(x), atol=5e-3)


def test_the_predictor_is_an_argument_with_a_gradient(measure):
    short = np.linspace(800, 1200, 20)  # it has fewer views to compile
    model, x = jr.AutoRegressor().fit(measure(20, axis=short)), measure(1, seed=1, axis=short).intensity[0]
    slope = jax.jit(jax.grad(lambda predict, x: predict(x)[0], 1))(model.predictor(), x)
    step = 1e-3 * np.array(slope) / np.linalg.norm(slope)
    ahead, behind = model.predict(np.stack([x + step, x - step]))[:, 0]
    assert (ahead - behind) / 2 == pytest.approx(float(step @ slope), rel=0.05)


@pytest.mark.parametrize("change", [{"tilt": 0.2}, {"shift": 12}, {"gain": 1e6, "tilt": 0.1}, {"noise": 0.1}])
def test_spectra_outside_the_model_get_no_confident_number(model, measure, error, change):
    usual, odd = measure(20, seed=1), measure(20, seed=1, **change)
    with pytest.warns(JaxramanWarning, match="40 of 40 spectra are outside"):
        assert (error(model, odd) < 1).all()
    widths = [np.diff(model.predict_interval(each), axis=0).mean() for each in (usual, odd)]
    assert widths[1] > 5 * widths[0]
    table = jr.quantify(model, odd)
    assert table[["glucose", "glucose_low", "lactate_high"]].isna().all(axis=None)
    assert set(table["flag"]) == {"outside the model"}


def test_flat_spectra_are_outside_and_finite(model):
    amounts, novelty = model.assess(np.array([[0.0], [1e30]]) * np.ones(200))
    assert np.isfinite(amounts).all()
    assert (novelty > 1).all()


def test_a_group_averages_its_spectra_that_are_inside(model, measure):
    new = measure(3, seed=1, repeats=3)
    new.intensity[[0, 3, 4]] = 0
    each, table = jr.quantify(model, new), jr.quantify(model, new, groups=list("aaabbbccc"))
    ends = ("", "_low", "_high", "_unit")
    assert list(each) == [
        "name",
        *(t + end for t in ("glucose", "lactate") for end in ends),
        "novelty",
        "flag",
    ]
    np.testing.assert_allclose(
        table["glucose"], [each["glucose"][1:3].mean(), np.nan, each["glucose"][6:].mean()]
    )
    assert table[["name", "spectra", "flag", "glucose_unit"]].to_numpy().tolist() == [
        ["a", 3, "", "mM"],
        ["b", 3, "outside the model", "mM"],
        ["c", 3, "", "mM"],
    ]
    with pytest.raises(InputError, match="between 0 and 1"):
        jr.quantify(model, new, 90)


def noisy_at_one_end(spectra, seed):
    """As ATR spectra are where the crystal absorbs."""
    noise = np.random.default_rng(seed).normal(0, 3, spectra.shape) * (spectra.axis < 580)
    return spectra.replace(intensity=spectra.intensity + noise)


def test_a_noisy_end_hides_neither_the_amounts_nor_a_change_elsewhere(measure, error):
    fitted = jr.AutoRegressor(random_state=0).fit(noisy_at_one_end(measure(15), 0))
    assert (error(fitted, noisy_at_one_end(measure(50, seed=1), 1)) < 0.15).all()
    shifted = noisy_at_one_end(measure(20, seed=2, shift=12), 2)
    assert np.mean(fitted.assess(shifted)[1] > 1) > 0.9


def test_an_amount_whose_band_saturates_is_followed(error):
    y = np.random.default_rng(0).uniform(0, 1, (240, 1)) ** 3
    x = np.random.default_rng(1).normal(y**0.5 * np.exp(-(np.linspace(-9, 9, 100) ** 2)) + 5, 0.003)
    spectra = jr.Spectra(x, np.arange(100), targets=y)
    assert error(jr.AutoRegressor().fit(spectra[:20], y[:20]), spectra[20:]) < 0.06


AWKWARD = {
    "one point": lambda x: (x[:, [125]] - x[:, [143]]) / x[:, [143]],
    "mostly constant": lambda x: np.where(abs(np.arange(200) - 100) < 45, x, 1),
    "zero rows": lambda x: np.vstack([x[:2] * 0, x[2:]]),
    "integers": lambda x: (x * 1000).astype(int),
    "float16": lambda x: x.astype(np.float16),
    "1e-20": lambda x: (x * 1e-20).astype(np.float32),
    "1e20": lambda x: (x * 1e20).astype(np.float32),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_spectra_are_quantified(measure, case):
    spectra = measure(40, repeats=1)
    x, y = AWKWARD[case](spectra.intensity), spectra.targets["glucose"].to_numpy()
    assert np.std(jr.AutoRegressor().fit(x[:30], y[:30]).predict(x[30:]) - y[30:]) < 0.3 * y.std()


def test_replicates_do_not_flatter_the_held_out_error():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(30, 40)), 4, axis=0) + rng.normal(0, 0.01, (120, 40))
    y = np.repeat(rng.normal(size=30), 4)
    fitted = jr.AutoRegressor().fit(x, y)
    assert fitted.held_out_rmse_[0] > 0.85 * y.std()
    assert fitted.predict(x).shape == (120,)
    units, name = training_units(y[:, None], np.zeros(120))
    assert (len(set(units)), name) == (30, "samples")


def test_a_large_set_is_streamed(measure, error, monkeypatch):
    for name, value in {"_EXACT_ROWS": 50, "_LANDMARKS": 32, "MOST_ROWS": 100, "_BLOCK_ROWS": 256}.items():
        monkeypatch.setattr(kernel, name, value)
    train = measure(300)
    train.targets.iloc[256:512] = np.nan
    assert (error(jr.AutoRegressor().fit(train), measure(50, seed=1)) < 0.06).all()


def test_a_saturating_response_is_straightened():
    y = np.random.default_rng(0).uniform(-2, 2, (300, 1))
    predicted = y + 0.3 * np.sin(2 * y)
    tables, corrected = levels.learn(predicted, y, np.ones(300), np.arange(300))
    for found in corrected, predicted + levels.looked_up(tables, "means", predicted, np):
        assert np.std(found - y) < 0.5 * np.std(predicted - y)


def test_intervals_from_few_units_still_cover():
    rng = np.random.default_rng(0)
    table = intervals.error_table(rng.normal(size=(10, 2000)), np.arange(10))
    for coverage in 0.8, 0.9, 0.99:
        inside = np.abs(rng.normal(size=(20, 2000))) < intervals.half_width(table, coverage)
        assert inside.mean() == pytest.approx(coverage, abs=0.035)


def test_pls_is_scikit_learns(measure):
    spectra = measure(15)
    x, y = spectra.intensity, spectra.targets["glucose"].to_numpy()
    slopes, intercepts = pls(x, y, 40)
    for count in 1, 4, 15:
        reference = PLSRegression(count, scale=False).fit(x, y)
        np.testing.assert_allclose(slopes[:, count - 1], reference.coef_[0], atol=1e-6)
    np.testing.assert_allclose(x @ slopes[:, -1] + intercepts[-1], y, atol=1e-4)

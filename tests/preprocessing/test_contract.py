"""What holds for every step."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import jaxraman.preprocessing as pp
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.preprocessing import engine
from jaxraman.preprocessing.step import Step
from jaxraman.spectra import Spectra

CLASSES = [value for value in vars(pp).values() if isinstance(value, type) and issubclass(value, Step)]
AXIS = np.linspace(300, 2500, 500)
SILICON = Spectra(1 / (1 + ((AXIS - 523) / 8) ** 2), AXIS)
SETTINGS = {
    pp.Calibrate: {"measured": SILICON, "standard": "silicon"},
    pp.SubtractBlank: {"blank": SILICON},
    pp.Crop: {"low": 500, "high": 1800},
    pp.Resample: {"n_points": 128},
    pp.PeakNorm: {"position": 1000},
    pp.Recipe: {"steps": [pp.Despike(), pp.Crop(400), pp.SNV()]},
}
SCALE_FREE = (pp.MinMax, pp.SNV, pp.VectorNorm, pp.MeanNorm, pp.PeakNorm, pp.Recipe)


@pytest.fixture(params=CLASSES, ids=lambda kind: kind.__name__)
def step(request):
    return request.param(**SETTINGS.get(request.param, {}))


class GaussianLorentzianOnAnyAxis(pp.GaussianLorentzian):
    """scikit-learn's checks give arrays, which this step refuses; here they get an axis."""

    def _prepare(self, blocks):
        self.axis_ = np.linspace(300, 2500, self.n_features_in_)
        super()._prepare(blocks)


def expected_failures(estimator):
    if hasattr(estimator, "max_iter"):
        return {"check_transformer_n_iter": "each spectrum iterates in transform, so fit has no n_iter_"}
    return {}


@pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
@parametrize_with_checks(
    [
        kind()
        for kind in CLASSES
        # ArPLS and AirPLS share all that is checked with AsLS, and each new shape is a compilation.
        if kind not in (pp.GaussianLorentzian, pp.EMSC, pp.Calibrate, pp.SubtractBlank, pp.ArPLS, pp.AirPLS)
    ]
    + [GaussianLorentzianOnAnyAxis(anchors=((300, 2500),)), pp.EMSC(poly_order=0), pp.recipe("raman")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_spectra_keep_their_metadata_and_arrays_give_arrays(step, raw):
    result = step.fit_transform(raw)
    for field in ("labels", "groups", "names", "coordinates", "unit"):
        assert_array_equal(getattr(result, field), getattr(raw, field))
    assert not np.shares_memory(result.intensity, raw.intensity)
    for plain in (raw.intensity, pd.DataFrame(raw.intensity), raw.intensity.astype(int)):
        assert type(step.transform(plain)) is np.ndarray
        assert_array_equal(step.transform(plain), result.intensity)
    assert not jax.config.jax_enable_x64


def test_a_row_does_not_depend_on_its_neighbours(step, raw):
    together = step.fit_transform(raw).intensity
    order = np.random.default_rng(0).integers(len(raw), size=300)
    assert_allclose(step.transform(raw[order]).intensity, together[order], atol=1e-12 * np.ptp(together))
    assert_allclose(step.transform(raw[3]).intensity[0], together[3], atol=1e-6 * np.ptp(together))


@pytest.mark.parametrize("factor", [1e-14, 1e4])
def test_tiny_and_huge_intensities(step, raw, factor):
    expected = step.fit_transform(raw).intensity
    result = step.fit_transform(raw.replace(intensity=raw.intensity * factor)).intensity
    result = result if isinstance(step, SCALE_FREE) else result / factor
    assert_allclose(result, expected, atol=1e-6 * np.ptp(expected))


def test_flat_spectra_stay_flat_and_are_named(step, raw):
    intensity = raw.intensity.copy()
    intensity[2], intensity[5] = 0, 0.1
    with pytest.warns(JaxramanWarning, match="flat.*spot 2, spot 5"):
        result = step.fit_transform(raw.replace(intensity=intensity)).intensity
    assert np.isfinite(result).all()
    assert not result[2].any()
    assert np.ptp(result[5]) == 0


def test_three_short_half_precision_spectra_on_a_descending_axis(step, raw):
    few = Spectra((raw.intensity[:3, ::-20] / 4).astype(np.float16), np.linspace(2400, 300, 20))
    result = step.fit_transform(few)
    assert result.intensity.dtype == np.float32
    assert np.isfinite(result.intensity).all()
    assert (np.diff(result.axis) > 0).all()


def test_fitted_state_is_plain(step, raw):
    def is_plain(value):
        if isinstance(value, dict):
            return is_plain(list(value.values()))
        if isinstance(value, Step):
            stored = {name for name in vars(value) if name.endswith("_") or name in value.get_params()}
            return stored == set(vars(value)) and all(map(is_plain, vars(value).values()))
        if isinstance(value, list | tuple):
            return all(map(is_plain, value))
        return isinstance(value, np.ndarray | int | float | str | None)

    assert is_plain(step.fit(raw))


def test_the_function_works_in_a_callers_float32_program(step, raw):
    chain = step.fit(raw).function()
    x = np.vstack([raw.intensity[:5], np.zeros(400)]).astype(np.float32)
    expected = chain.run(x)
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 400"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: chain(x)), platforms=["cpu", "cuda", "tpu"])(batch)
    assert "f64" not in exported.mlir_module()
    result = jax.export.deserialize(exported.serialize()).call(x)
    assert_allclose(result, expected, atol=1e-4 * np.ptp(expected))

    rng = np.random.default_rng(0)
    probe, direction = rng.normal(size=expected.shape[1]), rng.normal(size=(400,))
    each = jax.vmap(jax.grad(lambda row, chain: chain(row) @ probe), (0, None))
    gradients = np.asarray(jax.jit(each, compiler_options={"xla_backend_optimization_level": 0})(x, chain))
    assert np.isfinite(gradients).all()
    # A longer step would cross the small jumps where a spectrum takes one more iteration.
    above, below = (chain.run(x[:5] + sign * 0.002 * direction) for sign in (1, -1))
    differences = (above - below) @ probe / 0.004
    errors = np.abs(gradients[:5] @ direction - differences) / np.abs(differences).max()
    # In a flat valley its float32 fit stops short, at a place that depends on the processor's rounding.
    typical, worst = (0.03, 0.1) if isinstance(step, pp.GaussianLorentzian) else (0.01, 0.01)
    assert np.median(errors) < typical and errors.max() < worst


def test_recipes_share_the_compilations_of_their_steps(raw):
    pp.Recipe([pp.Despike(), pp.AsLS(), pp.SNV()]).fit_transform(raw)
    compiled = engine._by_tiles._cache_size()
    for steps in ([pp.Despike()], [pp.Despike(), pp.SNV()], [pp.SNV(), pp.AsLS()]):
        pp.Recipe(steps).fit_transform(raw.intensity[:5])
    assert engine._by_tiles._cache_size() == compiled


def test_steps_compiled_side_by_side_are_compiled_once(raw, monkeypatch, caplog):
    monkeypatch.setattr(engine, "cores", lambda: 2)
    caplog.set_level("DEBUG", "jax._src.dispatch")
    result = pp.Recipe([pp.Resample(37), pp.MinMax()]).fit_transform(raw.intensity[:, :91])
    assert caplog.text.count("Finished XLA compilation of jit(_by_tiles)") == 2
    assert result.shape == (len(raw), 37)
    assert_allclose(np.ptp(result, axis=1), 1)


def test_rows_settings_and_instances_share_two_compilations(raw):
    for rows in (1, 2):
        pp.AsLS().fit_transform(raw[:rows])
    compiled = engine._by_tiles._cache_size()
    for rows, lam in [(1, 10), (5, 1e3), (17, "auto"), (500, np.float32(1e5))]:
        pp.AsLS(lam, p=0.1, tol=1 / rows).fit_transform(raw[np.arange(rows) % len(raw)])
    assert engine._by_tiles._cache_size() == compiled


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pp.AsLS(lam=0), "lam must be a number"),
        (pp.ArPLS(lam="big"), "lam must be a number"),
        (pp.ArPLS(lam=1e20), "lam must be a number"),
        (pp.AsLS(p=1), "p must be a number between 0 and 1"),
        (pp.AirPLS(max_iter=2.5), "max_iter must be a whole number"),
        (pp.Polynomial(poly_order=-1), "poly_order must be a whole number"),
        (pp.Despike(threshold=np.nan), "threshold must be a number"),
        (pp.SavitzkyGolay(10), "window_length must be odd"),
        (pp.SavitzkyGolay(3, 3), "window_length must be a whole number, 4 or more"),
        (pp.SavitzkyGolay(5, 1, deriv=2), "polyorder must be a whole number, 2 or more"),
        (pp.Crop(3000, 4000), "it covers 300-2500"),
        (pp.Crop(3000), "it covers 300-2500"),
        (pp.Resample(1), "n_points must be a whole number"),
        (pp.Resample(5, axis=[400, 500]), "not both"),
        (pp.Resample(axis=np.arange(100, 900)), "100-899 is needed"),
        (pp.PeakNorm(3000), "position must be on the axis"),
        (pp.GaussianLorentzian([(300, 400), (2600, 2700)]), "points from 2600 to 2700"),
        (pp.GaussianLorentzian((300, 400)), "anchors must be a list of"),
        (pp.EMSC(reference=[1, 2]), "reference must be 400 finite numbers"),
        (pp.EMSC(reference=np.ones(400)), "no bands"),
        (pp.Recipe([pp.SNV]), "steps must be a list of steps"),
    ],
)
def test_bad_settings_name_the_cause(bad, message, raw):
    with pytest.raises(InputError, match=message):
        bad.fit(raw)


@pytest.mark.parametrize(
    "needy", [pp.Crop(10, 20), pp.Resample(axis=[1, 2]), pp.PeakNorm(5), pp.recipe("endotoxin")], ids=repr
)
def test_positions_are_never_taken_for_column_numbers(needy, raw):
    with pytest.raises(InputError, match="needs the axis"):
        needy.fit(raw.intensity)

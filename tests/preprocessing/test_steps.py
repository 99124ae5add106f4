"""The one-pass steps and the recipes, against independent references."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale, normalize

import jaxraman.preprocessing as pp
from jaxraman._runtime.blocks import row_blocks
from jaxraman._runtime.mapped import is_large_and_mapped
from jaxraman._runtime.placement import as_accelerator
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.spectra import Spectra


@pytest.mark.parametrize(
    ("step", "reference"),
    [
        (pp.MinMax(), lambda y: minmax_scale(y, axis=1)),
        (pp.SNV(), lambda y: zscore(y, axis=1)),
        (pp.VectorNorm(), normalize),
        (pp.MeanNorm(), lambda y: y / np.maximum(abs(y.mean(1)), abs(y).mean(1) / 2)[:, None]),
        (pp.PeakNorm(), lambda y: y / np.abs(y.max(1, keepdims=True))),
    ],
)
@given(st.integers(0, 999), st.floats(-50, 50))
def test_scalers(step, reference, seed, offset):
    y = np.random.default_rng(seed).normal(offset, size=(3, 400))
    assert_allclose(step.fit_transform(y), reference(y), rtol=1e-9, atol=1e-12)


def test_a_mean_that_is_only_rounding_error_is_not_divided_by(raw):
    centred = pp.MeanNorm().fit_transform(zscore(raw.intensity, axis=1))
    np.testing.assert_allclose(np.abs(centred).mean(axis=1), 2, rtol=1e-5)


def test_peak_norm_searches_near_its_position():
    spectra = Spectra([9, 1, 4, 2, 7], [100, 110, 120, 130, 140])
    assert pp.PeakNorm(128).fit_transform(spectra).intensity[0, 2] == 1
    assert pp.PeakNorm(128, tolerance=0).fit_transform(spectra).intensity[0, 3] == 1


@pytest.mark.parametrize(
    ("window", "order", "deriv"), [(11, 3, 0), (11, 2, 1), (11, 4, 2), (51, 5, 1), (1, 0, 0)]
)
def test_savitzky_golay_matches_scipy(window, order, deriv, raw):
    expected = savgol_filter(raw.intensity, window, order, deriv)
    result = pp.SavitzkyGolay(window, order, deriv).fit_transform(raw.intensity)
    assert_allclose(result, expected, atol=1e-6 * np.ptp(expected))


@pytest.mark.parametrize(("low", "high"), [(500, 900), (900, 500), (None, 900), (500, None)])
def test_crop_keeps_exactly_the_points_within(low, high, raw):
    ends = sorted([low or 0, high or 9999])
    kept = (raw.axis >= ends[0]) & (raw.axis <= ends[1])
    result = pp.Crop(low, high).fit_transform(raw)
    assert_array_equal(result.axis, raw.axis[kept])
    assert_array_equal(result.intensity, raw.intensity[:, kept])


@pytest.mark.parametrize("settings", [{"n_points": 128}, {"axis": np.linspace(2500, 300, 128)}])
def test_resample_matches_numpy(settings, raw):
    result = pp.Resample(**settings).fit_transform(raw)
    assert_allclose(result.axis, np.linspace(300, 2500, 128))
    assert_allclose(result.intensity, [np.interp(result.axis, raw.axis, y) for y in raw.intensity])


def test_resample_fitted_on_an_array_moves_the_axis_of_spectra():
    result = pp.Resample(5).fit([[0, 1, 2]]).transform(Spectra([0, 2, 6], [10, 20, 40]))
    assert_allclose(result.axis, [10, 15, 20, 30, 40])


def test_emsc_matches_least_squares_on_the_training_mean(raw):
    design = np.column_stack([raw.intensity[:10].mean(0), np.vander(raw.axis / 1000, 3)])
    weights = np.linalg.lstsq(design, raw.intensity.T)[0]
    expected = (raw.intensity - (design[:, 1:] @ weights[1:]).T) / weights[0][:, None]
    assert_allclose(pp.EMSC().fit(raw[:10]).transform(raw).intensity, expected, rtol=1e-8)


def test_a_recipe_equals_its_steps_in_a_pipeline(raw):
    steps = [
        pp.Crop(400, 1900),
        pp.Recipe([pp.SavitzkyGolay(), pp.Resample(100)]),
        pp.EMSC(),
        pp.PeakNorm(800),
    ]
    result = pp.Recipe(steps).fit_transform(raw)
    assert not hasattr(steps[0], "axis_")
    expected = make_pipeline(*steps).fit_transform(raw)
    assert_array_equal(result.axis, expected.axis)
    assert_allclose(result.intensity, expected.intensity, rtol=1e-9)


def test_an_empty_recipe_copies(raw):
    result = pp.Recipe([]).fit_transform(raw.intensity)
    assert_array_equal(result, raw.intensity)
    assert not np.shares_memory(result, raw.intensity)


@pytest.mark.parametrize("name", pp.RECIPES)
def test_named_recipes_follow_spectra_onto_another_axis(name, raw):
    recipe = pp.recipe(name)
    expected = recipe.fit_transform(raw)
    finer = raw.resample(np.union1d(raw.axis, np.arange(300, 2500, 7)))
    assert_allclose(recipe.transform(finer).intensity, expected.intensity, atol=1e-6)
    assert recipe.steps[0] is not pp.recipe(name).steps[0]


def test_an_unknown_recipe_lists_the_known():
    with pytest.raises(InputError, match="raman, scdc, endotoxin, gnne"):
        pp.recipe("sers")


def test_grid_search_tunes_a_step(raw):
    marked = raw.replace(intensity=raw.intensity + 5e4 * np.outer(raw.labels, np.abs(raw.axis - 2000) < 30))
    pipeline = make_pipeline(pp.AsLS(), pp.SNV(), LogisticRegression())
    search = GridSearchCV(pipeline, {"asls__lam": [1e4, 1e6]}, cv=2, error_score="raise")
    assert search.fit(marked, marked.labels).best_score_ == 1


def test_a_mapped_file_is_read_a_block_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(row_blocks, "__defaults__", (2**16,))
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (10_000, 400))
    mapped[:] = np.arange(400) * np.arange(1, 10_001)[:, None]
    mapped[9_000] = 0
    recipe = pp.Recipe([pp.SavitzkyGolay(), pp.Resample(2)]).fit(mapped[:20])
    recipe.transform(mapped[:20])
    tracemalloc.start()
    with pytest.warns(JaxramanWarning, match="rows 9000,"):
        result = recipe.fit_transform(mapped)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < mapped.nbytes / 8
    assert_allclose(result, mapped[:, [0, -1]], atol=1e-3)


def test_the_result_for_a_large_mapped_file_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(row_blocks, "__defaults__", (2**12,))
    monkeypatch.setattr("jaxraman._runtime.mapped._LARGE_BYTES", 2**12)
    rows = np.random.default_rng(0).random((300, 40), np.float32)
    np.save(tmp_path / "x.npy", rows)
    result = pp.SNV().fit_transform(Spectra(np.load(tmp_path / "x.npy", "r"), np.arange(40))).intensity
    assert is_large_and_mapped(result) and not is_large_and_mapped(rows)
    assert_allclose(result, pp.SNV().fit_transform(rows))


def test_the_chunking_meant_for_a_gpu_gives_the_same_result(raw, monkeypatch):
    step = pp.AsLS()
    expected = step.fit_transform(raw).intensity
    monkeypatch.setattr(row_blocks, "__defaults__", (400,))
    with as_accelerator():
        assert_allclose(step.transform(raw).intensity, expected, atol=0.1)

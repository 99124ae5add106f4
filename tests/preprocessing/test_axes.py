"""Steps and models find the axis in whatever they are given, and need only the part that they keep."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import jaxraman as jr
import jaxraman.preprocessing as pp
from jaxraman.errors import InputError
from jaxraman.spectra import Spectra

ORDERS = {
    "ascending": np.arange(400),
    "descending": np.arange(400)[::-1],
    "shuffled": np.random.default_rng(0).permutation(400),
}


def table(spectra, order="ascending", spell=float):
    columns = ORDERS[order]
    return pd.DataFrame(spectra.intensity[:, columns], spectra.names, list(map(spell, spectra.axis[columns])))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("spell", [float, str])
@pytest.mark.parametrize("order", ORDERS)
def test_a_table_headed_by_numbers_is_spectra(order, spell, raw, tmp_path):
    frame = table(raw, order, spell)
    on_spectra = jr.LinearClassifier().fit(raw)
    jr.save(jr.LinearClassifier().fit(frame, raw.labels), tmp_path / "m")
    on_frame = jr.load(tmp_path / "m")
    assert_array_equal(on_frame.axis_, raw.axis)
    expected = on_spectra.predict_proba(raw)
    assert_allclose(on_spectra.predict_proba(frame), expected, atol=1e-3)
    for given in (
        raw,
        frame,
        frame.to_numpy(),
        raw.intensity,
        table(raw, "shuffled"),
        table(raw, "descending"),
    ):
        assert_allclose(on_frame.predict_proba(given), expected, atol=1e-3)


def test_a_table_on_another_axis_is_interpolated_or_refused(raw):
    step = pp.SNV().fit(raw)
    finer = raw.resample(np.union1d(raw.axis, np.arange(300, 2500, 7)))
    frame = pd.DataFrame(finer.intensity, columns=finer.axis)
    assert_allclose(step.transform(frame), step.transform(raw).intensity, atol=1e-9)
    with pytest.raises(InputError, match="300-2500 is needed"):
        step.transform(frame.iloc[:, 50:])


@pytest.mark.parametrize("headings", [range(400), [str(column) for column in range(1, 401)]])
def test_column_numbers_are_no_axis(headings, raw):
    assert pp.SNV().fit(pd.DataFrame(raw.intensity, columns=headings)).axis_ is None


@pytest.mark.parametrize("rows", [slice(None), slice(3, 4)])
def test_a_plain_array_is_never_read_backwards(rows, raw):
    backwards = raw.intensity[:, ::-1].copy()
    given = Spectra(backwards, raw.axis[::-1], raw.labels)
    for fitted_on in (given, given[np.arange(20)], raw):
        model = jr.LinearClassifier().fit(fitted_on)
        for plain in (backwards, raw.intensity, given.intensity):
            assert_allclose(model.predict_proba(plain[rows]), model.predict_proba(raw[rows]), atol=1e-5)


def test_a_model_of_a_descending_array_reads_spectra_its_own_way(raw):
    backwards = raw.intensity[:, ::-1]
    model = jr.LinearClassifier().fit(backwards, raw.labels)
    assert_allclose(model.predict_proba(raw), model.predict_proba(backwards), atol=1e-5)
    step = pp.EMSC().fit(backwards)
    assert_allclose(step.transform(raw).intensity, step.transform(backwards)[:, ::-1])


def test_an_array_whose_direction_cannot_be_told_is_refused_only_after_a_descending_fit(raw):
    noise = np.random.default_rng(0).random((20, 400))
    assert_array_equal(pp.Recipe().fit(raw).transform(noise), noise)
    with pytest.raises(InputError, match="which way"):
        pp.SNV().fit(Spectra(raw.intensity, raw.axis[::-1])).transform(noise)


@pytest.mark.parametrize("spell", [float, str])
@pytest.mark.parametrize("order", ORDERS)
def test_pandas_output_keeps_the_tables_headings(order, spell, raw):
    frame = table(raw, order, spell)
    steps = make_pipeline(pp.SavitzkyGolay(deriv=1), pp.SNV())
    expected = table(steps.fit_transform(raw), order, spell)
    pd.testing.assert_frame_equal(steps.set_output(transform="pandas").fit_transform(frame), expected)
    cropped = pp.Crop(500, 900).set_output(transform="pandas").fit_transform(frame)
    assert set(cropped.columns) == {heading for heading in frame.columns if 500 <= float(heading) <= 900}
    pd.testing.assert_frame_equal(cropped, frame[cropped.columns])


def test_pandas_output_of_spectra_and_arrays(raw):
    step = pp.Resample(5).set_output(transform="pandas")
    assert_allclose(step.fit_transform(raw).columns.astype(float), np.linspace(300, 2500, 5))
    assert list(step.fit_transform(raw.intensity).columns) == ["x0", "x1", "x2", "x3", "x4"]


@pytest.mark.parametrize("deriv", [0, 1, 2])
def test_savitzky_golay_is_exact_for_a_cubic_on_any_axis(deriv):
    gaps = np.random.default_rng(0).uniform(0.5, 1.5, 400) * np.repeat([1, 4], 200)
    gaps[300] = 500
    axis, cubic = 400 + gaps.cumsum(), np.polynomial.Polynomial([5, -2, 3e-3, -1e-6])
    result = pp.SavitzkyGolay(deriv=deriv).fit_transform(Spectra(cubic(axis), axis)).intensity[0]
    assert_allclose(result, cubic.deriv(deriv)(axis) * np.median(gaps[1:]) ** deriv, rtol=1e-6, atol=1e-7)


CROPPING = [
    [pp.Crop(600, 1700), pp.EMSC()],
    [pp.Despike(), pp.Recipe([pp.SavitzkyGolay(), pp.Crop(600, 1700)]), pp.SNV()],
    [pp.Resample(axis=np.linspace(600, 1700, 128))],
]


@pytest.mark.parametrize("steps", CROPPING, ids=repr)
def test_what_is_cropped_away_may_be_missing(steps, raw):
    recipe = pp.Recipe(steps)
    expected = recipe.fit_transform(raw).intensity
    inside = (raw.axis > 560) & (raw.axis < 1740)
    holed = raw.replace(intensity=np.where(inside, raw.intensity, np.nan))
    assert_allclose(recipe.transform(Spectra(raw.intensity[:, inside], raw.axis[inside])).intensity, expected)
    assert_allclose(recipe.function().run(holed.intensity), expected)
    assert_allclose(recipe.fit_transform(holed).intensity, expected)

    model = jr.LinearClassifier(preprocessing=recipe)
    expected = model.fit(raw).predict_proba(raw)
    for given in (holed, holed.intensity, table(raw).loc[:, 560:1740], table(holed).loc[:, 400:]):
        assert_allclose(model.predict_proba(given), expected, atol=1e-4)
    assert_allclose(model.fit(holed).predict_proba(raw), expected, atol=1e-4)
    with pytest.raises(InputError, match="is needed"):
        model.predict(table(raw).loc[:, 650:])
    holed.intensity[3, 150] = np.inf
    for use in (model.predict, model.fit):
        with pytest.raises(InputError, match=r"rows 3 \(spot 3\),"):
            use(holed)


def test_a_step_that_reads_the_whole_spectrum_before_the_crop_needs_it_all(raw):
    holed = raw.replace(intensity=np.where(raw.axis > 500, raw.intensity, np.nan))
    with pytest.raises(InputError, match="NaN"):
        pp.Recipe([pp.SNV(), pp.Crop(600, 1700)]).fit(holed)

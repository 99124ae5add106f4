"""Taking a blank or interferents out of simulated mixtures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.preprocessing import EMSC, SubtractBlank
from jaxraman.spectra import Spectra

AXIS = np.linspace(400, 1800, 400)


def bands(centres, width):
    return np.exp(-(((AXIS - np.array(centres)[:, None]) / width) ** 2) / 2).sum(0)


SAMPLE = bands([620, 850, 1003, 1080, 1300, 1445, 1660], 12)
BLANKS = {"sharp": bands([890, 1063, 1133, 1296, 1440], 9), "broad": bands([560, 1090, 1380], 70)}


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("name", BLANKS)
def test_the_fitted_scale_leaves_the_samples_overlapping_bands(name, noise):
    blank, scales = BLANKS[name], np.array([0, 0.3, 1, 5])
    own = 2 * SAMPLE + 3 * np.exp(-AXIS / 900) + np.random.default_rng(0).normal(0, noise, (4, 400))
    mixed = own + scales[:, None] * blank
    assert_allclose(SubtractBlank(blank).fit_transform(mixed), own, atol=0.025)
    plain = np.linalg.lstsq(np.column_stack([blank, np.vander(AXIS / 1000, 4)]), mixed.T)[0][0]
    assert (plain - scales > 0.1).all()


def test_a_fixed_scale_and_a_blank_without_a_shape():
    dark = np.random.default_rng(0).normal(100, 1, 400)
    assert_allclose(SubtractBlank(dark).fit_transform([SAMPLE + dark])[0], SAMPLE, atol=1e-9)
    assert_allclose(SubtractBlank(SAMPLE, scale=0.5).fit_transform([SAMPLE])[0], SAMPLE / 2)


def test_a_blank_may_come_on_another_axis_or_in_a_tables_order():
    blank, mixed = BLANKS["sharp"], Spectra(SAMPLE + BLANKS["sharp"], AXIS)
    finer = Spectra(blank, AXIS).resample(np.union1d(AXIS, np.arange(400, 1800, 3)))
    assert_allclose(SubtractBlank(finer, 1).fit_transform(mixed).intensity[0], SAMPLE, atol=1e-9)
    frame = pd.DataFrame(mixed.intensity[:, ::-1], columns=AXIS[::-1])
    for given in (blank[::-1], pd.Series(blank, AXIS)):
        step = jr.preprocessing.Recipe([SubtractBlank(given, 1)])
        assert_allclose(step.fit_transform(frame)[0], SAMPLE[::-1], atol=1e-9)
    with pytest.raises(InputError, match="blank is too short"):
        SubtractBlank(Spectra(blank[50:], AXIS[50:])).fit(mixed)


def test_emsc_with_interferents_matches_least_squares_and_is_saved(tmp_path):
    design = np.column_stack([SAMPLE, *BLANKS.values(), np.vander(AXIS / 1000, 3)])
    rng = np.random.default_rng(0)
    mixed = Spectra(rng.uniform(0.5, 2, (5, 6)) @ design.T + rng.normal(0, 0.05, (5, 400)), AXIS)
    weights = np.linalg.lstsq(design, mixed.intensity.T)[0]
    expected = (mixed.intensity - (design[:, 1:] @ weights[1:]).T) / weights[0][:, None]
    named = Spectra(list(BLANKS.values()), AXIS, names=list(BLANKS))
    for interferents in (
        BLANKS,
        named,
        named.intensity,
        {"wax": named[0], "glass": named[1], "again": named[1]},
    ):
        step = clone(EMSC(reference=Spectra(SAMPLE, AXIS), interferents=interferents))
        assert_allclose(result := step.fit_transform(mixed).intensity, expected, atol=1e-9)
        jr.save(step, tmp_path / "m")
        assert_array_equal(clone(jr.load(tmp_path / "m")).fit_transform(mixed).intensity, result)


def test_emsc_names_a_bad_interferent():
    with pytest.raises(InputError, match="interferent 'wax' must be 400 finite numbers"):
        EMSC(interferents={"wax": [1, 2]}).fit([SAMPLE])
    with pytest.raises(InputError, match="and itself, so it has no bands"):
        EMSC(interferents={"itself": SAMPLE}).fit([SAMPLE])

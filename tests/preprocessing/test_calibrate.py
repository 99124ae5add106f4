"""`Calibrate`, on simulated standards whose axis has a known error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.preprocessing import SNV, Calibrate, Crop, Recipe
from jaxraman.preprocessing.standards import STANDARDS, positions_of
from jaxraman.spectra import Spectra

AXIS = np.linspace(300, 2100, 1000)
UNLISTED = {"polystyrene": [1182, 1199], "paracetamol": [1612], "cyclohexane": [1347], "silicon": [960]}


def true_axis(shift=0.0, stretch=0.0, bow=0.0):
    return AXIS + shift + stretch * (AXIS - 1200) + bow * ((AXIS - 1200) / 900) ** 2


def lorentzians(at, centres, heights):
    return np.asarray(heights) @ (1 / (1 + ((at - np.asarray(centres)[:, None]) / 4.5) ** 2))


def measure(standard, at, seed=0, missing=0):
    """With fluorescence, noise, spikes taller than any band, and weak bands that are on no list."""
    rng = np.random.default_rng(seed)
    centres = positions_of(standard) if isinstance(standard, str) else np.asarray(standard)
    centres = rng.permutation(centres[centres < 2100])[missing:]
    unlisted = UNLISTED.get(str(standard), [])
    heights = np.r_[1, rng.uniform(0.1, 0.6, len(centres) - 1), [0.08] * len(unlisted)]
    y = (
        lorentzians(at, np.r_[centres, unlisted], heights)
        + 3 * np.exp(-at / 900)
        + rng.normal(0, 0.005, 1000)
    )
    y[rng.integers(1000, size=3)] += 4
    return Spectra(1000 * y, AXIS)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("standard", ["polystyrene", "paracetamol", "cyclohexane"])
def test_shift_stretch_and_bow_are_undone(standard, seed):
    rng = np.random.default_rng(seed)
    at = true_axis(rng.uniform(-20, 20), rng.uniform(-0.01, 0.01), rng.uniform(-5, 5))
    step = Calibrate(measure(standard, at, seed, missing=seed % 3), standard)
    # A spectrum whose intensity is its true position shows the error that is left at every point.
    left = step.fit_transform(Spectra(at, AXIS)).intensity[0] - AXIS
    assert np.abs(left[(step.bands_[0, 0] < AXIS) & (step.bands_[-1, 0] > AXIS)]).max() < 0.7
    assert 0 < step.error_ < 1
    assert_allclose(step.bands_[:, 2], step.bands_[:, 0], atol=0.7)


@pytest.mark.parametrize("standard", ["Silicon ", [520.7], [918, 1376], [400, 700, 1100, 1500, 1900]])
def test_one_band_or_a_list_of_ones_own(standard):
    at = true_axis(7.3)
    step = Calibrate(measure("silicon" if standard == "Silicon " else standard, at), standard)
    result = step.fit_transform(Spectra(lorentzians(at, [800], [1]), AXIS))
    assert_array_equal(result.axis, AXIS)
    assert_allclose(result.intensity[0], lorentzians(AXIS, [800], [1]), atol=0.025)
    assert np.isnan(step.error_) == (len(step.bands_) < 3) == ("too few" in step.summary_)


@pytest.mark.parametrize("measured", STANDARDS)
def test_a_wrong_standard_is_refused_and_the_right_one_named(measured):
    spectrum = measure(measured, true_axis(3))
    for claimed in STANDARDS.keys() - {measured}:
        with pytest.raises(InputError, match=f"does not match {claimed}.*standard='{measured}'"):
            Calibrate(spectrum, claimed).fit(spectrum)


def test_what_is_no_standard_is_refused():
    rng = np.random.default_rng(0)
    samples = [measure(rng.uniform(400, 1800, 12), AXIS, seed) for seed in range(5)]
    for sample in [*samples, Spectra(rng.normal(size=1000), AXIS), Spectra(np.ones(1000), AXIS)]:
        with pytest.raises(InputError, match="does not match"):
            Calibrate(sample).fit(sample)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"standard": "teflon"}, "one of polystyrene"),
        ({"standard": [2500, 3000]}, "No band of the given list"),
        ({"measured": np.ones(1000)}, "measured must be Spectra"),
        ({"measured": Spectra(AXIS, AXIS, unit="nm")}, "in nm"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    standard = measure("polystyrene", AXIS)
    with pytest.raises(InputError, match=message):
        Calibrate(**{"measured": standard} | settings).fit(standard)


def test_it_is_saved_with_a_recipe_that_needs_only_what_it_keeps(tmp_path):
    standard = measure("polystyrene", true_axis(5))
    recipe = Recipe([Calibrate(standard), Crop(600, 1700), SNV()]).fit(standard)
    jr.save(recipe, tmp_path / "m")
    loaded, expected = jr.load(tmp_path / "m"), recipe.transform(standard).intensity
    assert_allclose(loaded.transform(Crop(580, 1720).fit_transform(standard)).intensity, expected)
    assert_array_equal(loaded.fit_transform(standard).intensity, expected)
    assert "Calibrate(measured=<spectrum of 300-2100 cm-1>)" in repr(loaded)


def test_the_command_line_reads_the_files_that_steps_name(tmp_path, monkeypatch, capsys):
    from jaxraman.cli.preprocess import preprocess
    from jaxraman.cli.reading import Reading

    monkeypatch.chdir(tmp_path)
    at = true_axis(6)
    glass, band = lorentzians(at, [500, 1400], [1, 2]), lorentzians(at, [800], [1])
    rows = np.vstack([glass + band, 3 * glass + band, np.ones(1000), glass + band])
    jr.write(Spectra(rows, AXIS, names=["a", "b", "dead", "copy"]), "data.npz")
    jr.write(Spectra(glass, AXIS), "glass.npz")
    jr.write(measure("silicon", at), "si wafer.npz")
    steps = "SubtractBlank(glass.npz), Calibrate('si wafer.npz', standard=silicon)"
    preprocess(["data.npz"], tmp_path / "out.npz", Reading(), steps, drop_suspects=True)
    said = capsys.readouterr().out
    assert all(part in said for part in ("Dropped 2 of 4", "dead", "copy", "off by up to 6"))
    assert_allclose(jr.read("out.npz").intensity, [lorentzians(AXIS, [800], [1])] * 2, atol=0.03)
    with pytest.raises(jr.JaxramanError, match="glass"):
        preprocess(["data.npz"], tmp_path / "glass.npz", Reading(), steps)

import numpy as np
import pytest

import jaxraman as jr
from jaxraman.auto import outside
from jaxraman.auto.instruments import instrument_ids
from jaxraman.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning", "error::RuntimeWarning")
OTHER = {"axis": np.linspace(560, 1700, 260), "shift": 8, "tilt": 0.3, "gain": 1e4}


def test_a_saved_model_moves_to_an_instrument_with_another_axis(model, measure, error, tmp_path):
    standards, new = measure(10, seed=2, repeats=1, **OTHER), measure(100, seed=3, repeats=1, **OTHER)
    before = model.predict(measure(5, seed=1))
    jr.save(model, tmp_path / "m")
    jr.save(
        jr.load(tmp_path / "m").adapt(standards, standards.targets[["lactate", "glucose"]]), tmp_path / "n"
    )
    moved = jr.load(tmp_path / "n")
    np.testing.assert_array_equal(moved.axis_, OTHER["axis"])
    assert (error(moved, new) < 0.12).all()
    _, low, high, novelty = moved.assess_interval(new.intensity)
    assert np.mean((low <= new.targets) & (new.targets <= high)) > 0.75
    assert np.mean(novelty > 1) < 0.05
    assert (error(moved.adapt(measure(10, seed=4, tilt=-0.2)), measure(30, seed=5, tilt=-0.2)) < 0.12).all()
    np.testing.assert_allclose(model.adapt(standards).predict(new), moved.predict(new), atol=1e-6)
    np.testing.assert_array_equal(model.predict(measure(5, seed=1)), before)


def test_standards_that_cannot_serve_are_refused(model, measure):
    standards = measure(10, seed=2)
    in_grams = standards.targets.copy()
    in_grams.attrs = {"units": {"glucose": "g/L"}}
    for given, y, cause in [
        (standards[:4], None, "at least 3 different samples"),
        (standards, in_grams, "glucose in mM, but it was given in g/L"),
        (standards, standards.targets.rename(columns={"lactate": "urea"}), "targets are glucose.*urea"),
        (standards, np.arange(20.0), "2 targets, but 1"),
        (standards.replace(unit="nm"), None, "in nm"),
        (measure(10, axis=np.linspace(1400, 3000, 200)), None, "less than a quarter"),
        (standards.intensity[:, :150], standards.targets, "150 points"),
    ]:
        with pytest.raises(InputError, match=cause):
            model.adapt(given, y)


def test_instruments_are_evident_but_levels_are_not_instruments(measure):
    sets = [
        measure(15, seed, tilt=tilt, gain=gain)
        for seed, (tilt, gain) in enumerate([(0, 1), (0.5, 1), (0, 50)])
    ]
    x, y = np.vstack([each.intensity for each in sets]), np.vstack([each.targets for each in sets])
    ids = instrument_ids(x, y).reshape(3, 30)
    assert (ids == ids[:, :1]).all()
    assert len(set(ids[:, 0])) == 3
    assert not instrument_ids(x[:30], y[:30]).any()
    assert not instrument_ids(x[:60], np.repeat([[0.0], [1.0]], 30, axis=0)).any()


def test_held_out_instruments_that_disagree_make_the_fallback_cautious(measure):
    first, second = measure(20), measure(20, seed=1)
    x, instruments = np.vstack([first.intensity, second.intensity]), np.repeat([0, 1], 40)
    agreeing, opposed = (np.vstack([first.targets - 5, sign * (second.targets - 5)]) for sign in (1, -1))
    cautions = [outside.learn_fallback(x, y, instruments, 0)["caution"] for y in (agreeing, opposed)]
    assert cautions[1] > max(cautions[0], 2 * outside.CAUTION)

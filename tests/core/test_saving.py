import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jaxraman as jr
from jaxraman.errors import InputError, ModelFileError
from jaxraman.model import saving
from jaxraman.preprocessing import EMSC, ArPLS, Crop

RELEASED = sorted(Path(__file__).parent.glob("format_*/*.jaxraman"))


@pytest.fixture(scope="module")
def model_file(tmp_path_factory, easy):
    path = tmp_path_factory.mktemp("models") / "model.jaxraman"
    jr.save(jr.LinearClassifier().fit(easy), path)
    return path


def test_round_trip(fitted, easy, answers, tmp_path):
    jr.save(fitted, tmp_path / "model")
    loaded = jr.load(tmp_path / "model")
    np.testing.assert_array_equal(answers(loaded, easy), answers(fitted, easy))
    np.testing.assert_array_equal(loaded.axis_, easy.axis)
    np.testing.assert_array_equal(getattr(loaded, "classes_", []), getattr(fitted, "classes_", []))
    assert repr(loaded) == repr(fitted) and vars(loaded).keys() == vars(fitted).keys()


def test_a_pipeline_repeats_its_steps(easy, tmp_path):
    steps = Crop(700, 1700), ArPLS(), EMSC(), jr.LinearClassifier()
    pipeline = make_pipeline(*steps).fit(easy, easy.labels)
    jr.save(pipeline, tmp_path / "model")
    np.testing.assert_array_equal(
        jr.load(tmp_path / "model").predict_proba(easy), pipeline.predict_proba(easy)
    )


def test_column_names_and_number_labels_survive(easy, tmp_path):
    frame, codes = pd.DataFrame(easy.intensity).add_prefix("at "), np.arange(60) // 20 * 5
    jr.save(jr.LinearClassifier().fit(frame, codes), tmp_path / "model")
    np.testing.assert_array_equal(jr.load(tmp_path / "model").predict(frame), codes)


def test_a_failed_save_leaves_the_old_file(easy, tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(InputError, match="not a fitted model"):
        jr.save(jr.SCDC(), path)
    with pytest.raises(InputError, match="StandardScaler cannot be saved"):
        jr.save(make_pipeline(StandardScaler(), jr.LinearClassifier()).fit(easy, easy.labels), path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space left"):
        jr.save(jr.LinearClassifier().fit(easy), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@given(st.floats(0, 1, exclude_max=True), st.booleans(), st.integers(0, 255))
def test_a_cut_or_altered_file_is_refused_or_unharmed(model_file, easy, where, cut, mask):
    data = bytearray(model_file.read_bytes())
    position = int(where**4 * len(data))  # mostly in the header
    data[position] ^= mask
    spoilt = model_file.with_name("spoilt")
    spoilt.write_bytes(data[:position] if cut else data)
    try:
        model = jr.load(spoilt)
    except ModelFileError as error:
        assert "spoilt" in str(error)
    else:
        np.testing.assert_array_equal(model.predict_proba(easy), jr.load(model_file).predict_proba(easy))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "model", {"format": str(saving.FORMAT + 1)})
    with pytest.raises(ModelFileError, match="upgrade jaxraman"):
        jr.load(tmp_path / "model")


def test_only_estimators_are_built_from_a_file(tmp_path):
    description = json.dumps({"estimator": ["save", {"dict": []}, {"dict": []}]})
    header = {"format": "1", "model": description, "sha256": saving._digest(description, {})}
    safetensors.numpy.save_file({}, tmp_path / "model", header)
    with pytest.raises(ModelFileError, match="unknown 'save'"):
        jr.load(tmp_path / "model")


@pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_models_still_give_their_answers(path, answers):
    """These were trained on simulated spectra. Never regenerate them: every release must read them."""
    kept = np.load(path.with_name("answers.npz"))
    model, spectra = jr.load(path), jr.Spectra(kept["intensity"], kept["axis"])
    found = model.predict(spectra) if path.stem == "amounts" else answers(model, spectra)
    np.testing.assert_allclose(found, kept[path.stem], rtol=1e-3, atol=1e-3)
    if path.stem == "auto":
        np.testing.assert_allclose(jr.identify(model, spectra).novelty, kept["novelty"], atol=1e-2)


def test_in_format_1_epochs_outrank_steps():
    saved = {"estimator": ["RamanNet", {"dict": [["steps", 500], ["epochs", 3]]}, {"dict": []}]}
    assert [saving._decode(saved, {}, version).steps for version in (1, 2)] == [None, 500]

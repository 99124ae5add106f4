import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.graph import neighbours

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")


def expected_failures(estimator):
    if isinstance(estimator, jr.SCDC | jr.AutoClassifier | jr.SelfTrainingClassifier):
        return {"check_classifiers_classes": "It uses -1 as a class; here -1 marks an unlabelled spectrum."}
    return {}


@parametrize_with_checks(
    [
        jr.SCDC(steps=50),
        jr.SCDCClustering(3, steps=50),
        jr.RamanNet(steps=50),
        jr.RamanNetRegressor(steps=50),
        jr.GNNE(steps=50),
        jr.LinearClassifier(),
        jr.KernelClassifier(),
        jr.SelfTrainingClassifier(),
        jr.AutoClassifier(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def recovers(model, spectra):
    """Whether the model has found the classes, in its own way."""
    if is_classifier(model):
        return (model.predict(spectra) == spectra.labels).all()
    if hasattr(model, "predict"):
        return adjusted_rand_score(spectra.labels, model.predict(spectra)) == 1
    return (spectra.labels[neighbours(model.transform(spectra), 1)[0][:, 0]] == spectra.labels).all()


def test_new_spectra_are_placed_rightly(fitted, make_easy):
    assert recovers(fitted, make_easy(seed=1))


def test_a_seed_gives_one_model(fitted, quick, easy, answers):
    np.testing.assert_array_equal(answers(quick().fit(easy), easy), answers(fitted, easy))


def test_an_answer_does_not_depend_on_the_rows_beside_it(fitted, easy, answers):
    together = answers(fitted, easy)
    np.testing.assert_allclose(answers(fitted, easy[7]), together[[7]], atol=1e-4)
    np.testing.assert_allclose(answers(fitted, easy[np.arange(1100) % 60])[-20:], together[:20], atol=1e-4)


def test_another_axis_is_resampled(fitted, make_easy):
    assert recovers(fitted, make_easy(points=90))


def test_input_that_cannot_be_matched_is_named(fitted, easy, answers):
    spoilt = easy.intensity.copy()
    spoilt[[3, 11], 5] = np.nan
    for X, cause in [
        (easy.replace(axis=easy.axis + 200), "covers 800-2000 cm-1"),
        (easy.replace(unit="nm"), "in nm"),
        (easy.intensity[:, :50], "50 features"),
        (spoilt, "rows 3, 11"),
    ]:
        with pytest.raises(InputError, match=cause):
            answers(fitted, X)


AWKWARD = {
    "3 spectra": lambda s: s[[0, 20, 40]],
    "20 points": lambda s: s.resample(np.linspace(600, 1800, 20)),
    "a class of one": lambda s: s[:41],
    "duplicates": lambda s: s[np.repeat([0, 1, 20, 21, 40, 41], 20)],
    "constant channels": lambda s: s.replace(intensity=np.where(np.arange(64) < 6, 1, s.intensity)),
    "integers": lambda s: s.replace(intensity=(s.intensity * 1000).astype(int)),
    "float16": lambda s: s.replace(intensity=(s.intensity * 1000).astype(np.float16)),
    "1e-9": lambda s: s.replace(intensity=(s.intensity * 1e-9).astype(np.float32)),
    "1e9": lambda s: s.replace(intensity=(s.intensity * 1e9).astype(np.float32)),
    "descending axis": lambda s: s.replace(intensity=s.intensity[:, ::-1], axis=s.axis[::-1]),
    "odd labels": lambda s: s.replace(labels=["µ-大腸菌"] * 20 + ["NA"] * 20 + ["-1"] * 20),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_input_gives_the_right_result(quick, easy, answers, case):
    spectra = AWKWARD[case](easy)
    model = quick().fit(spectra)
    assert np.isfinite(answers(model, spectra)).all()
    # Without labels, nothing marks a lone spectrum as a class.
    assert recovers(model, spectra) or (not is_classifier(model) and case in ("3 spectra", "a class of one"))


def test_all_zero_rows_spoil_nothing(quick, easy, answers):
    spectra = easy.replace(intensity=easy.intensity * (np.arange(60) % 20 > 0)[:, None])
    model = quick().fit(spectra)
    assert np.isfinite(answers(model, spectra)).all()
    assert recovers(model, spectra[np.arange(60) % 20 > 0])


def test_identical_spectra_stay_finite(quick, easy, answers):
    spectra = easy.replace(intensity=np.zeros(easy.shape))
    assert np.isfinite(answers(quick().fit(spectra), spectra)).all()


@pytest.mark.parametrize("mark", [-1, None, "", np.nan, pd.NA])
def test_each_mark_of_an_unlabelled_row(easy, mark):
    labels = [label if row % 10 == 0 else mark for row, label in enumerate(easy.labels)]
    assert recovers(jr.SCDC(steps=100, random_state=0).fit(easy, labels), easy)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([-1] * 60, "no labels"),
        (["a"] * 5 + [None] * 55, "only one class, 'a'"),
        (np.linspace(0.1, 9, 60), "continuous"),
        ([0, 1], "60 spectra but 2 labels"),
        (["a", 1] * 30, "mix text and numbers"),
    ],
)
@pytest.mark.parametrize("estimator", [jr.SCDC, jr.RamanNet, jr.AutoClassifier])
def test_unusable_labels_are_named(easy, estimator, labels, cause):
    with pytest.raises(InputError, match=cause):
        estimator().fit(easy, labels)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (jr.SCDC(encoder="lstm"), "encoder takes"),
        (jr.SCDC(augmentations=["blur"]), "'blur'"),
        (jr.SCDC(steps=0), "steps must"),
        (jr.SCDC(features="pca"), "features takes"),
        (jr.SCDC(devices=99), "devices must"),
        (jr.RamanNet(learning_rate=-1), "learning_rate must"),
        (jr.SCDCClustering(61), "60 spectra"),
        (jr.GNNE(n_components=0), "n_components must"),
        (jr.AutoClassifier(models=["svm"]), "models takes"),
    ],
)
def test_unusable_settings_are_named(easy, estimator, cause):
    with pytest.raises(InputError, match=cause):
        estimator.fit(easy)


def test_grid_search_over_a_pipeline_of_spectra(easy):
    pipeline = make_pipeline(jr.preprocessing.SNV(), jr.SCDC(steps=50, random_state=0))
    search = GridSearchCV(pipeline, {"scdc__learning_rate": [0.0, 0.01]}, cv=2).fit(easy, easy.labels)
    assert (search.best_params_, search.best_score_) == ({"scdc__learning_rate": 0.01}, 1)


@pytest.mark.parametrize("term", ["supervised", "embedding", "category", "entropy", "pseudo"])
def test_each_term_can_be_switched_off(easy, term):
    history = (
        jr.SCDC(steps=50, threshold=0, random_state=0, **{"embedding_weight": 1, f"{term}_weight": 0})
        .fit(easy)
        .history_
    )
    assert [name for name, values in history.items() if not values.any()] == [term]


@pytest.mark.parametrize(
    "model",
    [
        jr.SCDC.paper(width=16, head_width=16, steps=300, learning_rate=0.003),
        jr.SCDC(encoder="windows", features="whitened spectra", steps=100),
        jr.RamanNet.paper(batch_size=16, hidden=(32, 16), window_step=8),
        jr.GNNE.paper(),
    ],
    ids=["SCDC", "windows", "RamanNet", "GNNE"],
)
def test_published_settings_and_other_encoders_learn(easy, model, descents):
    assert recovers(model.set_params(random_state=0).fit(easy), easy)


def test_paper_gives_the_published_numbers():
    scdc, ramannet, gnne = jr.SCDCClustering.paper(4), jr.RamanNet.paper(), jr.GNNE.paper(3)
    assert (scdc.encoder, scdc.batch_size, scdc.temperature, scdc.threshold) == ("conv", 32, 0.2, 0.2)
    assert (scdc.n_clusters, scdc.init, scdc.learning_rate, scdc.weight_decay) == (4, "random", 1e-3, 0)
    assert (ramannet.hidden, ramannet.batch_size, ramannet.epochs) == ((512, 256), 256, 100)
    assert (gnne.n_components, gnne.hidden, gnne.dropout, gnne.adamax) == (3, (128, 64), 0.1, True)


def test_published_clustering_trains_without_labels(easy):
    model = jr.SCDCClustering.paper(3, width=16, head_width=16, steps=100, learning_rate=0.01, random_state=0)
    assert adjusted_rand_score(easy.labels, model.fit_predict(easy)) > 0.4
    assert not model.history_["supervised"].any()


def test_ramannet_embeds_on_the_unit_sphere(easy):
    embedding = jr.RamanNet(steps=50).fit(easy).transform(easy)
    np.testing.assert_allclose(np.linalg.norm(embedding, axis=1), 1, rtol=1e-5)

from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import jaxraman as jr
from jaxraman.cli import run
from jaxraman.errors import InputError
from jaxraman.estimators import neural
from jaxraman.evaluation import frozen
from jaxraman.evaluation.catalogue import _CLASSICAL, CATALOGUE
from jaxraman.training import Fit
from tests.comparison import small

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "ignore:Graph is not fully connected")
SMALL = small.SMALL | {"random-forest": {"n_estimators": 5}}
SIZES = {"cluster": {"n_clusters": 3}, "embed": {"n_components": 2}}


def overlapping(count, classes=3, seed=0):
    """Simulated classes that overlap, on a large offset, so that a wrong weight shows in the answers."""
    codes, axis = np.arange(count) % classes, np.linspace(600, 1600, 64)
    bands = np.exp(-(((axis - 800 - 150 * codes[:, None]) / 60) ** 2))
    x = (500 + 30 * np.random.default_rng(seed).normal(bands, 0.5)).astype(np.float32)
    return jr.Spectra(x, axis, np.array(list("abcde"))[codes], targets=pd.DataFrame({"dose": x[:, 12] / 9}))


def answers(model, spectra):
    return next(getattr(model, n) for n in ("predict_proba", "predict", "transform") if hasattr(model, n))(
        spectra
    )


@parametrize_with_checks(
    [
        jr.TunedClassifier("logistic", {"C": 100}),
        jr.ClassicalClusterer(n_clusters=3),
        jr.ClassicalEmbedder(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("logistic", {"C": 100}),
        ("logistic", {"alpha": 0.3}),
        ("svm", {"kernel": "linear", "C": 10}),
        ("svm", {"kernel": "rbf", "C": 10}),
        ("svm", {"kernel": "poly", "C": 10}),
        ("random-forest", {"n_estimators": 9, "max_features": "sqrt", "min_samples_leaf": 2}),
        ("knn", {"n_neighbors": 5}),
        ("knn", {"n_neighbors": 5, "weights": "uniform"}),
        ("knn", {"n_neighbors": 5, "metric": "cosine"}),
        ("lda", {"shrinkage": 0.1}),
        ("pls-da", {"n_components": 4}),
    ],
)
def test_frozen_classifiers_answer_as_scikit_learn_does(name, settings, classes):
    train, new = overlapping(40, classes), overlapping(300, classes, seed=1)
    model = CATALOGUE[name].make(random_state=0, **settings).fit(train)
    scaling = frozen.standardising(train.intensity)
    x, new_x = ((each.intensity - scaling["mean"]) / scaling["scale"] for each in (train, new))
    live = model._trained(settings, x, np.arange(40) % classes)
    if hasattr(live, "predict_proba"):
        expected = live.predict_proba(new_x)
    else:
        scores = live.decision_function(new_x)
        expected = softmax(scores if scores.ndim == 2 else np.stack([-scores, scores], 1), axis=1)
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("kmeans", {}),
        ("gmm", {}),
        ("gmm", {"covariance_type": "spherical"}),
        ("gmm", {"covariance_type": "tied"}),
        ("pca", {}),
        ("pca", {"whiten": True}),
        ("kernel-pca", {}),
        ("isomap", {}),
    ],
)
def test_frozen_clusterers_and_maps_answer_as_scikit_learn_does(name, settings):
    train, new = (overlapping(100, seed=seed).intensity.astype(float) for seed in (0, 1))
    model = CATALOGUE[name].make(random_state=0, **SIZES[CATALOGUE[name].task], **settings).fit(train)
    live = make_pipeline(*[StandardScaler()] * (name == "kernel-pca"), model._unfitted()).fit(train)
    expected = live.predict(new) if hasattr(model, "predict") else live.transform(new)
    np.testing.assert_allclose(answers(model, new), expected, atol=1e-5 * expected.std())


@pytest.mark.parametrize("name", ["spectral", "mds", "tsne"])
def test_methods_with_no_rule_for_new_spectra_follow_their_neighbours(name):
    train = overlapping(40)
    model = CATALOGUE[name].make(random_state=0, **SIZES[CATALOGUE[name].task]).fit(train)
    own = model.labels_ if name == "spectral" else model.embedding_
    np.testing.assert_allclose(answers(model, train.intensity + 1e-3), own, atol=0.01 * own.std())
    assert set(jr.compare(name, train, folds=2)["protocol"]) == {"whole"}


def test_settings_that_arrays_cannot_follow_are_refused_by_name(tmp_path):
    model = CATALOGUE["knn"].make(metric="cosine").fit(overlapping(20))
    with pytest.raises(InputError, match="KNeighborsClassifier cannot be saved"):
        jr.save(model, tmp_path / "m")
    with pytest.raises(InputError, match="only in scikit-learn"):
        jr.export(model, tmp_path / "e")
    with pytest.raises(InputError, match="perplexed"):
        jr.compare("tsne", overlapping(20), grid={"tsne": {"perplexed": [5]}})


def untrained(jobs, *_):
    """Weights of the right shapes, without the minutes that compiling every network's training would take."""
    rng = np.random.default_rng(0)

    def drawn(path, leaf):
        values = rng.normal(0, np.prod(leaf.shape[:-1]) ** -0.5, leaf.shape).astype(leaf.dtype)
        return values if path[0].key == "params" else np.ones_like(values)

    shapes = (jax.eval_shape(partial(job.method.init, data=job.data), jax.random.key(0)) for job in jobs)
    return [Fit(jax.tree.map_with_path(drawn, {"params": own, **state}), {}) for own, state in shapes]


@pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
@pytest.mark.parametrize("name", CATALOGUE)
def test_every_model_in_the_catalogue_is_saved_and_used_by_predict(name, tmp_path, monkeypatch, descents):
    monkeypatch.setattr(neural, "train", untrained)
    train, new, task = overlapping(32), overlapping(2, seed=1), CATALOGUE[name].task
    settings = SMALL.get(name.removesuffix("-whitened"), {}) | SIZES.get(task, {})
    model = CATALOGUE[name].make(random_state=0, **settings).fit(train)
    expected = answers(model, new).reshape(2, -1)[:, 0]
    jr.save(model, tmp_path / "m")
    jr.write(new.replace(labels=None, targets=None), tmp_path / "new.npz")
    assert not run(["predict", *(str(tmp_path / n) for n in ("m", "new.npz")), "-o", str(tmp_path / "o.csv")])
    column = {"classify": "p_a", "regress": "dose", "cluster": "cluster", "embed": "dimension_1"}[task]
    found = pd.read_csv(tmp_path / "o.csv")[column]
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("name", _CLASSICAL)
def test_saved_classical_models_are_traced_and_exported_with_their_preprocessing(name, tmp_path):
    train, new, task = overlapping(36), overlapping(9, seed=1), CATALOGUE[name].task
    settings = SMALL.get(name, {}) | SIZES.get(task, {})
    steps = {} if task == "regress" else {"preprocessing": jr.preprocessing.SNV()}
    model = CATALOGUE[name].make(random_state=0, **settings, **steps).fit(train)
    jr.save(model, tmp_path / "m")
    loaded, expected = jr.load(tmp_path / "m"), answers(model, new)
    np.testing.assert_array_equal(answers(loaded, new), expected)
    traced = np.array(jax.jit(lambda predict, x: predict(x))(loaded.predictor(), new.intensity))
    np.testing.assert_allclose(
        traced.argmax(1) if task == "cluster" else traced, expected, atol=2e-3 * expected.std()
    )
    jr.export(loaded, tmp_path / "e")

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import jaxraman as jr
from jaxraman.evaluation import classical
from jaxraman.evaluation.catalogue import CATALOGUE
from tests.comparison.small import peaks


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("each", "classes"), [(1, 2), (1, 3), (2, 3), (5, 2)])
@pytest.mark.parametrize("name", classical.FAMILIES)
def test_tuning_copes_with_few_labels(name, each, classes):
    names = np.array(["a", "b", "c"], object)
    x, labels = peaks(each, classes)
    fewer_trees = {"n_estimators": 25} if name == "random-forest" else {}
    model = CATALOGUE[name].make(random_state=0, **fewer_trees).fit(x, names[labels])
    new, truth = peaks(10, classes, seed=1)
    assert np.mean(model.predict(new) == names[truth]) >= (0.6 if fewer_trees else 1)
    probabilities = model.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(new))


@pytest.mark.parametrize("carried", [False, True])
def test_inner_folds_keep_groups_whole(monkeypatch, carried):
    x, labels = peaks(12)
    groups = np.arange(36) // 4
    made = []
    make_folds = classical.make_folds
    monkeypatch.setattr(classical, "make_folds", lambda *given: made.append(make_folds(*given)) or made[0])
    model = CATALOGUE["knn"].make(random_state=0)
    model.fit(jr.Spectra(x, np.arange(40.0), labels, groups)) if carried else model.fit(x, labels, groups)
    assert len(made[0].splits) == 3
    assert not any(set(groups[train]) & set(groups[test]) for train, test in made[0].splits)


def test_tuning_finds_the_kernel_and_leaves_given_settings_alone():
    x = np.random.default_rng(0).normal(size=(90, 2))
    ring = np.linalg.norm(x, axis=1) > 1.2
    assert CATALOGUE["svm"].make().fit(x, ring).best_params_["kernel"] == "rbf"
    assert CATALOGUE["svm"].make(kernel="linear").fit(x, ring).best_params_["kernel"] == "linear"


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
@pytest.mark.parametrize("name", ["kmeans", "gmm", "spectral"])
def test_classical_clusterers(name):
    x, labels = peaks(15)
    assert adjusted_rand_score(labels, CATALOGUE[name].make(n_clusters=3, random_state=0).fit_predict(x)) == 1


@pytest.mark.parametrize("name", ["pca", "kernel-pca", "mds", "isomap", "tsne"])
def test_classical_embeddings(name):
    x, _ = peaks(12)
    assert CATALOGUE[name].make(n_components=5, random_state=0).fit_transform(x).shape == (36, 5)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_entry_takes_what_a_sweep_passes(name):
    entry = CATALOGUE[name]
    size = {"cluster": {"n_clusters": 3}, "embed": {"n_components": 3}}.get(entry.task, {})
    model = clone(entry.make(random_state=7, **size))
    assert model.get_params().get("random_state", 7) == 7
    assert not size or 3 in (getattr(model, "n_clusters", None), getattr(model, "n_components", None))


def test_swept_values_reach_a_neural_method():
    model = CATALOGUE["fixmatch-whitened"].make(threshold=0.5, steps=7, precision="float32")
    assert (model.settings["threshold"], model.settings["steps"], model.precision) == (0.5, 7, "float32")
    assert (model.features, model._given()["learning_rate"]) == (jr.SCDC().features, jr.SCDC().learning_rate)
    assert CATALOGUE["fixmatch"].make().features == "spectra"

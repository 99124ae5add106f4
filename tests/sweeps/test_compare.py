import importlib
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.manifold import trustworthiness
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import jaxraman as jr
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.evaluation import Holdout
from jaxraman.spectra.checking import SpectralEstimator
from jaxraman.spectra.folds import make_folds
from jaxraman.spectra.labels import encode_labels


class Spy(ClassifierMixin, BaseEstimator):
    fits: ClassVar[list] = []

    def __init__(self, fails=False, random_state=None):
        self.fails, self.random_state = fails, random_state

    def fit(self, X, y):
        if self.fails:
            raise MemoryError("no\nroom")
        self.fits.append({"X": X, "y": y})
        return self

    def predict(self, X):
        self.fits[-1]["test"] = X
        return np.zeros(len(X), int)


class SpectralSpy(Spy, SpectralEstimator):
    pass


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


def splits_of(spectra, count):
    return make_folds(spectra.intensity, encode_labels(spectra.labels)[1], spectra.groups, count).splits


def rows_of(X):
    return {row.tobytes() for row in np.asarray(X)}


def test_any_estimator_scores_as_scikit_learn_has_it(spectra):
    methods = [KNeighborsClassifier(), RidgeClassifier()]
    table = jr.compare(methods, spectra, folds=3, preprocessing=StandardScaler())
    for method, (_, rows) in zip(methods, table.groupby("method"), strict=True):
        pipeline = make_pipeline(StandardScaler(), method)
        expected = cross_val_score(pipeline, spectra.intensity, spectra.labels, cv=splits_of(spectra, 3))
        assert rows["accuracy"].tolist() == pytest.approx(expected)
    assert table["auroc"].isna().tolist() == [False] * 3 + [True] * 3


def test_no_test_spectrum_group_or_withheld_label_reaches_a_fit(spectra, fits):
    table = jr.compare([SpectralSpy(), Spy()], spectra[np.r_[:72, :10]], budgets=2, folds=3, seeds=2)
    assert table["n_labelled"].tolist() == [6] * 12
    for ours, theirs in zip(fits[:6], fits[6:], strict=True):
        assert ours["X"].labels is ours["test"].labels is None
        assert not rows_of(ours["X"]) & rows_of(ours["test"])
        assert not set(ours["X"].groups) & set(ours["test"].groups)
        assert np.array_equal(ours["X"].intensity[ours["y"] >= 0], theirs["X"])
    assert fits[0]["X"] is fits[3]["X"]
    assert not np.array_equal(fits[0]["y"], fits[3]["y"])


def test_an_estimator_that_overwrites_its_input_harms_no_other(spectra):
    greedy = make_pipeline(StandardScaler(copy=False), FunctionTransformer(np.sign), KNeighborsClassifier())
    both = jr.compare([greedy, GaussianNB()], spectra, folds=2)
    assert both["log_loss"].tolist()[2:] == jr.compare(GaussianNB(), spectra, folds=2)["log_loss"].tolist()


def test_a_holdout_is_one_split_without_copies_on_the_training_axis(spectra, fits, tmp_path):
    jr.write(spectra[np.r_[1:72:2, 0]], tmp_path / "test.npz")
    table = jr.compare(Spy(), {"fixed": Holdout(spectra[::2].replace(groups=None), tmp_path / "test.npz")})
    assert table[["data", "fold", "n_train", "n_test"]].to_numpy().tolist() == [["fixed", 0, 35, 37]]
    assert not rows_of(fits[0]["X"]) & rows_of(fits[0]["test"])
    jr.compare(Spy(), Holdout(spectra[::2].resample(spectra.axis[5:40]), spectra[1::2].replace(groups=None)))
    assert np.allclose(fits[1]["test"], spectra.intensity[1::2, 5:40])


def test_files_of_one_name_stay_apart(spectra, tmp_path):
    paths = [tmp_path / "a.npz", tmp_path / "a.csv", tmp_path / "b.npz"]
    for path in paths:
        jr.write(spectra, path)
    assert list(jr.compare(Spy(), paths, folds=2)["data"].unique()) == [*map(str, paths[:2]), "b"]


def test_clusterers_share_the_protocol_that_all_of_them_can_follow(spectra):
    refitted = jr.compare("kmeans", spectra, folds=2)
    (train, test), _ = splits_of(spectra, 2)
    found = KMeans(3, n_init=10, random_state=0).fit(spectra[train]).predict(spectra[test])
    assert refitted["nmi"][0] == pytest.approx(normalized_mutual_info_score(spectra.labels[test], found))
    whole = jr.compare(["kmeans", "spectral"], spectra, folds=2)
    found = KMeans(3, n_init=10, random_state=0).fit_predict(spectra)
    assert whole["protocol"].tolist() == ["whole"] * 2
    assert whole["nmi"][0] == pytest.approx(normalized_mutual_info_score(spectra.labels, found))


@pytest.mark.parametrize("protocol", ["whole", "refit"])
def test_embeddings_are_scored_by_a_forest_and_trustworthiness(spectra, protocol):
    table = jr.compare("pca", spectra, folds=2, dimensions=3, protocol=protocol)
    x, (train, test) = spectra.intensity, splits_of(spectra, 2)[0]
    points = PCA(3, random_state=0).fit(x if protocol == "whole" else x[train]).transform(x)
    forest = RandomForestClassifier(random_state=0).fit(points[train], spectra.labels[train])
    assert table["accuracy"][0] == pytest.approx(forest.score(points[test], spectra.labels[test]))
    kept = np.average(table["trustworthiness"], weights=table["n_test"])
    assert kept == pytest.approx(
        trustworthiness(x, points, n_neighbors=15), abs=1e-6 if protocol == "whole" else 0.02
    )


def test_the_store_gives_back_only_what_is_unchanged(spectra, fits, tmp_path):
    def refits(method=None, data=spectra, **changes):
        fits.clear()
        table = jr.compare(method or Spy(), data, **{"folds": 2, "store": tmp_path} | changes)
        return len(fits), table

    (first, table), (second, again) = refits(), refits()
    assert (first, second, refits(seeds=2)[0]) == (2, 0, 2)
    pd.testing.assert_frame_equal(again, table, check_exact=True)
    nudged = spectra.intensity.copy()
    nudged[5, 5] += 1
    for change in [
        {"data": spectra.replace(intensity=nudged)},
        {"data": spectra.replace(labels=np.roll(spectra.labels, 1))},
        {"data": spectra.replace(groups=None)},
        {"method": Spy(fails=None)},
        {"budgets": 3},
        {"preprocessing": StandardScaler()},
        *[{"preprocessing": FunctionTransformer(lambda x: x)}] * 2,
    ]:
        assert refits(**change)[0] == 2, change
    for path in tmp_path.glob("*.json"):
        path.write_text(path.read_text().replace("0.3", "0.9") + " ")
    assert refits()[1].equals(table)


def test_edited_code_is_run_again(spectra, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB):\n    pass\n"
    (tmp_path / "my_method.py").write_text(source)

    module = importlib.import_module("my_method")
    before = jr.compare(module.Mine(), spectra, folds=2, store=tmp_path / "store")
    (tmp_path / "my_method.py").write_text(source.replace("pass", "predict = lambda self, X: [9] * len(X)"))
    after = jr.compare(importlib.reload(module).Mine(), spectra, folds=2, store=tmp_path / "store")
    assert before["accuracy"].min() > after["accuracy"].max() == 0


def test_a_failed_fit_is_recorded_and_tried_again(spectra, tmp_path):
    with pytest.warns(JaxramanWarning, match="2 of 4 fits failed"):
        table = jr.compare(Spy(), spectra, folds=2, grid={"Spy": {"fails": [True, False]}}, store=tmp_path)
    assert table["error"].tolist() == ["MemoryError: no room"] * 2 + [""] * 2
    assert table["accuracy"].isna().tolist() == [True, True, False, False]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_class_that_cannot_be_tested_is_named(spectra):
    with pytest.warns(JaxramanWarning, match="test rare"):
        jr.compare(Spy(), spectra.replace(labels=["rare", *spectra.labels[1:]], groups=None))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"methods": "svn"}, "no method called 'svn'"),
        ({"methods": [Spy(), Spy()]}, "Two methods are called Spy"),
        ({"methods": GaussianNB}, "an instance"),
        ({"methods": "tsne", "protocol": "refit"}, "cannot place new spectra"),
        ({"grid": {"fails": [True]}}, "goes by method"),
        ({"grid": {"Spy": {"fail": [True]}}}, "settings of Spy.*'fail'"),
        ({"grid": {"Spy": {"fails": [lambda: 1, lambda: 2]}}}, "two points read"),
        ({"data": np.eye(4)}, "not ndarray"),
        ({"data": jr.Spectra(np.eye(4), range(4))}, "no labels"),
        ({"data": jr.Spectra(np.eye(4), range(4), list("aabb"), list("xxyy"))}, "two groups each"),
        ({"budgets": 1.5}, "label budget"),
        ({"budgets": "some"}, "label budget"),
        ({"folds": 1}, "folds must"),
        ({"seeds": 0}, "seeds takes"),
        ({"stack": 0}, "stack takes"),
    ],
)
def test_bad_input_is_refused_before_any_fit(spectra, fits, changes, cause):
    with pytest.raises(InputError, match=cause):
        jr.compare(**{"methods": Spy(), "data": spectra} | changes)
    assert not fits

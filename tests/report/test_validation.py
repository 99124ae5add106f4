import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

import jaxraman as jr
from jaxraman.evaluation import Validation, intervals
from jaxraman.spectra.folds import make_folds

CLASS_DAYS = [f"{name}/day{day}" for name in "ab" for day in (1, 2, 3)]


def pool_use(pool, groups=CLASS_DAYS):
    """For each fold, the groups tested and whether the one unlabelled row is trained on."""
    groups, codes = np.array([*groups, pool], object), np.array([0, 0, 0, 1, 1, 1, -1])
    folds = make_folds(np.eye(7), codes, groups, 3)
    assert len(folds.splits) == 3
    return [(set(groups[test]), 6 in train) for train, test in folds.splits], folds.remarks


@pytest.mark.parametrize(
    "pool", [None, "", "unlabelled", "Unknown", "a/unlabelled", "unlabelled/monday", "unlabelled/plate7"]
)
def test_a_pool_that_may_be_of_any_group_is_never_trained_on(pool):
    uses, remarks = pool_use(pool)
    assert not any(used for _, used in uses) and "1 of the unlabelled" in remarks[0]


@pytest.mark.parametrize("pool", ["unlabelled/day3", "_unlabeled/Day 03", "day3"])
def test_a_pool_is_held_out_with_its_namesakes(pool):
    uses, remarks = pool_use(pool)
    assert all(used != bool(tested & {"a/day3", "b/day3"}) for tested, used in uses) and remarks
    assert sum(used for _, used in uses) == 2


@pytest.mark.parametrize(
    ("pool", "groups"),
    [("unlabelled/day4", CLASS_DAYS), ("a/day4", CLASS_DAYS), ("Zoe", list("uvwxyz")), (9, range(6))],
)
def test_a_pool_that_is_apart_is_kept(pool, groups):
    uses, remarks = pool_use(pool, groups)
    assert all(used for _, used in uses) and not remarks


class Memory(ClassifierMixin, BaseEstimator):
    """The label of the nearest labelled spectrum."""

    def fit(self, X, y):
        self.x_, self.y_, self.classes_ = np.asarray(X)[y >= 0], y[y >= 0], np.unique(y[y >= 0])
        return self

    def predict_proba(self, X):
        distances = np.linalg.norm(np.asarray(X)[:, None] - self.x_, axis=2)
        return np.eye(len(self.classes_))[self.y_[distances.argmin(axis=1)]]


@pytest.fixture(scope="module")
def lottery():
    """Three spectra from each of 40 patients, whose labels are drawn by lot."""
    rng, who = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    intensity = rng.normal(size=(40, 20))[who] + rng.normal(0, 0.01, (120, 20))
    labels = np.array(["ill", "well"])[rng.permutation(40) % 2][who]
    return jr.Spectra(intensity, np.arange(20), labels, who.astype(object))


def test_labelled_spectra_with_no_group_do_not_pass_for_groups(lottery):
    third = np.arange(120) % 3 == 0
    few = jr.validate(Memory(), lottery.replace(groups=np.where(third, None, lottery.groups)))
    assert few.score.value < 0.7 and not third[few.rows].any()
    assert "40 groups" in few.protocol and "40 of the labelled spectra have no group" in few.protocol
    most = jr.validate(Memory(), lottery.replace(groups=["repeat"] + [None] * 119))
    assert "split by spectrum, as most have no group" in most.protocol and most.by_sample is None


def test_repeats_average_the_deals_and_do_not_pass_for_more_data(lottery):
    single = [jr.validate(Memory(), lottery, 3, seed).score for seed in range(3)]
    result = jr.validate(Memory(), lottery, 3, repeats=3)
    assert result.score.value == pytest.approx(np.mean([score.value for score in single]))
    assert result.score.high - result.score.low > 0.2
    table = result.predictions
    assert list(table) == [
        "name",
        "group",
        "repeat",
        "fold",
        "label",
        "predicted",
        "confidence",
        "p_ill",
        "p_well",
    ]
    assert (table.groupby(["repeat", "group"]).fold.nunique() == 1).all() and len(table) == 360
    assert (table.label == lottery.labels[table.name]).all()
    assert len(result.by_sample.rows) == 120 and result.by_sample.by_class.tested.sum() == 40


def test_scores_by_class_and_sample_are_scikit_learns(lottery):
    result = jr.validate(jr.LinearClassifier(), lottery.replace(labels=np.arange(120) // 2 % 3), 3)
    means = result.predictions.groupby(["group", "label"])[["p_0", "p_1", "p_2"]].mean()
    truth, chances = means.index.get_level_values("label"), means.to_numpy()
    samples = result.by_sample
    assert samples.score.value == pytest.approx(balanced_accuracy_score(truth, chances.argmax(axis=1)))
    for code, row in samples.by_class.iterrows():
        inside, called = truth == code, chances.argmax(axis=1) == code
        assert row.sensitivity == pytest.approx(recall_score(inside, called))
        assert row.specificity == pytest.approx(recall_score(~inside, ~called))
        assert row.auc == pytest.approx(roc_auc_score(inside, chances[:, code]))


def test_one_wrong_spectrum_does_not_make_six_patients_many():
    groups = np.repeat(np.arange(6), 100)
    truth = groups % 2
    perfect, nearly = (
        intervals.balanced_accuracy(truth, np.where(np.arange(600) < wrong, 1, truth), groups)
        for wrong in (0, 2)
    )
    assert nearly.low == pytest.approx(perfect.low, abs=0.02)
    assert perfect.low == pytest.approx(binomtest(6, 6).proportion_ci(method="wilson").low)


@pytest.mark.parametrize("each", [1, 20])
def test_the_intervals_of_a_class_cover_the_truth(each):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), each)
    truth, rows, covered = groups % 2, np.arange(len(groups)), []
    for _ in range(200):
        odds = 0.8 * rng.normal(size=30)[groups] + 0.6 * rng.normal(size=len(groups)) + 2 * truth - 1
        chances = np.column_stack([-odds, odds])
        row = Validation(np.arange(2), rows, truth, groups, chances, None, "").by_class.iloc[1]
        true = {"sensitivity": norm.cdf(1), "specificity": norm.cdf(1), "auc": norm.cdf(2**0.5)}
        covered.append([row[f"{name}_low"] <= value <= row[f"{name}_high"] for name, value in true.items()])
    assert (np.mean(covered, axis=0) > 0.92).all() and row.auc_high - row.auc_low < 0.45

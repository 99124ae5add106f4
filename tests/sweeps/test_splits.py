import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, root_mean_squared_error

import jaxraman as jr
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.evaluation import Holdout
from jaxraman.tasks.amounts import Amounts, regression_scores

PATIENT = np.repeat(np.arange(40), 3)


@pytest.fixture(scope="module")
def by_lot():
    """Simulated patients whose labels and amounts are drawn by lot, so that only a leak can score."""
    rng = np.random.default_rng(0)
    intensity = rng.normal(size=(40, 60)).cumsum(axis=1)[PATIENT] + rng.normal(0, 0.05, (120, 60))
    labels, amounts = rng.permutation(40)[PATIENT] % 2, rng.random(40)[PATIENT]
    return jr.Spectra(intensity, np.arange(60), labels, PATIENT, targets=amounts)


@pytest.mark.parametrize("spelling", [int, str, float])
def test_a_holdouts_test_patients_are_not_trained_on(by_lot, spelling):
    tested = (np.arange(120) % 3 == 0) & (PATIENT < 24)
    test = by_lot[tested].replace(groups=PATIENT[tested].astype(spelling).astype(object))
    with pytest.warns(JaxramanWarning, match="48 training spectra were left out"):
        row = jr.compare("knn", Holdout(by_lot[~tested], test)).iloc[0]
    assert (row.n_train, row.n_groups) == (48, 24) and row.balanced_accuracy < 0.75


def test_a_holdout_that_shares_every_group_is_refused(by_lot):
    with pytest.raises(InputError, match=r"Too little is left.*--group-column none"):
        jr.compare("knn", Holdout(by_lot[::3], by_lot[1::3]))


def test_without_groups_equal_amounts_stay_in_one_fold(by_lot):
    table = jr.compare(Ridge(), by_lot.replace(groups=None))
    assert table.n_groups.sum() == 40 and table.relative_rmse.mean() > 0.9


@given(st.integers(0, 10_000), st.booleans())
def test_no_sample_or_copy_straddles_a_split_of_amounts(seed, grouped):
    rng = np.random.default_rng(seed)
    identity, sample = rng.integers(50, size=60), rng.integers(15, size=60)
    amounts = np.where(rng.random((15, 2)) < 0.1, np.nan, rng.random((15, 2)))[sample]
    folds = Amounts().folds(identity[:, None] * np.ones(4), amounts, sample if grouped else None, seed=seed)
    tested = np.concatenate([test for _, test in folds.splits])
    np.testing.assert_array_equal(np.sort(tested), np.flatnonzero(np.isfinite(amounts).any(axis=1)))
    for train, test in folds.splits:
        assert not set(identity[train]) & set(identity[test]) and not set(sample[train]) & set(sample[test])


def test_regression_scores_are_scikit_learns():
    truth, predicted = np.random.default_rng(0).random((2, 30, 3))
    scores = regression_scores(np.vstack([truth, [np.nan] * 3]), np.vstack([predicted, [9] * 3]))
    assert scores["rmse"] == pytest.approx(root_mean_squared_error(truth, predicted))
    assert scores["r2"] == pytest.approx(r2_score(truth, predicted))


def test_networks_learn_amounts_in_a_stack_though_some_are_missing():
    rng = np.random.default_rng(0)
    amounts, bands = rng.random((120, 2)) * [1, 1000], np.exp(-(((np.arange(60) - np.c_[[20, 40]]) / 4) ** 2))
    intensity = amounts / [1, 1000] @ bands + rng.normal(0, 0.01, (120, 60))
    spectra = jr.Spectra(
        intensity, np.arange(60), targets=np.where(rng.random((120, 2)) < 0.2, np.nan, amounts)
    )
    model = jr.RamanNetRegressor(steps=200)
    table = jr.compare(model, spectra, folds=2, seeds=2, stack=4, devices=None)
    assert table.relative_rmse.nunique() == 4
    assert (table.task == "regress").all() and table.relative_rmse.max() < 0.3

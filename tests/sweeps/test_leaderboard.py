import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxraman.errors import InputError
from jaxraman.evaluation import leaderboard


def results(metric="balanced_accuracy", n_test=10_000, data="d", n_groups=None, **methods):
    """A sweep's table, from each method's ``(folds, seeds)`` scores."""
    fixed = {"task": "classify", "data": data, "budget": "5", "dimensions": pd.NA, "protocol": "refit"}
    sizes = {"n_train": 4 * n_test, "n_test": n_test, "n_groups": n_groups or n_test, "n_labelled": 10}
    return pd.DataFrame(
        {**fixed, "method": name, "settings": "", "seed": seed, "fold": fold, **sizes, metric: score}
        | {"error": "failed" if np.isnan(score) else ""}
        for name, scores in methods.items()
        for (fold, seed), score in np.ndenumerate(np.reshape(scores, (len(scores), -1)))
    )


SCORES = np.array([0.5, 0.7, 0.6, 0.8, 0.65])


def test_the_interval_is_nadeau_and_bengios_however_many_seeds_repeat_it():
    expected = stats.t.interval(0.95, 4, SCORES.mean(), SCORES.std(ddof=1) * (1 / 5 + 1 / 4) ** 0.5)
    for scores in (SCORES, np.tile(SCORES[:, None], 50)):
        assert leaderboard(results(a=scores))[["low", "high"]].iloc[0].tolist() == pytest.approx(expected)


def test_pairing_finds_a_difference_that_the_intervals_hide():
    board = leaderboard(results(a=SCORES, b=SCORES + [0.05, 0.04, 0.06, 0.05, 0.05]))  # noqa: RUF005
    best, other = board.itertuples()
    assert (best.method, other.versus) == ("b", "b")
    assert best.low < other.mean < best.mean < other.high
    assert other.difference_low < -0.05 < other.difference_high < 0
    assert leaderboard(results(a=SCORES, b=SCORES + 0.1), baseline="a")["difference"][0] == pytest.approx(0.1)


def test_equal_methods_are_seldom_called_different():
    random = np.random.default_rng(0)
    tables = [
        results(data=f"d{trial}", **{name: 0.7 + random.normal(0, 0.05, 5) for name in "abcd"})
        for trial in range(40)
    ]
    board = leaderboard(pd.concat(tables))
    assert board[board["difference_high"] < 0]["data"].nunique() <= 2


def test_agreeing_folds_of_few_spectra_prove_little():
    board = leaderboard(results(n_test=4, a=np.ones(5), b=np.full(5, 0.95)))
    assert board["low"][0] == pytest.approx(20 / (20 + 1.96**2), abs=1e-4)
    assert board["difference_high"][1] > 0


@pytest.mark.parametrize("scores", [[1, 1, 1], [1, 0.995, 0.998], [[1, 0.995, 0.998]]])
def test_six_patients_are_six_however_many_spectra_they_gave(scores):
    folds = len(scores)
    board = leaderboard(results(n_groups=6 // folds, a=scores, b=np.array(scores) - 0.03))
    assert board["low"][0] == pytest.approx(
        stats.binomtest(6, 6).proportion_ci(method="wilson").low, abs=0.02
    )
    assert board["difference_high"][1] > 0


@pytest.mark.parametrize(("metric", "widest"), [("balanced_accuracy", 1), ("mcc", 2)])
def test_intervals_stay_within_possible_values(metric, widest):
    board = leaderboard(results(metric, n_groups=2, a=[1, 0.5], b=[0.5, 0.6]), metric)
    assert (board["difference_low"][1], board["difference_high"][1]) == (-widest, widest)
    assert (board["low"][0], board["high"][0]) == (1 - widest, 1)


def test_one_split_says_that_only_seeds_vary_and_no_variation_gives_no_interval():
    board = leaderboard(results("mcc", a=[[0.5, 0.6, 0.7]], b=[[0.4, 0.4, 0.4]]), "mcc")
    assert board["over"].tolist() == ["seeds"] * 2
    assert board["low"].isna().tolist() == [False, True]


def test_failing_on_the_hard_fold_wins_nothing():
    board = leaderboard(results(a=[np.nan, 0.9, 0.9], b=[0.2, 0.9, 0.9], c=[np.nan] * 3))
    assert board[["method", "failed"]].to_numpy().tolist() == [["b", 0], ["a", 1], ["c", 3]]
    assert board["difference"][1] == 0


def test_data_sets_weigh_equally_and_a_low_log_loss_wins():
    table = pd.concat(
        [results("log_loss", a=[1, 1], b=[2, 2]), results("log_loss", data="e", a=[3] * 4, b=[4] * 4)]
    )
    overall = leaderboard(table, "log_loss").query("over == 'data sets'")
    assert overall[["method", "mean"]].to_numpy().tolist() == [["a", 2], ["b", 3]]


def test_a_table_read_back_from_csv_ranks_the_same():
    table = results(a=SCORES, b=SCORES[::-1] - 0.1)
    again = leaderboard(pd.read_csv(io.StringIO(table.to_csv(index=False))))
    pd.testing.assert_frame_equal(again.drop(columns="budget"), leaderboard(table).drop(columns="budget"))
    with pytest.raises(InputError, match="they have balanced_accuracy"):
        leaderboard(table, "seed")

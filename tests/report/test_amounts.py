import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress
from sklearn.metrics import r2_score, root_mean_squared_error

import jaxraman as jr
from jaxraman.evaluation import AmountValidation, intervals


@pytest.fixture(scope="module")
def result():
    """Three replicates of 20 samples; the second target is missing in some, and sample 7 is mislabelled."""
    rng, who = np.random.default_rng(0), np.repeat(np.arange(20), 3)
    truth = np.column_stack([who // 2, rng.uniform(1, 5, 20)[who]])
    predicted = 0.9 * truth + rng.normal(0, 0.3, truth.shape)
    truth[who == 7, 1] += 9
    truth[who > 16, 1] = np.nan
    ends = predicted[..., None] + [-0.5, 0.5]
    about = pd.DataFrame({"name": np.arange(60), "group": [f"s{each}" for each in who]})
    targets = {"glucose": "mM", "acetate": ""}
    return AmountValidation(targets, np.arange(60), truth, who, predicted, predicted + 1, ends, "", about)


def test_the_figures_of_merit_match_independent_ones(result):
    relative = []
    for column, row in result.by_target.iterrows():
        known = np.isfinite(result.truth[:, column])
        truth, found = result.truth[known, column], result.predicted[known, column]
        rmse = root_mean_squared_error(truth, found)
        expected = [rmse, np.mean(found - truth), r2_score(truth, found), truth.std() / rmse]
        assert row[["rmse", "bias", "r2", "rpd"]].tolist() == pytest.approx(expected)
        assert row.coverage == pytest.approx(np.mean(abs(found - truth) <= 0.5))
        assert row.baseline_bias == pytest.approx(row.bias + 1) and row.rmse_low < rmse < row.rmse_high
        relative.append(rmse / truth.std())
    assert result.score.value == pytest.approx(np.mean(relative))
    means = result.predicted.reshape(20, 3, 2).mean(axis=1)
    np.testing.assert_allclose(result.by_sample.predicted, means)


def test_the_detection_limit_needs_blanks(result):
    slope = linregress(result.truth[:, 0], result.predicted[:, 0]).slope
    blanks = root_mean_squared_error(np.zeros(6), result.predicted[:6, 0])
    assert result.by_target.detection_limit.tolist() == pytest.approx(
        [3.3 * blanks / slope, np.nan], nan_ok=True
    )


def test_a_wrong_reference_is_the_suspect(result):
    assert result.suspects()[["sample", "target"]].to_numpy().tolist() == [["s7", "acetate"]]


def test_the_interval_of_the_rmse_covers_the_truth_when_samples_differ():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(25), 10)
    draws = (0.8 * rng.normal(size=(25, 1))[who] + 0.6 * rng.normal(size=(250, 1)) for _ in range(300))
    scores = [intervals.root_mean_square(errors, who) for errors in draws]
    assert 0.9 < np.mean([score.low <= 1 <= score.high for score in scores]) < 0.99


def test_the_figures_show_each_prediction_and_each_groups_mean_error(result):
    points = jr.report.plot_predicted(result, "glucose").collections[0].get_offsets()
    np.testing.assert_allclose(points, np.column_stack([result.truth[:, 0], result.predicted[:, 0]]))
    errors = (result.predicted - result.truth)[:, 0]
    means = jr.report.plot_residuals(result, by=np.arange(60) < 30).lines[-1].get_ydata()
    np.testing.assert_allclose(means, [errors[30:].mean(), errors[:30].mean()])

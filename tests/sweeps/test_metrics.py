import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import manifold, metrics

from jaxraman.errors import InputError
from jaxraman.evaluation import classification_scores, clustering_scores, thin_labels, trustworthiness

PAIRS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=2, max_size=40).map(np.transpose)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(PAIRS)
def test_scores_of_labels_match_scikit_learn(pairs):
    truth, predicted = pairs
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
        "nmi": metrics.normalized_mutual_info_score(truth, predicted),
        "fowlkes_mallows": metrics.fowlkes_mallows_score(truth, predicted),
    }
    for average in ("micro", "macro"):
        values = metrics.precision_recall_fscore_support(truth, predicted, average=average, zero_division=0)
        expected |= {f"{name}_{average}": values[i] for i, name in enumerate(["precision", "recall", "f1"])}
    found = classification_scores(truth, predicted) | clustering_scores(truth, predicted)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_of_tied_probabilities_match_scikit_learn(classes):
    random = np.random.default_rng(0)
    truth, chances = (
        random.integers(classes, size=60),
        softmax(random.integers(3, size=(60, classes)), axis=1),
    )
    found = classification_scores(truth, chances.argmax(axis=1), chances)
    area = metrics.roc_auc_score(truth, chances if classes > 2 else chances[:, 1], multi_class="ovr")
    assert (found["auroc"], found["log_loss"]) == pytest.approx((area, metrics.log_loss(truth, chances)))


def test_probabilities_follow_their_classes_when_a_fold_lacks_one():
    chances = [[0.1, 0.1, 0.8], [0.5, 0.3, 0.2]]
    found = classification_scores(["a", "c"], ["a", "c"], chances, classes=["c", "b", "a"])
    assert (found["auroc"], found["log_loss"]) == pytest.approx((1, -np.log(0.8 * 0.5) / 2))
    with pytest.raises(InputError, match="name the columns"):
        classification_scores(["a", "c"], ["a", "c"], chances)


def test_a_class_is_matched_to_one_cluster_only():
    assert clustering_scores(list("aaaabb"), [0, 0, 1, 1, 1, 2])["matched_accuracy"] == 0.5


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 1e13)])
def test_trustworthiness_matches_scikit_learn(scale, offset):
    x = np.random.default_rng(0).normal(size=(700, 20))
    expected = manifold.trustworthiness(x, x[:, :3], n_neighbors=15)
    assert trustworthiness(x * scale + offset, x[:, :3], 15) == pytest.approx(expected, abs=1e-6)
    halves = [trustworthiness(x, x[:, :3], 15, np.arange(first, 700, 2)) for first in range(2)]
    assert halves[0] != halves[1]
    assert np.mean(halves) == pytest.approx(expected, abs=1e-6)


def test_trustworthiness_names_what_it_cannot_score():
    x = np.eye(10)
    for arguments, cause in [((x, x[:5]), "do not match"), ((x, x, 5), "half"), ((x, x * np.nan, 2), "NaN")]:
        with pytest.raises(InputError, match=cause):
            trustworthiness(*arguments)


@given(st.lists(st.sampled_from(["a", "b", "-1", None]), min_size=1, max_size=60), st.integers(1, 9))
def test_thinning_keeps_so_many_of_each_class_and_nests(labels, count):
    few, more, share = (thin_labels(labels, budget, 0) for budget in (count, count + 1, "20%"))
    for name in set(labels) - {None}:
        size = labels.count(name)
        assert (sum(few == name), sum(share == name)) == (min(count, size), max(round(size / 5), 1))
    assert all(
        kept == -1 or kept == also == given for kept, also, given in zip(few, more, labels, strict=True)
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

import jaxraman as jr
from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.evaluation import UntestableError, intervals
from jaxraman.spectra.folds import make_folds
from jaxraman.tasks import calibration

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")


def linear():
    return jr.AutoClassifier(models=["linear"], random_state=0)


@pytest.fixture(scope="module")
def batches():
    """Simulated spectra of six batches a class to train on, and of two more."""
    spectra = jr.datasets.simulate(4, 160, 300, n_batches=8, separation=0.6)
    new = np.char.endswith(spectra.groups.astype(str), "7") | np.char.endswith(
        spectra.groups.astype(str), "8"
    )
    return spectra[~new], spectra[new]


@pytest.fixture(scope="module")
def model(batches):
    return jr.AutoClassifier(steps=200, random_state=0).fit(batches[0])


@given(st.integers(0, 10_000), st.booleans())
def test_no_group_or_copy_straddles_a_split(seed, grouped):
    rng = np.random.default_rng(seed)
    identity, codes, groups = rng.integers(50, size=60), rng.integers(-1, 3, 60), rng.integers(15, size=60)
    folds = make_folds(identity[:, None] * np.ones(4), codes, groups if grouped else None, seed=seed)
    tested = np.concatenate([test for _, test in folds.splits])
    assert len(set(tested)) == len(tested) and (codes[tested] >= 0).all()
    for train, test in folds.splits:
        assert not set(identity[train]) & set(identity[test])
        assert not (grouped and set(groups[train]) & set(groups[test]))
        assert {0, 1, 2} <= set(codes[train])


def test_labels_shuffled_between_groups_score_at_chance():
    spectra = jr.datasets.simulate(2, 300, 100, n_batches=30, batch_effect=4)
    groups = np.unique(spectra.groups, return_inverse=True)[1]
    spectra = spectra.replace(labels=np.random.default_rng(0).permutation(np.arange(60) % 2)[groups])
    honest, leaky = (jr.validate(linear(), data, folds=3) for data in (spectra, spectra.replace(groups=None)))
    assert honest.score.low < 0.5 < honest.score.high < leaky.score.low
    assert honest.baseline.low < 0.5 < honest.baseline.high
    assert "60 groups" in honest.protocol and "split by spectrum" in leaky.protocol


def test_a_class_in_one_group_is_said_to_be_untested(easy):
    lone = jr.validate(linear(), easy.replace(groups=np.minimum(easy.groups, 8)))
    assert "class 2" in lone.protocol and set(lone.truth) == {0, 1}
    with pytest.raises(UntestableError, match="two groups"):
        jr.validate(linear(), easy.replace(groups=easy.labels))
    assert "by spectrum" in linear().fit(easy.replace(groups=easy.labels)).summary_


def test_the_interval_is_wilsons_for_independent_spectra():
    truth = np.arange(1000) % 2
    predicted = np.where(np.arange(1000) < 800, truth, 1 - truth)
    score = intervals.balanced_accuracy(truth, predicted, np.arange(1000))
    assert score == pytest.approx((0.8, *binomtest(800, 1000).proportion_ci(method="wilson")), abs=1e-3)


def test_the_interval_covers_the_truth_when_groups_differ():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), 50)
    truth, covered = groups % 3, []
    for _ in range(300):
        predicted = np.where(rng.random(600) < rng.beta(4, 1, 12)[groups], truth, (truth + 1) % 3)
        score = intervals.balanced_accuracy(truth, predicted, groups)
        covered.append(score.low <= 0.8 <= score.high)
    assert score.value == pytest.approx(balanced_accuracy_score(truth, predicted))
    assert 0.9 < np.mean(covered) < 1


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 3))
    codes = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert calibration.temperature(4 * logits, codes)[0] == pytest.approx(0.25, rel=0.12)


def test_confidence_and_class_sets_hold_on_new_batches(model, batches):
    new = batches[1]
    table = jr.identify(model, new, coverage=0.9)
    assert table.confidence.mean() == pytest.approx(np.mean(table.best_guess == new.labels), abs=0.1)
    sets = table.classes.str.split(" | ", regex=False)
    assert np.mean([label in own for label, own in zip(new.labels, sets, strict=True)]) > 0.85
    assert sets.map(len).mean() < 2.5
    with pytest.raises(InputError, match="between 0 and 1"):
        jr.identify(model, new, coverage=90)


def test_noise_a_blank_and_another_material_are_unknown_and_new_batches_are_not(model, batches):
    new, rng = batches[1], np.random.default_rng(0)
    mineral = 1000 / (1 + ((new.axis - 1085) / 6) ** 2)
    strange = np.stack([rng.normal(size=300), np.zeros(300), rng.poisson(new.axis), rng.poisson(mineral + 9)])
    assert (jr.identify(model, jr.Spectra(strange, new.axis)).label == "unknown").all()
    assert (jr.identify(model, new).label == "unknown").mean() < 0.05


def test_one_answer_a_group_leaves_unknown_spectra_out(model, batches):
    new = batches[1]
    spoilt = new.replace(intensity=new.intensity * (np.arange(len(new)) % 4 > 0)[:, None])
    table = jr.identify(model, spoilt, groups=new.groups).set_index("name")
    assert table.label.to_dict() == dict(zip(new.groups, new.labels, strict=True))
    assert table.spectra.sum() == len(new)


def test_it_says_what_it_chose(model, easy):
    assert model.summary_.startswith("Chosen and calibrated on held-out groups")
    assert sum(share for *_, share in model.choices_) == pytest.approx(1)
    one_each = jr.AutoClassifier(steps=50).fit(easy, np.where(np.arange(60) % 20, None, easy.labels))
    assert "fixed blend" in one_each.summary_ and "not calibrated" in one_each.summary_
    assert (jr.identify(one_each, easy).label == easy.labels).all()


def test_intensity_is_kept_where_it_is_all_that_differs(make_easy):
    spectra, codes = make_easy(classes=1, each=90), np.arange(90) % 3
    spectra = spectra.replace(intensity=spectra.intensity * (1 + codes[:, None]), labels=codes, groups=None)
    assert linear().fit(spectra[:60]).score(spectra[60:], codes[60:]) == 1


def test_suggestions_are_unlabelled_and_reach_a_class_with_no_labels(easy):
    partly = easy.replace(labels=np.where((np.arange(60) < 40) & (np.arange(60) % 4 == 0), easy.labels, None))
    rows = jr.suggest(linear().fit(partly), partly, 4)
    assert len(set(rows)) == 4 and not partly.labels[rows].any()
    assert easy.labels[rows[0]] == "class 2"


def test_with_one_group_a_class_no_class_is_ruled_out(batches):
    train, new = batches
    model = jr.AutoClassifier().fit(train[np.char.endswith(train.groups.astype(str), "1")])
    with pytest.warns(JaxramanWarning, match="one group only"):
        table = jr.identify(model, new, coverage=0.9)
    assert (table.classes.str.split(" | ", regex=False).map(len) == 4).all()
    assert table.confidence.mean() < np.mean(table.best_guess == new.labels) + 0.15


def test_a_stated_rate_of_false_alarms_holds_and_catches_more():
    spectra = jr.datasets.simulate(5, 240, 300, n_batches=24, separation=1.5)
    is_known = spectra.labels != spectra.labels[0]
    is_new = np.unique(spectra.groups, return_inverse=True)[1] % 2 == 0
    model = jr.AutoClassifier().fit(spectra[is_known & ~is_new])

    def unknown(rows, pooled=False, **rate):
        groups = spectra.groups[rows] if pooled else None
        table = jr.identify(model, spectra[rows], groups=groups, **rate)
        assert ((table.label == "unknown") == (table.reason != "")).all()
        return (table.label == "unknown").mean()

    assert 0.03 < unknown(is_known & is_new, false_alarms=0.1) < 0.15
    assert unknown(is_known & is_new, pooled=True, false_alarms=0.1) < 0.2
    caught = unknown(~is_known, false_alarms=0.1)
    assert unknown(~is_known) < caught <= unknown(~is_known, pooled=True, false_alarms=0.1)
    with pytest.raises(InputError, match="between 0 and"):
        unknown(is_known, false_alarms=5)


@pytest.mark.parametrize("preprocessing", ["auto", jr.preprocessing.EMSC()])
def test_validations_answers_are_those_of_a_model_fitted_without_the_fold(batches, preprocessing):
    spectra, model = batches[0][::4], jr.AutoClassifier(preprocessing=preprocessing, random_state=0)
    result = jr.validate(model, spectra, folds=2)
    is_first = (result.predictions["fold"] == 1).to_numpy()
    test = result.rows[is_first]
    expected = model.fit(spectra[np.setdiff1d(result.rows, test)]).predict_proba(spectra[test])
    np.testing.assert_allclose(result.probabilities[is_first], expected, atol=1e-3)

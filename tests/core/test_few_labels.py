import numpy as np
import pytest
from sklearn.linear_model import Ridge

import jaxraman as jr
from jaxraman.methods import self_training

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")


def blobs(seed, batch_effect=0.0, count=400):
    """Two classes 3.5 apart in 30 dimensions, 20 groups, and four labels a class."""
    rng, units = np.random.default_rng(seed), np.arange(count) % 20
    codes = units % 2
    z = rng.normal(size=(count, 30)) + batch_effect * rng.normal(size=(20, 30))[units]
    z[:, 0] += 3.5 * codes
    return z, codes, units, np.where(np.isin(np.arange(count), [0, 1, 2, 3, 20, 21, 4, 5]), codes, -1)


def answers(z, weights):
    return (z @ weights[:-1] + weights[-1]).argmax(axis=1)


def test_with_every_label_it_is_ridge_regression():
    z, codes, *_ = blobs(0)
    weights, size = self_training.fit(z, codes), np.sqrt(z.var(axis=0).sum())
    expected = Ridge(alpha=0.1).fit(z / size, np.eye(2)[codes]).predict(z / size)
    np.testing.assert_allclose((z @ weights[:-1] + weights[-1]) / 4, expected, atol=1e-9)


def test_unlabelled_spectra_help_and_so_do_their_groups():
    scores = []
    for z, codes, units, given in map(blobs, range(8)):
        known = given >= 0
        fits = (z[known], given[known]), (z, given), (z, given, units)
        scores.append([np.mean(answers(z, self_training.fit(*each)) == codes) for each in fits])
    alone, with_pool, with_groups = np.mean(scores, axis=0)
    assert alone + 0.03 < with_pool < with_groups


def test_groups_that_hold_several_classes_lend_no_labels():
    z, _, _, given = blobs(0)
    z[:, 0] *= 3
    days = np.arange(400) // 50
    days[given >= 0] = np.arange(8)  # so that no day has two labels to disagree
    np.testing.assert_array_equal(self_training.fit(z, given, days), self_training.fit(z, given))


def test_five_labels_a_class_train_no_network_and_are_calibrated():
    spectra = jr.datasets.simulate(4, 120, 300, n_batches=8)
    is_new = np.unique(spectra.groups, return_inverse=True)[1] % 4 == 0
    train, new = spectra[~is_new], spectra[is_new]
    model = jr.AutoClassifier(random_state=0).fit(train, jr.evaluation.thin_labels(train.labels, 5, 0))
    table = jr.identify(model, new)
    right = np.mean(table.best_guess == new.labels)
    assert {kind for kind, *_ in model.choices_} == {"self-training"}
    assert right > 0.8 and table.confidence.mean() == pytest.approx(right, abs=0.12)


def test_kernels_on_landmarks_learn_from_rows_beyond_those_studied():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(7000, 6)).astype(np.float32)
    codes = ((x[:, 0] * x[:, 1]) > 0).astype(int)
    model = jr.KernelClassifier(views=["as measured"]).fit(x[:6000], codes[:6000])
    assert model.score(x[6000:], codes[6000:]) > 0.88
    with pytest.raises(jr.errors.InputError, match="views takes"):
        jr.KernelClassifier(views=["slope"]).fit(x, codes)


def test_a_rare_class_is_recalled_nearly_as_well_as_a_common_one():
    rng, codes = np.random.default_rng(0), np.repeat([0, 1, 0, 1], [150, 20, 500, 500])
    x = rng.normal(size=(len(codes), 300)) + 0.25 * codes[:, None] * rng.choice([-1, 1], 300)
    predicted = jr.KernelClassifier(views=["snv"]).fit(x[:170], codes[:170]).predict(x[170:])
    assert np.mean(predicted[500:] == 1) > 0.7 and np.mean(predicted[:500] == 0) > 0.85

"""What the published methods' batches hold: which spectra, with which labels, changed in which ways."""

import jax
import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.spatial.distance import cdist

import jaxraman as jr
from jaxraman.methods import METHODS
from jaxraman.methods.scdc import SCDCMethod
from jaxraman.training import keys

POINTS, DRAWS = 1024, 600
X = np.random.default_rng(0).uniform(1, 2, (12, POINTS)).astype(np.float32)
LABELS = np.array([0, 0, 0, 1] + [-1] * 8)
SIZES = {"batch_size": DRAWS, "labelled_batch": DRAWS}
PAPER = SCDCMethod.of(jr.SCDC.paper(**SIZES).get_params(deep=False), len(X))


def batch(method, x=X, labels=LABELS):
    data = method.training_set(x, labels, 2, method.edges(x))
    return jax.device_get(jax.jit(method.sample)(keys.key(0), data))


def rows_of(views):
    """Which spectrum each view is most like."""
    return np.argmax(views @ (X - X.mean(axis=1, keepdims=True)).T, axis=1)


def views(name, **changes):
    """The spectra drawn, and their strong and weak views under one augmentation of the preset."""
    assert name in PAPER.augmentations
    strong, weak, labelled = np.split(batch(PAPER.replace(augmentations=(name,), **changes))[0], 3)
    np.testing.assert_array_equal(labelled, X[rows_of(labelled)])  # Eq. 1
    return X[rows_of(weak)], strong, weak


def test_scdc_contrasts_unlabelled_spectra_and_draws_labels_in_proportion():
    x, labels = batch(PAPER.replace(augmentations=()))
    strong, weak, labelled = np.split(rows_of(x), 3)
    np.testing.assert_array_equal(strong, weak)
    assert set(weak) == set(range(4, 12)) and set(labelled) == set(range(4))
    np.testing.assert_array_equal(labels, LABELS[labelled])
    assert labels.mean() == pytest.approx(1 / 4, abs=0.06)


def test_noise_is_gaussian_and_drawn_anew_for_each_view():
    x, strong, weak = views("noise", noise=0.5, strong_noise=0.8)
    spread = np.sqrt(X.var(axis=0).mean())
    for view, strength in ((weak, 0.5), (strong, 0.8)):
        assert stats.kstest((view - x)[:20].ravel() / (strength * spread), "norm").pvalue > 1e-3
    assert abs(np.corrcoef((strong - x).ravel(), (weak - x).ravel())[0, 1]) < 0.01


def test_both_views_are_rescaled():
    x, *both = views("scale")
    for factors in (view / x for view in both):
        assert np.ptp(factors, axis=1).max() < 1e-6
        assert stats.kstest(factors[:, 0], stats.uniform(0.9, 0.2).cdf).pvalue > 1e-3


def test_both_views_are_smoothed_by_a_gaussian():
    x, *both = views("smooth")
    widths = np.linspace(0.1, 1.5, 141)
    smoothed = np.stack([ndimage.gaussian_filter1d(X[4], each, radius=4, mode="nearest") for each in widths])
    for view in both:
        errors = np.abs(view[rows_of(x) == 4, None] - smoothed).max(axis=2)
        assert errors.min(axis=1).max() < 0.01 and widths[errors.argmin(axis=1)].max() > 1.3


def test_only_the_strong_view_is_shifted():
    x, strong, weak = views("shift")
    np.testing.assert_array_equal(weak, x)
    reach = round(PAPER.shift * POINTS)
    moved = [ndimage.shift(x, (0, by), order=0, mode="nearest") for by in range(-reach, reach + 1)]
    matches = (strong == np.stack(moved)).all(axis=2)
    assert reach and matches.any(axis=0).all() and matches.any(axis=1).all()


def test_only_the_strong_view_is_flipped():
    x, strong, weak = views("flip")
    np.testing.assert_array_equal(weak, x)
    flipped = (strong == x[:, ::-1]).all(axis=1)
    np.testing.assert_array_equal(strong[~flipped], x[~flipped])
    assert flipped.any() and stats.binomtest(flipped.sum(), DRAWS, PAPER.flip_rate).pvalue > 1e-3


def test_the_other_flip_turns_a_strong_view_upside_down():
    strong, weak, _ = np.split(batch(PAPER.replace(augmentations=("invert",), flip_rate=0.3))[0], 3)
    turned = (strong != weak).any(axis=1)
    assert stats.binomtest(turned.sum(), DRAWS, 0.3).pvalue > 1e-3
    assert np.ptp((strong + weak)[turned], axis=1).max() < 1e-6
    np.testing.assert_allclose(strong.max(axis=1), weak.max(axis=1), rtol=1e-6)


def test_half_the_strong_views_are_one_of_the_nearest_spectra():
    x, _ = batch(PAPER.replace(augmentations=("neighbour",), n_neighbors=2))
    strong, weak, _ = np.split(rows_of(x), 3)
    ranks = cdist(X, X).argsort(axis=1).argsort(axis=1)
    np.testing.assert_allclose(np.bincount(ranks[weak, strong]) / DRAWS, [1 / 2, 1 / 4, 1 / 4], atol=0.07)


def test_a_strong_view_gains_part_of_the_difference_of_two_spectra():
    strong, weak, _ = np.split(batch(PAPER.replace(augmentations=("difference",), difference=0.4))[0], 3)
    np.testing.assert_array_equal(weak, X[rows_of(weak)])
    shares = np.sort(np.linalg.lstsq(X.T, (strong - weak).T)[0].T)
    np.testing.assert_allclose([shares[:, 0] + shares[:, -1], *shares[:, 1:-1].T], 0, atol=1e-4)
    assert stats.kstest(shares[shares[:, -1] > 1e-4, -1], stats.uniform(0, 0.4).cdf).pvalue > 1e-3


def test_the_published_network_sees_uncentred_spectra_of_1024_points_from_0_to_1():
    model = jr.SCDC.paper(encoder="dense", width=4, head_width=0, augmentations=(), steps=1)
    model.fit(5 * X[:, :100], LABELS)
    prepared = model.preprocessing_.transform(5 * X[:, :100])
    assert prepared.shape == (12, 1024) and not model.features_["mean"].any()
    np.testing.assert_allclose([prepared.min(axis=1), prepared.max(axis=1) - 1], 0, atol=1e-6)


@pytest.mark.parametrize("name", ["pseudo-label", "pi-model", "mixmatch", "fixmatch", "simclr"])
def test_rivals_have_scdcs_network_views_and_training(name):
    rival = METHODS[name].load()(**SIZES)
    assert rival.network(8).width == PAPER.width and rival.network(8).head_width == PAPER.head_width
    shared = "encoder augmentations gaussian_noise shift flip_rate steps learning_rate"
    assert all(getattr(rival, setting) == getattr(PAPER, setting) for setting in shared.split())


def test_the_supervised_rival_learns_from_weak_views_of_labelled_spectra():
    x, labels = batch(METHODS["supervised"].load()(**SIZES))
    np.testing.assert_array_equal(labels, LABELS[rows_of(x)])
    assert labels.min() == 0 and (x != X[rows_of(x)]).any(axis=1).all()


def test_mixmatch_keeps_the_larger_share_of_a_beta_draw():
    *_, share, partners = batch(METHODS["mixmatch"].load()(augmentations=(), **SIZES))
    assert stats.kstest(share.ravel(), lambda s: 2 * stats.beta.cdf(s, 0.75, 0.75) - 1).pvalue > 1e-3
    assert sorted(partners) == list(range(3 * DRAWS)) and np.mean(partners[:DRAWS] >= 2 * DRAWS) > 0.2


def test_sanet_blurs_or_adds_noise_masks_and_rescales_each_half_the_time():
    x, labels = batch(METHODS["sanet"].load()(batch_size=4 * DRAWS), X[:1], np.array([1]))
    masked = (x == 0).any(axis=1)
    assert set(labels) == {1} and masked.mean() == pytest.approx(1 / 2, abs=0.04)
    assert np.mean(x[masked] == 0) == pytest.approx(0.1, abs=0.005)
    x = x[~masked]
    blurs = np.stack([ndimage.uniform_filter1d(X[0], width, mode="nearest") for width in range(1, 6)])
    ratios = x[:, None] / blurs
    exact = np.abs(ratios - 1).max(axis=2) < 1e-5
    rescaled = ~exact & np.isclose(np.abs(ratios - 1).max(axis=2), 0.1, atol=1e-3)
    for found in (exact, rescaled):  # a blur of width 1 changes nothing
        np.testing.assert_allclose(found.mean(axis=0), np.array([11, 1, 1, 1, 1]) / 40, atol=0.025)
    noise = (x - X[0])[~(exact | rescaled).any(axis=1)].std(axis=1)
    assert noise.min() == pytest.approx(0.01, rel=0.15) and np.mean(noise < 0.05) == pytest.approx(
        0.5, abs=0.1
    )


def test_ramannet_learns_from_spectra_as_they_are():
    x, labels = batch(METHODS["ramannet"].load()())
    np.testing.assert_array_equal(x, X[rows_of(x)])
    np.testing.assert_array_equal(labels, LABELS[rows_of(x)])
    assert len(x) == 256 and labels.min() == 0


def test_gnne_draws_edges_as_often_as_their_weights_in_a_graph_from_nn_descent(descents):
    x = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    method = METHODS["gnne"].load().of(jr.GNNE.paper(batch_size=200_000).get_params(deep=False), len(x))
    heads, tails = np.split(np.argmax(batch(method, x, None)[:, :1] == x[:, 0], axis=1), 2)
    assert descents == [15 + 1]  # each point finds itself too
    weights = jr.graph.fuzzy_weights(*jr.graph.neighbours(x, 15, "exact")).toarray()
    counts = np.histogram2d(heads, tails, np.arange(31))[0]
    np.testing.assert_allclose(counts / counts.sum() * weights.sum(), weights, atol=0.25)

import numpy as np
import pytest
from scipy import fft, linalg, ndimage
from scipy.interpolate import CubicSpline
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestCentroid

from jaxraman.features import drift, maps
from jaxraman.features.algebra import fixed_normal


def features(x, kind="whitened"):
    learnt = maps.FeatureLearner(x).learn(kind)
    return lambda rows: maps.apply(learnt, rows)


def reference_whitening(x, cap):
    """The steps of docs/methods.md in double precision, by SVD, loops and SciPy."""
    centred, (count, points) = x - x.mean(axis=0), x.shape
    waves = fft.dct(centred, norm="ortho")
    power = np.mean([row**2 / (row @ row) for row in waves], axis=0)
    power = ndimage.uniform_filter1d(power, points // 50, mode="nearest")
    gains = np.maximum(1 - np.median(power[points // 2 :]) / power, 0.05) * (power / power.mean()) ** -0.3
    u, singular, v = (a[: count - 1] for a in linalg.svd(waves * gains, full_matrices=False))
    u = waves * gains @ v.T / singular
    noise = (waves[:, points // 2 :] ** 2).mean(axis=1) * (gains @ gains)
    axes = gains[:, None] * v.T * np.maximum(1 - 1.5 * (noise @ u**2) / singular**2, 0.03)
    scores, width = waves @ axes, count - 1
    total = np.cov(scores.T, bias=True)
    directions = np.diag(np.diag(total) ** -0.15)
    for _ in range(3):
        z = scores @ directions
        pairs = [(i, j) for i, row in enumerate(cdist(z, z, "cosine")) for j in np.argsort(row)[1:6]]
        lengths = np.array([np.sum((z[i] - z[j]) ** 2) for i, j in pairs])
        lengths += 1e-3 * lengths.mean()
        gaps = np.array([scores[i] - scores[j] for i, j in pairs])
        local = gaps.T * np.sqrt(np.median(lengths) / lengths) @ gaps / len(gaps)
        local += (0.03 + 0.4 * width / count) * np.diag(local).mean() * np.eye(width)
        ratios, directions = linalg.eigh(total, local)
    whitening = fft.idct(axes @ directions / np.sqrt(1 + ratios / cap), norm="ortho", axis=0)
    return whitening / np.median(np.linalg.norm(centred @ whitening, axis=1))


@pytest.mark.parametrize(("kind", "cap"), [("whitened", 12), ("separated", np.inf)])
def test_whitening_agrees_with_a_plain_reference(make_spectra, kind, cap):
    x, _ = make_spectra(count=61, nuisance=0.3, noise=0.03)
    found = maps.FeatureLearner(x).learn(kind)["whitening"]
    expected = reference_whitening(x.astype(float), cap)
    metric = expected @ expected.T
    np.testing.assert_allclose(found @ found.T, metric, atol=3e-3 * metric.max())


def test_one_label_a_class_is_enough_where_plain_spectra_are_near_chance(make_spectra):
    (x, labels), (new, truth) = make_spectra(300), make_spectra(seed=1)
    scores = {}
    for kind in ("spectra", "whitened"):
        of = features(x, kind)
        scores[kind] = np.mean(cdist(of(new), of(x[:3])).argmin(axis=1) == truth)
    assert labels[:3].tolist() == [0, 1, 2] and scores["spectra"] < 0.5 and scores["whitened"] > 0.95


def test_one_gulf_does_not_dwarf_the_steps_between_classes(make_spectra):
    x, labels = make_spectra(120, nuisance=0)
    x[60:, 10:15] += 3
    z = features(x)(x)
    assert cdist(z[:1], z[60:61]) < 2 * cdist(z[:1], z[1:2])
    assert NearestCentroid().fit(z[:60], labels[:60]).score(z[60:], labels[60:]) == 1


@pytest.mark.parametrize("kind", maps.KINDS)
def test_neither_copies_nor_units_change_the_features(make_spectra, kind):
    x, _ = make_spectra(60)
    z = features(x, kind)(x)
    for sample, factor in [(np.vstack([x, x[:20], x[:20]]), 1), (x, 2.0**70), (x, 2.0**-70)]:
        found = features(sample * factor, kind)(x * factor)
        np.testing.assert_allclose(cdist(found, found), cdist(z, z), atol=0.02 * z.std() * z.shape[1] ** 0.5)


@pytest.mark.parametrize("kind", maps.KINDS)
@pytest.mark.parametrize("shape", [(2, 1), (2, 50), (3, 2), (40, 3)])
def test_the_least_data_give_finite_features(kind, shape):
    varied = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    for x in (varied, np.zeros_like(varied), np.ones_like(varied), np.repeat(varied[:2], 5, axis=0)):
        with np.errstate(all="raise", under="ignore"):
            assert np.isfinite(features(x, kind)(varied)).all()


def test_plain_spectra_are_only_scaled(make_spectra):
    x, _ = make_spectra()
    np.testing.assert_allclose(features(x, "spectra")(x), x / np.sqrt(np.mean(x**2)), rtol=1e-4)


def test_simulated_drift_is_a_blur_a_shift_and_a_tilt(make_spectra):
    x, _ = make_spectra(8, 600, nuisance=0, noise=0)
    index, across = np.arange(600), np.linspace(-1, 1, 600)
    for row, found, draws in zip(x, drift.drifted(x, 4.0), fixed_normal(8, 5), strict=True):
        offset, stretch, blur, tilt, bow = draws
        blurred = ndimage.gaussian_filter1d(row, 4 * abs(blur))
        moved = CubicSpline(index, blurred)(np.clip(index + 4 * offset + 2 * stretch * across, 0, 599))
        moved *= 1 + 0.04 * (tilt * across + bow * across**2)
        np.testing.assert_allclose(
            found, row.mean() + (moved - moved.mean()) / moved.std() * row.std(), atol=0.01
        )


def test_features_move_less_when_the_instrument_drifts(make_spectra):
    x, _ = make_spectra(points=1000, nuisance=0.2)
    x = np.float32([ndimage.shift(row, np.sin(i) / 4, mode="nearest") for i, row in enumerate(x)])
    later = ndimage.gaussian_filter1d(ndimage.shift(x, (0, 2), mode="nearest"), 1)
    moves = {}
    for kind in ("separated", "whitened", "whitened spectra"):
        of = features(x, kind)
        moves[kind] = (of(later) - of(x)).std() / of(x).std()
    assert max(moves["whitened"], moves["whitened spectra"]) < moves["separated"] / 3


def test_undoing_a_drift_gives_the_posterior_mean():
    rng, variance = np.random.default_rng(0), np.linspace(3, 1, 20)
    changes = rng.normal(size=(128, 3)) @ rng.normal(size=(3, 20))
    z = rng.normal(size=(60, 20)) * variance**0.5 + changes[:60] * np.linspace(0, 2, 60)[:, None]
    still, moved = np.diag(variance), np.diag(variance) + 2 * changes.T @ changes / 128

    def density(covariance):  # of a normal vector's direction
        lengths = np.sum(z * np.linalg.solve(covariance, z.T).T, axis=1)
        return np.linalg.det(covariance) ** -0.5 * lengths**-10

    chance = 1 / (1 + np.e**2 * density(still) / density(moved))
    expected = z + chance[:, None] * (z @ np.linalg.solve(moved, still) - z)
    assert chance.min() < 0.01 and chance.max() > 0.99
    np.testing.assert_allclose(
        drift.undone(drift.learn_undoing(variance, changes), z, np), expected, atol=0.01
    )


def test_the_usual_shift_is_in_wavenumbers_where_the_axis_is():
    assert drift.usual_shift(1000, 400 + 2.0 * np.arange(1000), "cm-1") == 1.25
    assert drift.usual_shift(1000, 400 + 2.0 * np.arange(1000), "nm") == drift.usual_shift(1000) == 1.5

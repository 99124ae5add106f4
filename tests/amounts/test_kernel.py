import threading
import time

import jax
import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from jaxraman._runtime import threads
from jaxraman.methods import kernel, kernel_ridge
from jaxraman.methods.kernel_bands import fit_bands
from jaxraman.methods.kernel_blending import blend, least_squares_shares
from jaxraman.methods.kernel_views import View, learn_view


def mixtures(count, points=90, noise=0.01, seed=0):
    rng = np.random.default_rng(seed)
    bands = np.exp(-(((np.linspace(0, 1, points) - np.array([[0.2], [0.5], [0.6]])) / 0.06) ** 2))
    amounts = rng.uniform(size=(count, 3))
    x = amounts @ bands + rng.normal(0, noise, (count, points)) + rng.uniform(1, 2, (count, 1))
    return x, np.stack([amounts[:, 0], amounts[:, 1] * amounts[:, 2]], axis=1)


def fit(x, y, units):
    rows = kernel.rows_to_study(y)
    known = y[rows], np.ones(len(rows)), units[rows]
    found = kernel.candidates(x[rows], *known)
    everything = kernel.blocks(x, y) if len(rows) < len(y) else None
    return found.model(blend(found.held_out, *known).shares, everything)


@pytest.mark.parametrize("sizes", [[1] * 30, [1, 2, 2, 3, 5, 17], [20, 10]])
@pytest.mark.parametrize("form", ["kernel", "features"])
def test_held_out_predictions_are_those_of_refits(sizes, form):
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(2, 1, (30, 12)), rng.normal(5, 1, (30, 2)), rng.uniform(0.2, 3, 30)
    units, penalties = rng.permutation(np.repeat(np.arange(len(sizes)), sizes)), np.array([1e-5, 0.1, 30])
    make, design = (
        (kernel_ridge.from_kernel, x @ x.T) if form == "kernel" else (kernel_ridge.from_features, x)
    )
    found = kernel_ridge.held_out(*make(design, y, weights), y, weights, units, penalties)
    for penalty, predicted in zip(penalties, found, strict=True):
        for out in (units == unit for unit in range(len(sizes))):
            refit = Ridge(penalty).fit(x[~out], y[~out], weights[~out])
            np.testing.assert_allclose(predicted[out], refit.predict(x[out]), atol=1e-5)


def test_a_gaussian_candidate_is_kernel_ridge_on_the_rows_where_its_target_is_known():
    (x, y), new = mixtures(40, points=30), mixtures(5, points=30, seed=1)[0]
    y[:7, 1] = np.nan
    found = kernel.candidates(x, y, np.ones(40), np.arange(40), [View(gammas=(0.3,))])
    shares = np.array([[each.penalty == 0.1] * 2 for each in found.each], float)
    predicted = kernel.apply(found.model(shares), new, np)
    z, z_new = ((each - x.mean(axis=0)) / np.sqrt(x.var(axis=0).sum()) for each in (x, new))

    def gram(a, b):  # a large constant stands for the free intercept
        return np.exp(-0.3 * ((a[:, None] - b) ** 2).sum(axis=2)) / 0.6 + 1e6

    for target, rows in enumerate([slice(None), slice(7, None)]):
        reference = KernelRidge(0.1, kernel="precomputed").fit(gram(z[rows], z[rows]), y[rows, target])
        np.testing.assert_allclose(predicted[:, target], reference.predict(gram(z_new, z[rows])), atol=1e-4)


def test_a_derivative_view_is_savitzky_golay():
    x = mixtures(6)[0]
    expected = savgol_filter(x, 25, 2, deriv=2)[:, 12:-12:5]
    expected -= expected.mean(axis=0)
    found = learn_view(View(width=25, order=2), x)[1]
    np.testing.assert_allclose(found, expected / np.sqrt(expected.var(axis=0).sum()), atol=1e-5)


def test_bands_are_found_and_choosing_them_does_not_flatter_the_held_out_error():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 300))
    y = np.column_stack([x[:, 100:104].sum(axis=1), rng.normal(size=60)])
    fits = fit_bands(View(), x, y, np.ones(60), np.arange(60), np.zeros(60, bool))
    errors = np.sqrt(((fits.held_out - y) ** 2).mean(axis=1)) / y.std(axis=0)
    assert errors[:, 0].min() < 0.4
    assert errors[:, 1].min() > 0.9
    assert set(np.argsort(fits.slopes[errors[:, 0].argmin(), :, 0])[-4:]) == {100, 101, 102, 103}


def test_many_cores_do_not_multiply_the_memory_of_large_views(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 16)

    def worker(_):
        time.sleep(0.02)
        return threading.get_ident()

    large, small = (len(set(kernel.within_memory(worker, range(16), rows, 4000))) for rows in (4096, 100))
    assert large <= 2 < small


def test_a_rare_target_is_kept_among_the_rows_that_are_refitted(monkeypatch):
    monkeypatch.setattr(kernel, "_MOST_REFITTED", 500)
    y = np.full((10_000, 2), np.nan)
    y[:9000, 0], y[:9000:450, 1] = 1, 1
    kept = np.vstack([block[1] for block in kernel.blocks(np.zeros((10_000, 1)), y)])
    assert np.isfinite(kept).sum(axis=0).tolist() == [500, 20]


def test_a_blend_cancels_opposite_errors_and_does_not_flatter_itself():
    rng = np.random.default_rng(0)
    y, error, ones, units = np.zeros((40, 1)), rng.normal(size=(40, 1)), np.ones(40), np.arange(40)
    found = blend(np.stack([error, -error, 3 + error, np.nan * error]), y, ones, units)
    np.testing.assert_allclose(found.shares[:, 0], [0.5, 0.5, 0, 0])
    noise = rng.normal(size=(200, 40, 1))
    found = blend(noise, y, ones, units)
    assert found.held_out.std() > 1.5 * (found.shares[:, 0] @ noise[..., 0]).std()
    errors, taken = noise[..., 0], np.zeros(200)
    for _ in range(30):
        taken[np.argmin(((taken @ errors + errors) ** 2).sum(axis=1))] += 1
    np.testing.assert_array_equal(taken / 30, least_squares_shares(errors @ errors.T))


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_a_model_runs_in_float32_under_export_and_grad(scale):
    (x, y), (new, truth) = mixtures(80, noise=1e-5), mixtures(20, noise=1e-5, seed=1)
    model = fit(x * scale, y, np.arange(80))
    assert {leaf.dtype for leaf in jax.tree.leaves(model)} == {np.dtype("float32")}
    new, run = (new * scale).astype(np.float32), jax.jit(lambda x: kernel.apply(model, x))
    exact = kernel.apply(model, new, np)
    assert np.abs(exact - truth).max() < 0.01
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 90"), np.float32)
    np.testing.assert_allclose(jax.export.export(run)(shape).call(new), exact, atol=1e-3)
    assert np.isfinite(jax.jit(jax.vmap(jax.grad(lambda one: run(one).sum())))(new)).all()


def test_a_large_set_is_chosen_on_some_rows_and_fitted_on_all(monkeypatch):
    monkeypatch.setattr(kernel, "_EXACT_ROWS", 50)
    monkeypatch.setattr(kernel, "_LANDMARKS", 40)
    monkeypatch.setattr(kernel, "_BLOCK_ROWS", 700)
    monkeypatch.setattr(kernel, "MOST_ROWS", 100)
    (x, y), (new, truth) = mixtures(2000, noise=0.1), mixtures(500, noise=0.1, seed=1)
    y[::3, 0] = np.nan
    errors = []
    for rows in (slice(100), slice(None)):
        model = fit(x[rows], y[rows], np.arange(2000)[rows] // 4)
        errors.append(np.std(kernel.apply(model, new, np) - truth, axis=0) / truth.std(axis=0))
    assert (errors[1] < errors[0]).all()
    assert (errors[1] < 0.25).all()

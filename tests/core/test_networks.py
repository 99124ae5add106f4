import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage, stats

from jaxraman import augment
from jaxraman.networks import Convolution, Mode, RamanNetNetwork, Windows, layers
from jaxraman.training import keys

KEY = keys.key(0)


@pytest.mark.parametrize(("kernel", "stride"), [(7, 1), (5, 2), (1, 1)])
def test_convolution_equals_lax_conv(kernel, stride):
    x = np.random.default_rng(0).normal(size=(2, 21, 3)).astype(np.float32)
    found, variables = Convolution(4, kernel, stride).init_with_output(KEY, x)
    weights = variables["params"]["taps"]["kernel"].reshape(kernel, 3, 4)
    padding, layout = [(kernel // 2, kernel // 2)], ("NWC", "WIO", "NWC")
    expected = jax.lax.conv_general_dilated(x, weights, (stride,), padding, dimension_numbers=layout)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_each_window_has_its_own_layer_and_the_tail_is_kept():
    x = np.random.default_rng(0).normal(size=(3, 23)).astype(np.float32)
    found, variables = Windows(2, step=5).init_with_output(KEY, x)
    kernels, padded = variables["params"]["kernel"], np.pad(x, [(0, 0), (0, 2)])
    expected = np.hstack([padded[:, 5 * window : 5 * window + 10] @ kernels[window] for window in range(4)])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_ramannet_has_its_authors_parameter_count():
    variables = jax.eval_shape(RamanNetNetwork(30).init, KEY, jnp.zeros((1, 1000)))
    assert sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) == 677_836


def test_alpha_dropout_keeps_mean_and_variance():
    class Dropped(nn.Module):
        def __call__(self, x):
            return layers.alpha_dropout(self, x, 0.3, Mode(training=True))

    x = np.random.default_rng(0).normal(size=(400, 500))
    dropped = np.asarray(Dropped().apply({}, x, rngs={"dropout": KEY}))
    assert (dropped.mean(), dropped.std()) == pytest.approx((0, 1), abs=0.01)
    assert np.unique(dropped, return_counts=True)[1].max() / x.size == pytest.approx(0.3, abs=0.01)


def test_random_draws_are_uniform_and_independent_between_seeds_steps_and_splits():
    related = [KEY, keys.key(1), *jax.random.split(KEY), *(jax.random.fold_in(KEY, step) for step in (0, 1))]
    draws = np.stack([jax.random.uniform(key, (40_001,)) for key in related])
    assert min(stats.kstest(row, "uniform").pvalue for row in draws) > 1e-3
    correlations = np.corrcoef(np.concatenate([draws[:, 1:], draws[:, :-1]]))
    assert np.abs(correlations - np.eye(12)).max() < 0.02


def test_views_do_what_they_are_named():
    x = np.tile(np.exp(-((np.arange(200.0) - 60) ** 2) / 50), (64, 1)).astype(np.float32)
    assert np.std(augment.add_noise(KEY, x, 0.5) - x) == pytest.approx(0.5, rel=0.02)
    assert set(np.argmax(augment.shift(KEY, x), axis=1).tolist()) == {58, 59, 60, 61, 62}
    assert set(np.argmax(augment.flip(KEY, x), axis=1).tolist()) == {60, 139}
    heights = np.max(augment.rescale(KEY, x), axis=1)
    assert 0.9 <= heights.min() < 0.95 and 1.05 < heights.max() <= 1.1
    lowest = ndimage.gaussian_filter1d(x[0], 1.5, radius=4).max()
    assert np.max(augment.smooth(KEY, x), axis=1).min() == pytest.approx(lowest, abs=5e-3)
    np.testing.assert_array_equal(augment.strong_view(KEY, x, 2 * x, (), 1.0, 1.0), x)

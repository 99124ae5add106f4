"""Layers shared by the networks, which give the same result on one device or several."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

_SELU_FLOOR = -1.7580993408473766
# Uniform, because a truncated normal takes several times as long to compile.
_INITIAL = nn.initializers.lecun_uniform()


class Mode(NamedTuple):
    """Whether a network is training, and the name of the device axis that its batch is split over."""

    training: bool = False
    axis: str | None = None


class Outputs(NamedTuple):
    """What every network returns: ``(batch, features)`` and, if it classifies, ``(batch, classes)``."""

    embedding: Array
    logits: Array | None = None


PREDICTING = Mode()


def dense(features: int, name: str, bias: bool = True) -> nn.Dense:
    """A dense layer. Saved models find their weights by `name`."""
    return nn.Dense(features, use_bias=bias, kernel_init=_INITIAL, name=name)


def classifier(n_classes: int, name: str) -> nn.Dense:
    """A last layer that starts at zero: few labels never wash random initial weights out."""
    return nn.Dense(n_classes, kernel_init=nn.initializers.zeros, name=name)


def batch_norm(mode: Mode, name: str, momentum: float = 0.9) -> nn.BatchNorm:
    """Batch normalisation over the whole batch, across devices."""
    return nn.BatchNorm(not mode.training, momentum=momentum, axis_name=mode.axis, name=name)


def draw_like(module: nn.Module, sampler: Callable[..., Array], x: Array, mode: Mode) -> Array:
    """A value from `sampler` for each in `x`: this device's part of one draw for the whole batch."""
    key = module.make_rng("dropout")
    if mode.axis is None:
        return sampler(key, x.shape)
    return sampler(key, (jax.lax.axis_size(mode.axis), *x.shape))[jax.lax.axis_index(mode.axis)]


def dropout(module: nn.Module, x: Array, rate: float, mode: Mode) -> Array:
    """Dropout that, unlike Flax's, drops the same units on one device or several."""
    if not (mode.training and rate):
        return x
    return jnp.where(draw_like(module, jax.random.uniform, x, mode) >= rate, x / (1 - rate), 0)


def alpha_dropout(module: nn.Module, x: Array, rate: float, mode: Mode) -> Array:
    """Dropout that keeps the mean and variance of SELU activations (Klambauer et al. 2017)."""
    if not (mode.training and rate):
        return x
    dropped = jnp.where(draw_like(module, jax.random.uniform, x, mode) >= rate, x, _SELU_FLOOR)
    return (dropped - rate * _SELU_FLOOR) * ((1 - rate) * (1 + rate * _SELU_FLOOR**2)) ** -0.5


class Convolution(nn.Module):
    """A zero-padded convolution of ``(batch, points, channels)``, as shifted slices and one product.

    `lax.conv` is about 50 times slower inside a scan on CPU, and slower under `vmap` on GPU.
    """

    features: int
    kernel: int
    stride: int = 1
    bias: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        padded = jnp.pad(x, ((0, 0), (self.kernel // 2, (self.kernel - 1) // 2), (0, 0)))
        taps = [padded[:, tap : tap + x.shape[1] : self.stride] for tap in range(self.kernel)]
        # As a matrix, or XLA transposes the gradient of the whole output on its way to the kernel's.
        patches = jnp.concatenate(taps, axis=-1).reshape(-1, self.kernel * x.shape[2])
        return dense(self.features, "taps", self.bias)(patches).reshape(x.shape[0], -1, self.features)


def max_pool(x: Array, size: int) -> Array:
    """The maximum of each `size` points of ``(batch, points, channels)``; a shorter tail counts too."""
    padded = jnp.pad(x, ((0, 0), (0, -x.shape[1] % size), (0, 0)), constant_values=-jnp.inf)
    return _largest(padded.reshape(x.shape[0], -1, size, x.shape[2]))


@jax.custom_jvp
def _largest(groups: Array) -> Array:
    """``groups.max(axis=2)``, in elementwise operations that XLA fuses with their neighbours."""
    return functools.reduce(jnp.maximum, jnp.unstack(groups, axis=2))


@_largest.defjvp
def _largest_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (groups,), (changes,) = primals, tangents
    largest = _largest(groups)
    ties = sum((member == largest).astype(groups.dtype) for member in jnp.unstack(groups, axis=2))
    return largest, jnp.where(groups == largest[:, :, None], changes, 0).sum(axis=2) / ties


class Pooled(NamedTuple):
    """A layer's max-pooled outputs, and each channel's mean and mean square before pooling."""

    largest: Array
    mean: Array
    square: Array

    @classmethod
    def of(cls, x: Array, size: int, sign: Array) -> "Pooled":
        """From ``(batch, points, channels)``, each channel times its `sign`."""
        x = sign * x
        return cls(max_pool(x, size), *(jnp.mean(x.astype(jnp.float32) ** n, axis=(0, 1)) for n in (1, 2)))


class PooledBatchNorm(nn.Module):
    """`batch_norm`, then max-pooling, with only the survivors normalised.

    Attributes:
        features: the number of channels.
        axis: where they lie in the pooled array: -1 or -2.
    """

    features: int
    axis: int = -1
    momentum: float = 0.9

    @nn.compact
    def __call__(self, pooled: Callable[[Array], Pooled], mode: Mode) -> Array:
        """`pooled` computes the layer below with each channel multiplied by the sign that it is given."""
        shape = (self.features,)
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        usual_mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        usual_variance = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        mean, variance = usual_mean.value, usual_variance.value
        # Under a negative scale it is the minimum that survives.
        sign = jnp.where(scale < 0, -1, 1)
        survivors, *moments = pooled(sign)
        if mode.training:
            signed_mean, square = moments if mode.axis is None else jax.lax.pmean(moments, mode.axis)
            mean, variance = sign * signed_mean, jnp.maximum(square - signed_mean**2, 0)
            if not self.is_initializing():
                usual_mean.value += (1 - self.momentum) * (mean - usual_mean.value)
                usual_variance.value += (1 - self.momentum) * (variance - usual_variance.value)
        gain = scale * jax.lax.rsqrt(variance + 1e-5)
        slope, offset = (v.reshape(-1, *[1] * ~self.axis) for v in (sign * gain, bias - mean * gain))
        return (survivors * slope + offset).astype(survivors.dtype)


class Windows(nn.Module):
    """A dense layer of its own for each window of ``(batch, points)``; windows overlap by half.

    Attributes:
        features: units a window; the result is ``(batch, windows * features)``.
        step: half a window's length.
        keep_tail: pad the spectrum so that its last points fall in a window. RamanNet's authors drop them.
    """

    features: int
    step: int = 25
    keep_tail: bool = True

    @nn.compact
    def __call__(self, x: Array) -> Array:
        points = x.shape[1]
        halves = max(-(-points // self.step) - (not self.keep_tail), 2)
        x = jnp.pad(x, ((0, 0), (0, max(halves * self.step - points, 0))))[:, : halves * self.step]
        x = x.reshape(x.shape[0], halves, self.step)
        windows = jnp.concatenate([x[:, :-1], x[:, 1:]], axis=2)
        initial = nn.initializers.lecun_uniform(batch_axis=0)
        kernels = self.param("kernel", initial, (halves - 1, 2 * self.step, self.features))
        biases = self.param("bias", nn.initializers.zeros, (halves - 1, self.features))
        each = jax.vmap(lambda window, kernel, bias: window @ kernel + bias, in_axes=(1, 0, 0), out_axes=1)
        return each(windows, kernels, biases).reshape(x.shape[0], -1)

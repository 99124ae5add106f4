"""The scale-adaptive network of Deng et al. 2021."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxraman.networks.layers import PREDICTING, Mode, Outputs, dense, dropout
from jaxraman.networks.resnet import NormalisedConvolution


class MultiScaleBlock(nn.Module):
    """Parallel convolutions of stride 2, merged and gated by their mean along the spectrum."""

    width: int
    kernels: tuple[int, ...]

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        branches = [NormalisedConvolution(self.width, size, 2, name=f"scale{size}") for size in self.kernels]
        x = jnp.concatenate([branch(x, mode) for branch in branches], axis=2)
        squeezed = nn.relu(dense(max(x.shape[2] // 16, 1), "squeeze")(x.mean(axis=1, keepdims=True)))
        gate = nn.sigmoid(dense(self.width, "gate")(squeezed))
        return nn.relu(gate * NormalisedConvolution(self.width, 1, name="merge")(x, mode))


class SANetNetwork(nn.Module):
    """A multi-scale block for each of `channels`, then a linear head; published sizes by default."""

    n_classes: int
    channels: tuple[int, ...] = (16, 32, 64, 128, 192)
    kernels: tuple[int, ...] = (3, 5, 7, 9, 11, 13)
    dropout: float = 0.5

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        x = x[..., None]
        for block, width in enumerate(self.channels):
            x = MultiScaleBlock(width, self.kernels, name=f"block{block}")(x, mode)
        x = NormalisedConvolution(32, 1, name="head")(x, mode).reshape(x.shape[0], -1)
        return Outputs(x, dense(self.n_classes, "category")(dropout(self, x, self.dropout, mode)))

"""The residual network of Ho et al. 2019."""

import flax.linen as nn
from jax import Array

from jaxraman.networks.layers import PREDICTING, Convolution, Mode, Outputs, batch_norm, dense


class NormalisedConvolution(nn.Module):
    """A convolution without bias, then batch norm."""

    features: int
    kernel: int
    stride: int = 1

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        return batch_norm(mode, "norm")(Convolution(self.features, self.kernel, self.stride, name="conv")(x))


class ResidualBlock(nn.Module):
    """Two convolutions beside a shortcut, which is projected where the shape changes."""

    width: int
    stride: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        residual = nn.relu(NormalisedConvolution(self.width, 5, self.stride, name="first")(x, mode))
        residual = NormalisedConvolution(self.width, 5, name="second")(residual, mode)
        if self.stride > 1 or x.shape[2] != self.width:
            x = NormalisedConvolution(self.width, 1, self.stride, name="shortcut")(x, mode)
        return nn.relu(x + residual)


class ResNetNetwork(nn.Module):
    """A stem, then two residual blocks for each of `strides`. The defaults are the published sizes."""

    n_classes: int
    stem: int = 64
    width: int = 100
    strides: tuple[int, ...] = (1, 2, 2, 2, 2, 2)

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        x = nn.relu(NormalisedConvolution(self.stem, 5, name="stem")(x[..., None], mode))
        for stage, stride in enumerate(self.strides):
            x = ResidualBlock(self.width, stride, name=f"stage{stage}a")(x, mode)
            x = ResidualBlock(self.width, 1, name=f"stage{stage}b")(x, mode)
        x = x.reshape(x.shape[0], -1)
        return Outputs(x, dense(self.n_classes, "category")(x))

"""A plain convolutional classifier."""

import flax.linen as nn
from jax import Array

from jaxraman.networks.layers import PREDICTING, Convolution, Mode, Outputs, batch_norm, dense, max_pool


class CNNNetwork(nn.Module):
    """A block of convolution, batch norm, max-pool and ReLU for each of `channels`, then a linear layer."""

    n_classes: int
    channels: tuple[int, ...] = (16, 32, 64, 128)

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        x = x[..., None]
        for block, width in enumerate(self.channels):
            x = batch_norm(mode, f"norm{block}")(Convolution(width, kernel=7, name=f"conv{block}")(x))
            x = nn.relu(max_pool(x, 3))
        x = x.reshape(x.shape[0], -1)
        return Outputs(x, dense(self.n_classes, "category")(x))

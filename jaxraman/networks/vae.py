"""SCDC's encoder as a variational autoencoder."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxraman.networks.layers import PREDICTING, Mode, dense, draw_like
from jaxraman.networks.scdc import ENCODERS
from jaxraman.networks.standardised import standardised


class Reconstructed(NamedTuple):
    """The posterior's mean and log variance, and how far the spectrum decoded from a draw of it is out."""

    embedding: Array
    log_variance: Array
    error: Array


class VAENetwork(nn.Module):
    """Encodes to `latent` Gaussian dimensions, and decodes through one hidden layer of `width` units."""

    encoder: str = "conv"
    width: int = 256
    head_width: int = 256
    latent: int = 16

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Reconstructed:
        x = standardised(self, x)
        hidden = ENCODERS[self.encoder](self.width, name="encoder")(x, mode)
        if self.head_width:
            hidden = nn.relu(dense(self.head_width, "hidden")(hidden))
        mean = code = dense(self.latent, "embedding")(hidden)
        # Bounded, so that an early overshoot cannot overflow the exponential.
        log_variance = 10 * jnp.tanh(dense(self.latent, "log_variance")(hidden) / 10)
        if mode.training:
            noise = draw_like(self, jax.random.normal, mean, mode)
            code = mean + jnp.exp(log_variance / 2) * noise.astype(mean.dtype)
        decoded = dense(x.shape[1], "reconstruction")(nn.relu(dense(self.width, "decoder")(code)))
        return Reconstructed(mean, log_variance, decoded - x)

"""SANet (Deng et al. 2021), with its authors' augmentations."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxraman import augment
from jaxraman.methods.labelled import Labelled
from jaxraman.networks.sanet import SANetNetwork
from jaxraman.training import TrainingSet, static


class SANetMethod(Labelled):
    """`SANetNetwork` with cross-entropy, on spectra that are blurred or noisy, masked and rescaled."""

    channels: tuple[int, ...] = static(SANetNetwork.channels)
    kernels: tuple[int, ...] = static(SANetNetwork.kernels)
    dropout: float = static(SANetNetwork.dropout)

    steps_a_call: ClassVar[int] = 4

    def network(self, slots: int) -> SANetNetwork:
        return SANetNetwork(slots, self.channels, self.kernels, self.dropout)

    def sample(self, key: Array, data: TrainingSet) -> tuple[Array, Array]:
        keys = jax.random.split(key, 10)
        x, labels = super().sample(keys[0], data)
        # The published noise is for spectra that run from 0 to 1.
        sigma = jax.random.uniform(keys[1], (len(x), 1), minval=0.01, maxval=0.05) * jnp.ptp(x, 1)[:, None]
        noisy = augment.add_noise(keys[2], x, sigma, gaussian=True)
        x = augment.substitute(keys[3], x, augment.substitute(keys[4], noisy, _moving_average(keys[5], x)))
        x = augment.substitute(keys[6], x, x * jax.random.bernoulli(keys[7], 0.9, x.shape))
        factors = jax.random.uniform(keys[8], x.shape, minval=0.9, maxval=1.1)
        return augment.substitute(keys[9], x, x * factors), labels


def _moving_average(key: Array, x: Array) -> Array:
    """Each spectrum averaged over 1 to 5 points."""
    widths = jnp.floor(jax.random.uniform(key, (len(x), 1), minval=1, maxval=6))
    padded = jnp.pad(x, ((0, 0), (2, 2)), mode="edge")
    outwards = enumerate((2, 1, 3, 0, 4))
    return sum((rank < widths) * padded[:, tap : tap + x.shape[1]] for rank, tap in outwards) / widths

"""A variational autoencoder (Kingma and Welling 2014), whose posterior means k-means can cluster."""

import jax.numpy as jnp

from jaxraman import augment
from jaxraman.methods.standardising import Standardising
from jaxraman.methods.views import TwoViews
from jaxraman.networks.vae import VAENetwork
from jaxraman.training import Step, Terms, Tree, static


class VAEMethod(TwoViews, Standardising):
    """The negative evidence lower bound of standardised spectra, with a Gaussian likelihood of variance 1.

    Attributes:
        latent: dimensions of the code.
        divergence_weight: of the posterior's divergence from the standard normal prior.
    """

    augmentations: tuple[str, ...] = static((), choices=augment.NAMES)
    latent: int = static(16)
    divergence_weight: float = 1.0

    def network(self, slots: int) -> VAENetwork:  # type: ignore[override]
        return VAENetwork(self.encoder, self.width, self.head_width, self.latent)

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x = self.split(batch[0])[1]
        (mean, log_variance, error), state = step.forward(params, state, x)
        divergence = jnp.sum(mean**2 + jnp.expm1(log_variance) - log_variance) / (2 * len(x))
        return {
            "reconstruction": jnp.sum(error**2) / (2 * len(x)),
            "divergence": self.divergence_weight * divergence,
        }, state

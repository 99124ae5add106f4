"""Networks that centre their input, because spectra differ by far less than they have in common."""

import flax.linen as nn
from jax import Array

from jaxraman.networks.gnne import GNNENetwork
from jaxraman.networks.layers import PREDICTING, Mode, Outputs
from jaxraman.networks.ramannet import RamanNetNetwork

#: The collection of variables that holds the training spectra's "mean" and "spread".
INPUT = "input"


def standardised(module: nn.Module, x: Array) -> Array:
    """`x` less the mean, over the spread, that `module` holds; as it is, if `module` holds none."""
    if not module.has_variable(INPUT, "mean"):
        return x
    return ((x - module.get_variable(INPUT, "mean")) / module.get_variable(INPUT, "spread")).astype(x.dtype)


class StandardisedGNNE(GNNENetwork):
    """Uncentred, what tells spectra apart is lost in the noise of dropout."""

    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        return super().__call__(standardised(self, x), mode)


class StandardisedRamanNet(RamanNetNetwork):
    """Batch norm removes the mean in training, but in a short fit its running mean never catches up."""

    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        return super().__call__(standardised(self, x), mode)

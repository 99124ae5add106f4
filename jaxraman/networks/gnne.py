"""GNNE's self-normalising network."""

import chex
import flax.linen as nn
from jax import Array

from jaxraman.networks.layers import PREDICTING, Mode, Outputs, alpha_dropout, dense


class GNNENetwork(nn.Module):
    """Maps ``(batch, features)`` to `n_components` coordinates through SELU layers with alpha dropout."""

    n_components: int = 2
    hidden: tuple[int, ...] = (128, 64)
    dropout: float = 0.1

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        chex.assert_rank(x, 2)
        for layer, width in enumerate(self.hidden):
            x = alpha_dropout(self, nn.selu(dense(width, f"hidden{layer}")(x)), self.dropout, mode)
        # Distances ignore a bias, so Adam would only amplify the rounding error in its gradient.
        return Outputs(dense(self.n_components, "embedding", bias=False)(x))

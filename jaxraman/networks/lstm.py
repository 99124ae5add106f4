"""A stacked LSTM classifier."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxraman.networks.layers import PREDICTING, Mode, Outputs, dense
from jaxraman.networks.standardised import standardised


class LSTMNetwork(nn.Module):
    """Reads a spectrum `window` points at a time, and classifies the mean of the last layer's states."""

    n_classes: int
    hidden: tuple[int, ...] = (64, 64, 64, 64)
    window: int = 16

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        x = standardised(self, x)
        x = jnp.pad(x, ((0, 0), (0, -x.shape[1] % self.window))).reshape(x.shape[0], -1, self.window)
        # Flax's defaults, a truncated normal and a QR decomposition for each gate, are slow to compile.
        initial = nn.initializers.lecun_uniform()
        for layer, width in enumerate(self.hidden):
            cell = nn.OptimizedLSTMCell(
                width, kernel_init=initial, recurrent_kernel_init=initial, name=f"lstm{layer}"
            )
            x = jnp.asarray(nn.RNN(cell)(x))
        x = x.mean(axis=1)
        return Outputs(x, dense(self.n_classes, "category")(x))

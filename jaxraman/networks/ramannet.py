"""RamanNet (Ibtehaz et al., arXiv 2201.09737)."""

import chex
import flax.linen as nn
from jax import Array

from jaxraman.networks.layers import PREDICTING, Mode, Outputs, Windows, batch_norm, dense, dropout


class RamanNetNetwork(nn.Module):
    """Maps ``(batch, points)`` to an embedding, not yet of unit length, and class logits.

    The defaults are the published sizes.

    Attributes:
        n_classes: outputs.
        window_step: half a window's length.
        window_units: units of each window's own dense layer.
        keep_tail: whether the spectrum's last points fall in a window.
        hidden: the widths of the summary layer and the embedding.
        dropout: the rates after the windows, the summary layer and the embedding.
        slope: of the leaky ReLUs.
        momentum: of batch norm's running statistics.
    """

    n_classes: int
    window_step: int = 25
    window_units: int = 25
    keep_tail: bool = False
    hidden: tuple[int, int] = (512, 256)
    dropout: tuple[float, float, float] = (0.5, 0.4, 0.25)
    slope: float = 0.3
    momentum: float = 0.99

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        chex.assert_rank(x, 2)

        def activate(x: Array, layer: int) -> Array:
            x = nn.leaky_relu(batch_norm(mode, f"norm{layer}", self.momentum)(x), self.slope)
            return dropout(self, x, self.dropout[layer], mode)

        x = Windows(self.window_units, self.window_step, self.keep_tail, name="windows")(x)
        x = dense(self.hidden[0], "summary")(activate(x, 0))
        embedding = dense(self.hidden[1], "embedding")(activate(x, 1))
        return Outputs(embedding, dense(self.n_classes, "category")(activate(embedding, 2)))

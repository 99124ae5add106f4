"""SCDC's encoder with SimCLR's projection head."""

from typing import NamedTuple

import flax.linen as nn
from jax import Array

from jaxraman.networks.layers import PREDICTING, Mode, dense
from jaxraman.networks.scdc import ENCODERS


class Projected(NamedTuple):
    """The encoder's features, which are clustered, and their projection, which is contrasted."""

    embedding: Array
    projection: Array


class SimCLRNetwork(nn.Module):
    """`SCDCNetwork` without its category head."""

    encoder: str = "conv"
    width: int = 256
    head_width: int = 256

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Projected:
        features = ENCODERS[self.encoder](self.width, name="encoder")(x, mode)
        hidden = nn.relu(dense(self.head_width, "hidden")(features)) if self.head_width else features
        return Projected(features, dense(max(self.width // 4, 2), "projection")(hidden))

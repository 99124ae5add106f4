"""SCDC's network: an encoder with an embedding head and a category head."""

from functools import partial
from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxraman.networks import tiles
from jaxraman.networks.layers import (
    PREDICTING,
    Convolution,
    Mode,
    Outputs,
    Pooled,
    PooledBatchNorm,
    Windows,
    batch_norm,
    classifier,
    dense,
)

_TAPS = 7
# The points that leave the last block one whole tile.
_WHOLE_TILES = tiles.TILE * tiles.POOL**2


class DenseEncoder(nn.Module):
    """One dense layer beside its own input, so that the heads can be linear in whitened components."""

    width: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Array:
        return jnp.concatenate([nn.relu(dense(self.width, "dense")(x)), x], axis=1)


class WindowEncoder(nn.Module):
    """RamanNet's windows, then one dense layer."""

    width: int

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Array:
        x = nn.relu(batch_norm(mode, "norm")(Windows(16, name="windows")(x)))
        return nn.relu(dense(self.width, "dense")(x))


class ConvEncoder(nn.Module):
    """The paper's three blocks of convolution, batch norm, ReLU and max-pool; the sizes are our choice.

    Attributes:
        width: twice the channels of the last block.
        tiled: whether to compute in `tiles`; by default, where that pays on the platform compiled for.
    """

    width: int
    tiled: bool | None = None

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Array:
        widths = [max(self.width // fraction, 1) for fraction in (8, 4, 2)]
        if self.tiled is None and _suits_tiles(x) and not self.is_initializing():
            return self._by_platform(x, mode)
        if self.tiled:
            return self._in_tiles(x, widths, mode)
        x = x[..., None]
        for block, width in enumerate(widths):
            y = Convolution(width, _TAPS, name=f"conv{block}")(x)
            norm = PooledBatchNorm(width, name=f"norm{block}")
            # ReLU commutes with the maximum, and has a quarter of the work after it.
            x = nn.relu(norm(partial(Pooled.of, y, tiles.POOL), mode))
        return x.reshape(x.shape[0], -1)

    def _by_platform(self, x: Array, mode: Mode) -> Array:
        def encode(tiled: bool, variables: Any, x: Array) -> Any:
            # A branch may change no variable, so each runs a copy of this module and hands back its state.
            return ConvEncoder(self.width, tiled, parent=None).apply(
                variables, x, mode, mutable="batch_stats"
            )

        variables = {name: self.variables[name] for name in ("params", "batch_stats")}
        x, state = jax.lax.platform_dependent(
            variables, x, cpu=partial(encode, True), default=partial(encode, False)
        )
        if mode.training:
            for name, statistics in state["batch_stats"].items():
                self.put_variable("batch_stats", name, statistics)
        return x

    def _in_tiles(self, x: Array, widths: list[int], mode: Mode) -> Array:
        """The same function of the same weights."""
        count, length = x.shape
        x = jnp.pad(x, [(0, 0), (0, -length % _WHOLE_TILES)]).T[:, None]
        for block, width in enumerate(widths):
            # The first block's tiles are just as long as the second's once they are pooled.
            x = tiles.retiled(x, count, tiles.TILE * (1 if block else tiles.POOL))
            kernel = self.variables["params"][f"conv{block}"]["taps"]["kernel"].reshape(_TAPS, -1, width)
            norm = PooledBatchNorm(width, axis=-2, name=f"norm{block}")
            x = nn.relu(norm(partial(tiles.convolve_and_pool, x, count, length, kernel), mode))
            length = -(-length // tiles.POOL)
            x = tiles.masked(x, tiles.inside(x, count, length))
        return tiles.retiled(x, count, len(x) * x.shape[2] // count)[:length].reshape(-1, count).T


def _suits_tiles(x: Array) -> bool:
    count, points = x.shape
    return 2 * points > _WHOLE_TILES and x.dtype == jnp.float32 and not jax.export.is_symbolic_dim(count)


ENCODERS = {"dense": DenseEncoder, "windows": WindowEncoder, "conv": ConvEncoder}


class SCDCNetwork(nn.Module):
    """Maps ``(batch, features)`` to an embedding and class logits.

    Attributes:
        n_classes: outputs of the category head.
        encoder: a key of `ENCODERS`.
        width: of the encoder; the embedding is a quarter as wide.
        head_width: the hidden units of each head, or 0 for linear heads.
    """

    n_classes: int
    encoder: str = "conv"
    width: int = 256
    head_width: int = 256

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        chex.assert_rank(x, 2)
        features = ENCODERS[self.encoder](self.width, name="encoder")(x, mode)

        def hidden(head: str) -> Array:
            return (
                nn.relu(dense(self.head_width, f"{head}_hidden")(features)) if self.head_width else features
            )

        # Without labels nothing would move equal logits apart, so only the linear head starts at zero.
        category = (dense if self.head_width else classifier)(self.n_classes, "category")
        return Outputs(
            dense(max(self.width // 4, 2), "embedding")(hidden("embedding")), category(hidden("category"))
        )

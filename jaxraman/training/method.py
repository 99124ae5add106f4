"""What the training loop asks of a method, and what it offers in return."""

import dataclasses
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, Self, dataclass_transform

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array
from numpy.typing import NDArray

from jaxraman.errors import InputError
from jaxraman.networks import Mode, Outputs
from jaxraman.training.data import TrainingSet

Tree = Any
Terms = dict[str, Array]
_MASKED_LOGIT = -1e4
_USUAL_ROWS = 4096
_MOST_GROWTH = 16


def static(default: Any, least: int = 1, choices: Iterable[str] = ()) -> Any:
    """A setting that shapes the compiled program. Fits that differ only in other settings share one.

    A whole number must be at `least`; text, or each in a tuple, must be among the `choices`.
    """
    return struct.field(
        pytree_node=False, default=default, metadata={"least": least, "choices": tuple(choices)}
    )


@dataclasses.dataclass(frozen=True)
class Step:
    """One training step, as a method's loss sees it.

    Attributes:
        key: this step's random key, the same on every device.
        progress: the fraction of the fit that is done.
        data: the training set.
        network: the method's network.
        axis: the name of the device axis, if the batch is sharded.
        dtype: what the network computes in; losses and the optimiser stay in float32.
    """

    key: Array
    progress: Array
    data: TrainingSet
    network: nn.Module
    axis: str | None = None
    dtype: Any = jnp.float32

    def ramp(self, length: float) -> Array:
        """A weight that rises from 0 to 1 over the first fraction `length` of the fit."""
        return jnp.where(self.progress < length, self.progress / jnp.maximum(length, 1e-9), 1)

    def forward(self, params: Tree, state: Tree, x: Array) -> tuple[Any, Tree]:
        """The network's outputs for the whole batch `x`, padding classes masked, and its new state.

        Each device computes its own rows and gathers the rest, so a loss never has to know of devices.
        """
        if self.axis is not None:
            devices = jax.lax.axis_size(self.axis)
            if len(x) % devices:
                raise InputError(
                    f"A step of {len(x)} spectra does not divide among {devices} devices; "
                    f"make the batch sizes multiples of {devices}."
                )
            x = x.reshape(devices, -1, *x.shape[1:])[jax.lax.axis_index(self.axis)]
        params, x = jax.tree.map(lambda array: array.astype(self.dtype), (params, x))
        outputs, state = self.network.apply(
            {"params": params, **state},
            x,
            Mode(True, self.axis),
            rngs={"dropout": self.key},
            mutable=list(state),
        )
        outputs = jax.tree.map(lambda array: array.astype(jnp.float32), outputs)
        if self.axis is not None:
            outputs = jax.lax.all_gather(outputs, self.axis, tiled=True)
        if isinstance(outputs, Outputs) and outputs.logits is not None:
            outputs = outputs._replace(logits=jnp.where(self.data.used, outputs.logits, _MASKED_LOGIT))
        return outputs, state


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(struct.field,))
class _Settings:
    def __init_subclass__(cls) -> None:
        struct.dataclass(cls, kw_only=True)


class Method(_Settings):
    """A frozen set of settings with a network, a way to draw a batch, and a loss.

    Numbers are traced, so fits that differ in them stack under one compilation; mark the rest `static`.

    Attributes:
        steps: optimiser steps.
        learning_rate: the rate, or its peak if it decays.
        decay: the share of the rate that a cosine schedule has removed by the last step.
        weight_decay: decoupled, as in AdamW.
        batch_size: spectra, or edges, a step.
    """

    steps: int = 1000
    learning_rate: float = 1e-3
    decay: float = 0.0
    weight_decay: float = 0.0
    batch_size: int = static(32)

    #: Steps in one compiled call; between calls come progress, checkpoints and Ctrl-C.
    steps_a_call: ClassVar[int] = 50
    #: Whether bfloat16 is accurate enough for the network.
    tolerates_bfloat16: ClassVar[bool] = True
    #: Whether the loss learns from spectra without labels.
    uses_unlabelled: ClassVar[bool] = True
    #: What finding and holding `edges` takes for a spectrum, in bytes; a large set streams in parts to suit.
    graph_bytes: ClassVar[int] = 0
    #: Where `steps` is None: so many for a few thousand spectra, and beyond that more, by the square root.
    usual_steps: ClassVar[int] = 800
    #: What its paper does beside these settings, as an estimator's arguments; a recipe goes by its name.
    published: ClassVar[Mapping[str, Any]] = {"features": "spectra", "preprocessing": "scdc"}

    @classmethod
    def of(cls, given: Mapping[str, Any], rows: int) -> Self:
        """The method for an estimator's arguments, such as `epochs`, when it learns from this many `rows`."""
        if given.get("steps", 0) is None:
            growth = np.clip((rows / _USUAL_ROWS) ** 0.5, 1, _MOST_GROWTH)
            given = {**given, "steps": round(cls.usual_steps * growth / cls.steps_a_call) * cls.steps_a_call}
        names = {field.name for field in dataclasses.fields(cls)}
        own: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}
        return cls(**{name: own[name] for name in names & own.keys()})

    def network(self, slots: int) -> nn.Module:
        """The Flax module, with `slots` logits if it classifies."""
        raise NotImplementedError

    def edges(self, x: NDArray[Any]) -> NDArray[np.int32] | None:
        """``(edges, 2)`` pairs of rows for `TrainingSet.draw_edges`. May depend on static settings only."""
        return None

    def training_set(
        self, x: NDArray[Any], labels: NDArray[Any] | None, n_classes: int, edges: NDArray[np.int32] | None
    ) -> TrainingSet:
        """What goes to the device; the place for a method's own preparation on the host."""
        return TrainingSet.of(x, labels, n_classes, edges)

    def init(self, key: Array, data: TrainingSet) -> tuple[Tree, Tree]:
        """Fresh parameters, and the state that is not learnt by gradient, such as batch norm's."""
        state = dict(self.network(data.slots).init(key, jnp.zeros((1, data.x.shape[1]))))
        return state.pop("params"), state

    def sample(self, key: Array, data: TrainingSet) -> Tree:
        """A batch, with its views already made."""
        raise NotImplementedError

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        """The named, weighted terms whose sum is minimised, and the state from `step.forward`."""
        raise NotImplementedError

    def optimizer(self) -> optax.GradientTransformation:
        """The optimiser; its update is also given the loss, as ``value``."""
        return optax.adamw(self.rate, weight_decay=self.weight_decay)

    def rate(self, count: Any) -> Array:
        """The learning rate after `count` steps."""
        return self.learning_rate * (1 - self.decay * jnp.sin(jnp.pi / 2 * count / self.steps) ** 2)

    def check(self) -> None:
        """Refuse settings that make no sense, by name."""
        for field in dataclasses.fields(self):
            value, least = getattr(self, field.name), field.metadata.get("least", 1)
            if field.type is int and not (isinstance(value, Integral) and value >= least):
                raise InputError(f"{field.name} must be a whole number, {least} or more, not {value!r}.")
            if field.type is float and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise InputError(f"{field.name} must be a number, 0 or more, not {value!r}.")
            if choices := field.metadata.get("choices"):
                for choice in value if isinstance(value, tuple) else (value,):
                    if choice not in choices:
                        raise InputError(f"{field.name} takes {', '.join(choices)}, not {choice!r}.")

    def replace(self, **changes: Any) -> Self:
        """This method with some settings changed."""
        return dataclasses.replace(self, **changes)

"""RamanNet: triplet loss with cross-entropy, on every label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import jax
import optax
from jax import Array

from jaxraman import augment, losses
from jaxraman.methods.standardising import Standardising
from jaxraman.networks.standardised import StandardisedRamanNet
from jaxraman.training import Step, Terms, TrainingSet, Tree, static


class RamanNetMethod(Standardising):
    """See `jaxraman.RamanNet` for the settings. Defaults: published."""

    batch_size: int = static(256)
    window_step: int = static(25)
    window_units: int = static(25)
    keep_tail: bool = static(False)
    hidden: tuple[int, int] = static((512, 256))
    dropout: tuple[float, float, float] = static((0.5, 0.4, 0.25))
    slope: float = static(0.3)
    momentum: float = static(0.99)
    augmentations: tuple[str, ...] = static((), choices=augment.NAMES)
    plateau_steps: int = static(0, least=0)
    noise: float = 0.0
    difference: float = 0.0
    balanced: bool = False
    triplet_weight: float = 0.5
    margin: float = 1.0

    uses_unlabelled: ClassVar[bool] = False
    usual_steps: ClassVar[int] = 400
    published: ClassVar[Mapping[str, Any]] = {
        "features": "spectra",
        "preprocessing": None,
        "steps": None,
        "epochs": 100,
    }

    @classmethod
    def of(cls, given: Mapping[str, Any], rows: int) -> Self:
        method = super().of(given, rows)
        if given.get("epochs") is None or given.get("steps") is not None:
            return method
        an_epoch = -(-rows // max(method.batch_size, 1))
        return method.replace(steps=given["epochs"] * an_epoch, plateau_steps=an_epoch)

    def network(self, slots: int) -> StandardisedRamanNet:
        return StandardisedRamanNet(
            slots,
            self.window_step,
            self.window_units,
            self.keep_tail,
            self.hidden,
            self.dropout,
            self.slope,
            self.momentum,
        )

    def sample(self, key: Array, data: TrainingSet) -> tuple[Array, Array]:
        rows_key, view_key = jax.random.split(key)
        x, labels = data.draw_labelled(rows_key, self.batch_size, self.balanced)
        sigma = self.noise * data.spread
        return augment.strong_view(view_key, x, x, self.augmentations, sigma, self.difference), labels

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels = batch
        outputs, state = step.forward(params, state, x)
        if step.data.amounts is not None:  # which make no triplets
            return {"squared error": step.data.loss(outputs.logits, labels)}, state
        triplet = losses.semi_hard_triplet(losses.unit_length(outputs.embedding), labels, self.margin)
        return {
            "triplet": self.triplet_weight * triplet,
            "cross-entropy": (1 - self.triplet_weight) * step.data.loss(outputs.logits, labels),
        }, state

    def optimizer(self) -> optax.GradientTransformation:
        if not self.plateau_steps:
            return super().optimizer()
        plateau = optax.contrib.reduce_on_plateau(
            factor=0.9, patience=10, accumulation_size=self.plateau_steps
        )
        return optax.chain(super().optimizer(), plateau)


@dataclass(repr=False, eq=False, kw_only=True)
class RamanNetDefaults:
    """The arguments of `jaxraman.RamanNet`, which describes them, with our defaults."""

    features: str = "whitened spectra"
    window_step: int = 25
    window_units: int = 24
    keep_tail: bool = True
    hidden: Sequence[int] = (128, 32)
    dropout: Sequence[float] = (0.0, 0.0, 0.0)
    slope: float = 0.5
    momentum: float = 0.9
    augmentations: Sequence[str] = ("noise", "difference")
    noise: float = 1.0
    difference: float = 0.2
    balanced: bool = True
    triplet_weight: float = 0.1
    margin: float = 0.5
    epochs: int | None = None
    steps: int | None = None
    batch_size: int = 64
    learning_rate: float = 1e-2
    decay: float = 1.0
    weight_decay: float = 0.5

"""The ResNet of Ho et al. 2019, with its authors' optimiser."""

from typing import ClassVar

import optax

from jaxraman.methods.labelled import Labelled
from jaxraman.networks.resnet import ResNetNetwork
from jaxraman.training import static


class ResNetMethod(Labelled):
    """`ResNetNetwork` with cross-entropy."""

    stem: int = static(ResNetNetwork.stem)
    width: int = static(ResNetNetwork.width)
    strides: tuple[int, ...] = static(ResNetNetwork.strides)

    steps_a_call: ClassVar[int] = 2

    def network(self, slots: int) -> ResNetNetwork:
        return ResNetNetwork(slots, self.stem, self.width, self.strides)

    def optimizer(self) -> optax.GradientTransformation:
        return optax.adamw(self.rate, b1=0.5, weight_decay=self.weight_decay)

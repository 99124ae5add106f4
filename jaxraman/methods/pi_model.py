"""The Pi-model (Laine and Aila 2017): two views of a spectrum should get the same probabilities."""

import jax
import jax.numpy as jnp

from jaxraman import losses
from jaxraman.methods.views import TwoViews
from jaxraman.training import Step, Terms, Tree


class PiModelMethod(TwoViews):
    """Cross-entropy, and the mean squared difference between the two views' probabilities.

    Attributes:
        unlabelled_weight: of the squared difference.
        ramp: the fraction of the fit over which that weight rises, along a Gaussian.
    """

    unlabelled_weight: float = 10.0
    ramp: float = 0.3

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels = batch
        outputs, state = step.forward(params, state, x)
        strong, weak, labelled = self.split(outputs.logits)
        difference = jnp.mean((jax.nn.softmax(strong) - jax.nn.softmax(weak)) ** 2, where=step.data.used)
        weight = self.unlabelled_weight * jnp.exp(-5 * (1 - step.ramp(self.ramp)) ** 2)
        return {
            "supervised": losses.cross_entropy(labelled, labels),
            "consistency": weight * difference,
        }, state

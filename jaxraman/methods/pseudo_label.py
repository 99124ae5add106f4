"""Pseudo-label (Lee 2013): a network's guesses become its targets."""

import jax
import jax.numpy as jnp

from jaxraman import losses
from jaxraman.methods.views import TwoViews
from jaxraman.training import Step, Terms, Tree


class PseudoLabelMethod(TwoViews):
    """Each weak view is trained towards its own likeliest class.

    Attributes:
        threshold: the probability from which a guess counts; with 0, all do.
        unlabelled_weight: of the guesses' cross-entropy.
        ramp: the fraction of the fit over which that weight rises.
    """

    threshold: float = 0.0
    unlabelled_weight: float = 1.0
    ramp: float = 1.0

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels = batch
        outputs, state = step.forward(params, state, x[self.batch_size :])
        weak, labelled = jnp.split(outputs.logits, [self.batch_size])
        guesses = losses.pseudo_labels(jax.nn.softmax(weak), self.threshold)
        return {
            "supervised": losses.cross_entropy(labelled, labels),
            "pseudo": step.ramp(self.ramp) * self.unlabelled_weight * losses.cross_entropy(weak, guesses),
        }, state

"""FixMatch (Sohn et al. 2020): confident guesses on weak views are the targets of strong views."""

import jax

from jaxraman import losses
from jaxraman.methods.views import TwoViews
from jaxraman.training import Step, Terms, Tree


class FixMatchMethod(TwoViews):
    """Cross-entropy on labels and on pseudo-labels.

    Attributes:
        threshold: the probability from which a guess becomes a pseudo-label.
        unlabelled_weight: of the pseudo-labels' cross-entropy.
    """

    threshold: float = 0.95
    unlabelled_weight: float = 1.0

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels = batch
        outputs, state = step.forward(params, state, x)
        strong, weak, labelled = self.split(outputs.logits)
        guesses = losses.pseudo_labels(jax.nn.softmax(weak), self.threshold)
        return {
            "supervised": losses.cross_entropy(labelled, labels),
            "pseudo": self.unlabelled_weight * losses.cross_entropy(strong, guesses),
        }, state

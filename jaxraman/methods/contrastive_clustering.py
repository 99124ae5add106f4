"""Contrastive Clustering (Li et al. 2021): contrast between spectra, and between clusters."""

import jax

from jaxraman import losses
from jaxraman.methods.views import TwoViews
from jaxraman.training import Step, Terms, Tree, static


class ContrastiveClusteringMethod(TwoViews):
    """SCDC without self-calibration, and with each contrast averaged over its two directions.

    Attributes:
        temperature: of the contrast between spectra.
        category_temperature: of the contrast between clusters.
    """

    # Not 0: a linear category head starts at zero, where nothing but labels would move it.
    head_width: int = static(TwoViews().head_width)
    temperature: float = 0.5
    category_temperature: float = 1.0

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        outputs, state = step.forward(params, state, batch[0])
        strong_z, weak_z, _ = self.split(outputs.embedding)
        strong, weak, _ = self.split(jax.nn.softmax(outputs.logits))
        return {
            "embedding": losses.embedding_contrast(weak_z, strong_z, self.temperature) / 2,
            "category": losses.category_contrast(weak, strong, self.category_temperature, step.data.used) / 2,
            "entropy": -losses.class_entropy(weak) - losses.class_entropy(strong),
        }, state

"""SimCLR (Chen et al. 2020), which with k-means is the SCDC paper's TCLP."""

from jaxraman import losses
from jaxraman.methods.views import TwoViews
from jaxraman.networks.simclr import SimCLRNetwork
from jaxraman.training import Step, Terms, Tree


class SimCLRMethod(TwoViews):
    """NT-Xent, at `temperature`, between the projections of two views."""

    temperature: float = 0.5

    def network(self, slots: int) -> SimCLRNetwork:  # type: ignore[override]
        return SimCLRNetwork(self.encoder, self.width, self.head_width)

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        outputs, state = step.forward(params, state, batch[0])
        strong, weak, _ = self.split(outputs.projection)
        return {"embedding": losses.embedding_contrast(weak, strong, self.temperature) / 2}, state

"""The SCDC paper's 4-layer CNN. It gives no sizes, so these are ours."""

from jaxraman.methods.labelled import Labelled
from jaxraman.networks.cnn import CNNNetwork
from jaxraman.training import static


class CNNMethod(Labelled):
    """`CNNNetwork` with cross-entropy."""

    channels: tuple[int, ...] = static(CNNNetwork.channels)

    def network(self, slots: int) -> CNNNetwork:
        return CNNNetwork(slots, self.channels)

"""The SCDC paper's 4-layer LSTM. It gives no sizes, so these are ours."""

from typing import ClassVar

from jaxraman.methods.labelled import Labelled
from jaxraman.methods.standardising import Standardising
from jaxraman.networks.lstm import LSTMNetwork
from jaxraman.training import static


class LSTMMethod(Labelled, Standardising):
    """`LSTMNetwork` with cross-entropy."""

    hidden: tuple[int, ...] = static(LSTMNetwork.hidden)
    window: int = static(LSTMNetwork.window)

    steps_a_call: ClassVar[int] = 20
    # Rounding would build up in the cell state.
    tolerates_bfloat16: ClassVar[bool] = False

    def network(self, slots: int) -> LSTMNetwork:
        return LSTMNetwork(slots, self.hidden, self.window)

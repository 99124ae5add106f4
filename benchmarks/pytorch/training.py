"""What the PyTorch peers share: their device, precision and training loop."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

CUDA = torch.cuda.is_available()
DEVICE = torch.device("cuda" if CUDA else "cpu")
#: The ways to run a step, as arguments of `trainer`.
WAYS = {
    "eager": {},
    "torch.compile": {"compiled": True},
    "CUDA graph": {"graph": True},
    "torch.compile in a CUDA graph": {"compiled": True, "graph": True},
}
_STEPS_BEFORE_CAPTURE = 3

torch.set_float32_matmul_precision("high" if CUDA else "highest")  # TF32, as JAX uses on a GPU
torch.backends.cudnn.benchmark = True


class Peer(nn.Module):
    """A network with its training data on the device."""

    tolerates_bfloat16 = True

    def __init__(self, x: NDArray[Any]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.mean, self.spread = x.mean(axis=0), float(x.var(axis=0).mean() ** 0.5)
        self.x = self.features(x)

    def features(self, x: NDArray[Any]) -> Tensor:
        return torch.as_tensor((x - self.mean) / self.spread, dtype=torch.float32, device=DEVICE)

    def loss(self) -> Tensor:
        """The loss of a fresh random batch."""
        raise NotImplementedError

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 1e-3, fused=True, capturable=CUDA)

    def schedule(self) -> None:
        """Before each step, move on whatever changes over a fit."""

    def outputs(self, x: Tensor) -> list[Tensor]:
        """The network's outputs in float32, computed in the precision that jaxraman would choose."""
        with torch.autocast(
            DEVICE.type, torch.bfloat16, enabled=CUDA and self.tolerates_bfloat16, cache_enabled=False
        ):
            return [output.float() for output in self(x)]

    @torch.no_grad()
    def predict(self, x: NDArray[Any]) -> NDArray[Any]:
        """The last of the network's outputs: its logits, or else its embedding."""
        self.eval()
        result = torch.cat([self(rows)[-1] for rows in self.features(x).split(256)])
        self.train()
        return result.cpu().numpy()

    def initialise(self) -> None:
        """LeCun-uniform weights and zero biases, as in jaxraman; then move to the device."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.kaiming_uniform_(layer.weight, nonlinearity="linear")
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)
        self.to(DEVICE)


def draw(count: int, below: int) -> Tensor:
    return torch.randint(below, (count,), device=DEVICE)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).uniform_(low, high)


def trainer(peer: Peer, compiled: bool = False, graph: bool = False) -> Callable[[int], None]:
    """A function that takes a number of steps and waits for them.

    Args:
        peer: what is trained.
        compiled: whether `torch.compile` fuses the step.
        graph: whether a step is the replay of a CUDA graph.
    """
    optimizer = peer.optimizer()
    loss = torch.compile(peer.loss) if compiled else peer.loss
    fuses_update = compiled and not optimizer.defaults.get("fused")
    update = torch.compile(optimizer.step) if fuses_update else optimizer.step

    def step() -> None:
        peer.schedule()
        optimizer.zero_grad()
        loss().backward()
        update()

    one_step = _captured(step) if graph else step

    def advance(steps: int) -> None:
        for _ in range(steps):
            one_step()
        if CUDA:
            torch.cuda.synchronize()

    return advance


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    # Capture forbids what first steps do: choosing cuDNN's kernels and allocating the optimiser's state.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_STEPS_BEFORE_CAPTURE):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay

"""GNNE as `jaxraman.GNNE.paper()` has it."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from benchmarks.pytorch.training import CUDA, DEVICE, Peer, draw

BATCH, NEGATIVES, DROPOUT, U, V = 1000, 5, 0.1, 1.9289, 0.7914
_SELU_FLOOR = -1.7580993408473766


class GNNE(Peer):
    """From spectra and ``(edges, 2)`` pairs of them, repeated in proportion to their weights."""

    tolerates_bfloat16 = False

    def __init__(self, x: NDArray[Any], edges: NDArray[Any]) -> None:
        super().__init__(x)
        self.edges = torch.as_tensor(edges, dtype=torch.long, device=DEVICE)
        offsets = torch.arange(NEGATIVES + 1, device=DEVICE)[:, None]
        self.tails = BATCH + (offsets + torch.arange(BATCH, device=DEVICE)) % BATCH
        self.layers = nn.Sequential(
            *(nn.Linear(x.shape[1], 128), nn.SELU(), _AlphaDropout()),
            *(nn.Linear(128, 64), nn.SELU(), _AlphaDropout()),
            nn.Linear(64, 2, bias=False),
        )
        self.initialise()

    def forward(self, x: Tensor) -> list[Tensor]:
        return [self.layers(x)]

    def loss(self) -> Tensor:
        ends = self.edges[draw(BATCH, len(self.edges))].T.flatten()
        (embedding,) = self.outputs(self.x.index_select(0, ends))
        squared = (embedding[:BATCH] - embedding[self.tails]).square().sum(2)
        odds_apart = U * (squared + 1e-4) ** V
        return (odds_apart[0].log1p().sum() + odds_apart[1:].reciprocal().log1p().sum()) / BATCH

    def optimizer(self) -> torch.optim.Optimizer:
        # Adamax has no fused form.
        return torch.optim.Adamax(self.parameters(), 1e-3, foreach=True, capturable=CUDA)


class _AlphaDropout(nn.Module):
    """On CPU, comparing uniform numbers is faster than the Bernoulli draw of `nn.AlphaDropout`."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda or not self.training:
            return nn.functional.alpha_dropout(x, DROPOUT, self.training)
        scale = ((1 - DROPOUT) * (1 + DROPOUT * _SELU_FLOOR**2)) ** -0.5
        kept = torch.rand_like(x).ge_(DROPOUT).mul_(scale)
        return ((x - _SELU_FLOOR) * kept).add_(scale * (1 - DROPOUT) * _SELU_FLOOR)

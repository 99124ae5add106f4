"""RamanNet as `jaxraman.RamanNet.paper()` has it."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.pytorch.training import DEVICE, Peer, draw, uniform

BATCH, STEP, UNITS, MARGIN = 256, 25, 25, 1.0


class RamanNet(Peer):
    """From spectra and their class indices."""

    def __init__(self, x: NDArray[Any], labels: NDArray[Any]) -> None:
        super().__init__(x)
        self.labels = torch.as_tensor(labels, dtype=torch.long, device=DEVICE)
        windows, bound = -(-x.shape[1] // STEP) - 2, (3 / (2 * STEP)) ** 0.5
        self.kernels = nn.Parameter(uniform(-bound, bound, windows, 2 * STEP, UNITS))
        self.biases = nn.Parameter(torch.zeros(windows * UNITS))
        self.embedding = nn.Sequential(
            _activation(windows * UNITS, 0.5),
            nn.Linear(windows * UNITS, 512),
            _activation(512, 0.4),
            nn.Linear(512, 256),
        )
        self.category = nn.Sequential(_activation(256, 0.25), nn.Linear(256, int(labels.max()) + 1))
        self.initialise()

    def forward(self, x: Tensor) -> list[Tensor]:
        windows = x.unfold(1, 2 * STEP, STEP)[:, : len(self.kernels)]
        units = torch.einsum("bwp,wpu->bwu", windows, self.kernels).flatten(1)
        embedding = self.embedding(units + self.biases.to(units.dtype))
        return [embedding, self.category(embedding)]

    def loss(self) -> Tensor:
        rows = draw(BATCH, len(self.x))
        (embedding, logits), labels = self.outputs(self.x[rows]), self.labels[rows]
        triplet = semi_hard_triplet(functional.normalize(embedding), labels)
        return (triplet + functional.cross_entropy(logits, labels)) / 2


class _Dropout(nn.Module):
    """On CPU, comparing uniform numbers is faster than the Bernoulli draw of `nn.Dropout`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda or not self.training:
            return functional.dropout(x, self.rate, self.training)
        return x * torch.rand_like(x).ge_(self.rate).div_(1 - self.rate)


def _activation(width: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.BatchNorm1d(width, momentum=0.01), nn.LeakyReLU(0.3, inplace=True), _Dropout(dropout)
    )


def semi_hard_triplet(embeddings: Tensor, labels: Tensor) -> Tensor:
    products = embeddings @ embeddings.T
    norms = products.diagonal()
    distance = (norms[:, None] + norms - 2 * products).clamp(min=1e-12).sqrt()
    negative = labels[:, None] != labels
    pairs = ~negative & ~torch.eye(len(labels), dtype=torch.bool, device=DEVICE)
    with torch.no_grad():  # eagerly, a sort and a search beat a minimum over batch^3 values
        ascending, columns = torch.where(negative, distance, torch.inf).sort(1)
        farthest = (negative.sum(1, keepdim=True) - 1).clamp(min=0)
        chosen = columns.gather(1, torch.searchsorted(ascending, distance, right=True).minimum(farthest))
    hinge = (distance - distance.gather(1, chosen) + MARGIN).relu()
    return (hinge * pairs).sum() / pairs.sum().clamp(min=1)

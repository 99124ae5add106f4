"""SCDC as `jaxraman.SCDC.paper()` has it."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.pytorch.training import DEVICE, Peer, draw, uniform

BATCH, TEMPERATURE, THRESHOLD, NOISE, SHIFT, FLIP_RATE = 32, 0.2, 0.2, 0.5, 0.002, 0.05
_REACH = 4


class SCDC(Peer):
    """From spectra of 1,024 points and their class indices, -1 for none."""

    def __init__(self, x: NDArray[Any], labels: NDArray[Any]) -> None:
        super().__init__(x)
        self.labels = torch.as_tensor(labels, dtype=torch.long, device=DEVICE)
        self.labelled = torch.nonzero(self.labels >= 0)[:, 0]
        self.encoder = nn.Sequential(_block(1, 8), _block(8, 16), _block(16, 32))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(x.shape[1] // 2, 64), nn.ReLU(inplace=True), nn.Linear(64, outputs))
            for outputs in (16, int(labels.max()) + 1)
        )
        self.initialise()
        self.encoder.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> list[Tensor]:
        x = x[:, None, :, None].permute(0, 3, 1, 2)
        features = self.encoder(x).permute(0, 2, 3, 1).flatten(1)
        return [head(features) for head in self.heads]

    def loss(self) -> Tensor:
        x, rows = self.x[draw(BATCH, len(self.x))], self.labelled[draw(BATCH, len(self.labelled))]
        views = _weak_view(torch.cat([_shift_and_flip(x), x]))
        embedding, logits = self.outputs(torch.cat([views, self.x[rows]]))
        strong, weak = logits[: 2 * BATCH].softmax(1).chunk(2)
        confidence, guesses = weak.detach().max(1)
        guesses = torch.where(confidence >= THRESHOLD, guesses, -1)
        identity = torch.where(guesses >= 0, guesses + BATCH, torch.arange(BATCH, device=DEVICE))
        shares = torch.stack([weak.mean(0), strong.mean(0)])
        return (
            functional.cross_entropy(logits[2 * BATCH :], self.labels[rows])
            + contrast(embedding[: 2 * BATCH], identity)
            + contrast(torch.cat([weak.T, strong.T]), torch.arange(logits.shape[1], device=DEVICE))
            + (shares * (shares + 1e-12).log()).sum()
            + functional.cross_entropy(logits[:BATCH], guesses, ignore_index=-1, reduction="sum")
            / (guesses >= 0).sum().clamp(min=1)
        )


def _block(inputs: int, outputs: int) -> nn.Module:
    # Images one point high with their channels last are the layout that oneDNN and cuDNN run fastest.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, 7), padding=(0, 3), bias=False),
        nn.BatchNorm2d(outputs),
        nn.MaxPool2d((1, 4)),
        nn.ReLU(),
    )


def _shift_and_flip(x: Tensor) -> Tensor:
    count, points = x.shape
    reach = max(round(SHIFT * points), 1)
    columns = torch.arange(points, device=DEVICE) + draw(count, 2 * reach + 1)[:, None] - reach
    x = x.gather(1, columns.clamp(0, points - 1))
    return torch.where(uniform(0, 1, count, 1) < FLIP_RATE, x.flip(1), x)


def _weak_view(x: Tensor) -> Tensor:
    offsets = torch.arange(-_REACH, _REACH + 1, device=DEVICE)
    weights = (-0.5 * (offsets / uniform(0.1, 1.5, len(x), 1)) ** 2).softmax(1) * uniform(0.9, 1.1, len(x), 1)
    padded = functional.pad(x[None], (_REACH, _REACH), mode="replicate")
    smooth = functional.conv1d(padded, weights[:, None], groups=len(x))[0]
    return smooth + NOISE * torch.randn_like(x)


def contrast(views: Tensor, identity: Tensor, temperature: float = TEMPERATURE) -> Tensor:
    """NT-Xent between the two halves of `views`; rows of one `identity` are positives."""
    views, identity = functional.normalize(views), identity.repeat(2)
    others = ~torch.eye(len(views), dtype=torch.bool, device=DEVICE)
    affinity = ((views @ views.T - 1) / temperature).exp() * others
    return 2 * (affinity.sum(1) / (affinity * (identity[:, None] == identity)).sum(1)).log().mean()

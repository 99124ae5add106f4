"""The default SCDC's whitened features and neighbour graph.

These are jaxraman's costly steps without its refinements, such as undoing drift, so the peer does less work.
"""

import math
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from benchmarks.pytorch.training import DEVICE

WIDTH, NEIGHBOURS, ROUNDS = 128, 5, 3


class Whitening:
    """Learnt from ``(spectra, points)``; called on any spectra, it gives their features."""

    def __init__(self, x: NDArray[Any]) -> None:
        centred = torch.as_tensor(x, device=DEVICE)
        self.mean = centred.mean(0)
        centred = centred - self.mean
        cosines = _cosines(x.shape[1])
        waves = centred @ cosines
        gains = _wiener_gains(waves)
        count = min(WIDTH - 1, len(x) - 1, x.shape[1])
        axes = torch.svd_lowrank(waves * gains, min(count + 32, *x.shape), niter=2)[2][:, :count]
        axes = axes * gains[:, None]
        whitening = axes @ _whiten_differences(waves @ axes)
        whitening = cosines @ whitening / (waves @ whitening).norm(dim=1).median()
        self.matrix = functional.pad(whitening, (0, WIDTH - 1 - count))

    def __call__(self, x: NDArray[Any]) -> Tensor:
        z = (torch.as_tensor(x, device=DEVICE) - self.mean) @ self.matrix
        squared = z.square().sum(1, keepdim=True) + 1e-6
        return torch.cat([z * (WIDTH / squared).sqrt(), 3 * (squared.log() / 2).clamp(-3, 3)], 1)


def neighbours(x: Tensor, count: int = NEIGHBOURS) -> Tensor:
    """``(rows, count)``: each row's nearest others."""
    farness = torch.addmm(x.square().sum(1), x, x.T, alpha=-2).fill_diagonal_(torch.inf)
    return farness.topk(count, largest=False).indices


def _cosines(points: int) -> Tensor:
    places = torch.arange(points, device=DEVICE, dtype=torch.float64)
    return functional.normalize(torch.cos((places[:, None] + 0.5) * places * math.pi / points), dim=0).float()


def _wiener_gains(waves: Tensor) -> Tensor:
    power = functional.normalize(waves).square().mean(0)
    width = max(len(power) // 50, 1)
    padded = functional.pad(power[None], (width // 2, (width - 1) // 2), mode="replicate")
    power = functional.avg_pool1d(padded, width, 1)[0].clamp(min=1e-12)
    noise = power[len(power) // 2 :].median()
    return (1 - noise / power).clamp(min=0.05) * (power / power.mean()) ** -0.15


def _whiten_differences(scores: Tensor) -> Tensor:
    scores, (count, width) = scores.double(), scores.shape
    total = scores.T @ scores / count
    whitening = torch.diag((total.diagonal() + 1e-9 * total.diagonal().max()) ** -0.15)
    for _ in range(ROUNDS):
        nearest = neighbours(functional.normalize(scores @ whitening).float())
        gaps = (scores[nearest] - scores[:, None]).flatten(0, 1)
        local = gaps.T @ gaps / len(gaps)
        local.diagonal().add_((0.05 + 0.7 * width / count) * local.trace() / width)
        root = torch.linalg.inv(torch.linalg.cholesky(local))
        whitening = root.T @ torch.linalg.eigh(root @ total @ root.T)[1].flip(1)
    return whitening.float()

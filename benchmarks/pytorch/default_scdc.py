"""SCDC as `jaxraman.SCDC()` has it, features included."""

import math
from types import SimpleNamespace
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.pytorch.features import Whitening, neighbours
from benchmarks.pytorch.scdc import contrast
from benchmarks.pytorch.training import CUDA, DEVICE, Peer, draw, trainer, uniform


class Prepared:
    """What every fit on the same spectra shares: their features, and the neighbours of each."""

    def __init__(self, x: NDArray[Any], test_x: NDArray[Any], settings: dict[str, Any]) -> None:
        whitening = Whitening(x)
        self.x, self.test_x, self.settings = whitening(x), whitening(test_x), settings
        self.nearest = neighbours(self.x, settings["n_neighbors"])
        self.spread = self.x.var(0).mean().sqrt()

    def fit_predict(self, labels: NDArray[Any], seed: int, steps: int | None = None, **way: bool) -> Any:
        """The test spectra's class probabilities. `way` is for `trainer`."""
        torch.manual_seed(seed)
        peer = DefaultSCDC(self, torch.as_tensor(labels, dtype=torch.long, device=DEVICE))
        trainer(peer, **way)(steps or self.settings["steps"])
        with torch.no_grad():
            return peer(self.test_x)[0].softmax(1).cpu().numpy()


class DefaultSCDC(Peer):
    """From prepared spectra and their class indices, -1 for none."""

    def __init__(self, prepared: Prepared, labels: Tensor) -> None:
        nn.Module.__init__(self)
        self.x, self.nearest, self.spread = prepared.x, prepared.nearest, prepared.spread
        self.settings = settings = SimpleNamespace(**prepared.settings)
        if settings.embedding_weight:
            raise ValueError("This peer has no embedding contrast, as the default SCDC has none.")
        self.counts = labels[labels >= 0].bincount()
        self.by_class = labels.argsort()[int((labels < 0).sum()) :]
        self.starts = self.counts.cumsum(0) - self.counts
        self.sizes = _abundance(prepared, labels, self.counts)
        self.progress, self.rate = torch.zeros((), device=DEVICE), torch.zeros((), device=DEVICE)
        inputs = self.x.shape[1]
        self.encoder = nn.Linear(inputs, settings.width)
        self.category = nn.Linear(settings.width + inputs, len(self.counts))
        self.initialise()
        nn.init.zeros_(self.category.weight)

    def forward(self, x: Tensor) -> list[Tensor]:
        hidden = self.encoder(x).relu()
        return [self.category(torch.cat([hidden, x.to(hidden.dtype)], 1))]

    def schedule(self) -> None:
        decayed = self.settings.decay * torch.sin(math.pi / 2 * self.progress) ** 2
        self.rate.copy_(self.settings.learning_rate * (1 - decayed))
        self.progress.add_(1 / self.settings.steps)

    def optimizer(self) -> torch.optim.Optimizer:
        decay = self.settings.weight_decay
        return torch.optim.AdamW(
            self.parameters(), self.rate, weight_decay=decay, fused=True, capturable=CUDA
        )

    def loss(self) -> Tensor:
        settings, batch = self.settings, self.settings.batch_size
        x, labels = self._batch()
        (logits,) = self.outputs(x)
        logs = (logits[: 2 * batch] + self.sizes.log()).log_softmax(1)
        strong, weak = logs.exp().chunk(2)
        confidence, guesses = weak.detach().max(1)
        guesses = torch.where(confidence >= settings.threshold, guesses, -1)
        columns, classes = torch.cat([weak.T, strong.T]), torch.arange(len(self.counts), device=DEVICE)
        shares = torch.stack([weak.mean(0), strong.mean(0)])
        pseudo = functional.nll_loss(logs[:batch], guesses, ignore_index=-1, reduction="sum") / batch
        unsupervised = (
            settings.category_weight * contrast(columns, classes, settings.category_temperature)
            + settings.entropy_weight * (shares * (shares / self.sizes + 1e-12).log()).sum()
            + settings.pseudo_weight * pseudo
        )
        supervised = settings.supervised_weight * functional.cross_entropy(logits[2 * batch :], labels)
        return supervised + (self.progress / settings.ramp).clamp(max=1) * unsupervised

    def _batch(self) -> tuple[Tensor, Tensor]:
        settings, batch = self.settings, self.settings.batch_size
        rows, labels = draw(batch, len(self.x)), draw(settings.labelled_batch, len(self.counts))
        known = self.by_class[self.starts[labels] + draw(len(labels), 2**30) % self.counts[labels]]
        near = self.nearest[rows, draw(batch, self.nearest.shape[1])]
        x = self.x[torch.cat([torch.where(uniform(0, 1, batch) < 0.5, near, rows), rows, known])]
        strong, weak = x[:batch], x[batch:]
        difference = weak[:batch].roll(1, 0) - weak[:batch].roll(2, 0)
        strong = strong + uniform(0, settings.difference, batch, 1) * difference
        views = [
            view + self.spread * uniform(-noise * 3**0.5, noise * 3**0.5, *view.shape)
            for view, noise in [(strong, settings.strong_noise), (weak, settings.noise)]
        ]
        return torch.cat(views), labels


def _abundance(prepared: Prepared, labels: Tensor, counts: Tensor) -> Tensor:
    """The classes' relative sizes, from a ridge classifier's guesses, smoothed over the graph."""
    known = labels >= 0
    weights = 1 / counts[labels[known]]
    centre = weights @ prepared.x[known] / weights.sum()
    centred = prepared.x[known] - centre
    scatter = centred.T * weights @ centred
    scatter.diagonal().add_(0.3 * scatter.trace() / min(centred.shape))
    slopes = torch.linalg.solve(scatter, centred.T * weights @ functional.one_hot(labels[known]).float())
    scores = (prepared.x - centre) @ slopes
    for _ in range(2):
        scores = scores[prepared.nearest].mean(1)
    sizes = (torch.where(known, labels, scores.argmax(1)).bincount(minlength=len(counts)) + 2).log()
    sizes = sizes - sizes.mean()
    error = 0.3 * (1 - known.float().mean())
    return (sizes * (1 - error**2 / sizes.var(correction=0).clamp(min=1e-9)).clamp(min=0)).exp()

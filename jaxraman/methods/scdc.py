"""SCDC: self-calibrated dual contrasting (arXiv 2412.20060), with or without labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxraman import augment, graph, losses
from jaxraman.methods.views import TwoViews
from jaxraman.networks import SCDCNetwork
from jaxraman.networks.layers import PREDICTING, Mode, Outputs, classifier, dense
from jaxraman.networks.scdc import ENCODERS
from jaxraman.training import Step, Terms, TrainingSet, Tree, static

# The standard error of a class's log size as `estimate_abundance` finds it from a few labels.
_ABUNDANCE_ERROR = 0.3
_MOST_LABELS_A_CLASS = 4096
UNSUPERVISED = ("embedding", "category", "entropy", "pseudo")


class _Unprojected(SCDCNetwork):
    """No loss trains the embedding head, so the embedding is what the encoder gives."""

    @nn.compact
    def __call__(self, x: Array, mode: Mode = PREDICTING) -> Outputs:
        z = ENCODERS[self.encoder](self.width, name="encoder")(x, mode)
        hidden = nn.relu(dense(self.head_width, "category_hidden")(z)) if self.head_width else z
        return Outputs(z, (dense if self.head_width else classifier)(self.n_classes, "category")(hidden))


class SCDCMethod(TwoViews):
    """Eq. 12 and 13. See `jaxraman.SCDC` for the settings. Defaults: published."""

    views_of_labelled: bool = static(False)
    temperature: float = 0.2
    category_temperature: float = 0.2
    threshold: float = 0.2
    supervised_weight: float = 1.0
    embedding_weight: float = 1.0
    category_weight: float = 1.0
    entropy_weight: float = 1.0
    pseudo_weight: float = 1.0
    mean_over_confident: bool = static(True)
    calibrate_embedding: bool = True
    ramp: float = 0.0
    equal_classes: bool = static(True)
    #: The terms that are left out of the compiled program; the estimators name those of weight 0.
    skipped: tuple[str, ...] = static((), choices=UNSUPERVISED)

    usual_steps: ClassVar[int] = 400
    published: ClassVar[Mapping[str, Any]] = {**TwoViews.published, "init": "random"}

    @property
    def _needs_views(self) -> bool:
        """The other encoders' batch norm sees the views even if no term does."""
        return len(self.skipped) < len(UNSUPERVISED) or self.encoder != "dense"

    def network(self, slots: int) -> SCDCNetwork:
        kind = _Unprojected if "embedding" in self.skipped else SCDCNetwork
        return kind(slots, self.encoder, self.width, self.head_width)

    def edges(self, x: NDArray[Any]) -> Any:
        return super().edges(x) if self._needs_views else None

    def training_set(
        self, x: NDArray[Any], labels: NDArray[Any] | None, n_classes: int, edges: NDArray[np.int32] | None
    ) -> TrainingSet:
        data = super().training_set(x, labels, n_classes, edges)
        if self.equal_classes or labels is None or edges is None:
            return data
        abundance = np.ones(data.slots, np.float32)
        abundance[:n_classes] = estimate_abundance(x, labels, n_classes, edges)
        return data.replace(abundance=abundance)

    def sample(self, key: Array, data: TrainingSet) -> tuple[Array, Array]:
        if self._needs_views:
            return super().sample(key, data)
        rows_key, view_key = jax.random.split(key)
        x, labels = data.draw_labelled(rows_key, self.labelled_batch, self.balanced)
        sigma = self.noise * data.spread * self.views_of_labelled
        return augment.weak_view(view_key, x, self.augmentations, sigma, self.gaussian_noise), labels

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels = batch
        outputs, state = step.forward(params, state, x)
        # The compiler drops all the work that only these need.
        skipped = dict.fromkeys(self.skipped, jnp.zeros(()))
        if not self._needs_views:
            supervised = self.supervised_weight * losses.cross_entropy(outputs.logits, labels)
            return {"supervised": supervised} | skipped, state
        strong_z, weak_z, _ = self.split(outputs.embedding)
        # Labelled batches are balanced; the unlabelled ones come in the classes' own proportions.
        sizes = step.data.abundance
        unlabelled = np.arange(len(x))[:, None] < 2 * self.batch_size
        # One softmax for all three parts: each further operation is another kernel to compile.
        logs = jax.nn.log_softmax(outputs.logits + unlabelled * jnp.log(sizes))
        (strong_logs, _, labelled_logs), (strong, weak, _) = self.split(logs), self.split(jnp.exp(logs))
        guesses = losses.pseudo_labels(jax.lax.stop_gradient(weak), self.threshold)
        positives = jnp.where(self.calibrate_embedding, guesses, -1)
        embedding = losses.embedding_contrast(weak_z, strong_z, self.temperature, positives)
        category = losses.category_contrast(weak, strong, self.category_temperature, step.data.used)
        entropy = losses.class_entropy(weak, sizes) + losses.class_entropy(strong, sizes)
        pseudo = losses.log_loss(strong_logs, guesses)
        if self.mean_over_confident:
            pseudo *= len(guesses) / jnp.maximum(jnp.sum(guesses >= 0), 1)
        ramp = step.ramp(self.ramp)
        terms = {
            "supervised": self.supervised_weight * losses.log_loss(labelled_logs, labels),
            "embedding": ramp * self.embedding_weight * embedding,
            "category": ramp * self.category_weight * category,
            "entropy": -ramp * self.entropy_weight * entropy,
            "pseudo": ramp * self.pseudo_weight * pseudo,
        }
        return terms | skipped, state


@dataclass(repr=False, eq=False, kw_only=True)
class SCDCDefaults:
    """The arguments of `jaxraman.SCDC`, which describes them, with our defaults."""

    features: str = "whitened"
    encoder: str = "dense"
    width: int = 128
    head_width: int = 0
    augmentations: Sequence[str] = ("noise", "neighbour", "difference")
    n_neighbors: int = 5
    noise: float = 1.0
    strong_noise: float = 0.8
    gaussian_noise: bool = False
    shift: float = 0.01
    flip_rate: float = 0.5
    difference: float = 0.2
    views_of_labelled: bool = True
    temperature: float = 0.15
    category_temperature: float = 0.5
    threshold: float = 0.9
    supervised_weight: float = 6.0
    embedding_weight: float | None = 0.0
    category_weight: float | None = 1.0
    entropy_weight: float | None = 2.0
    pseudo_weight: float | None = 2.0
    mean_over_confident: bool = False
    calibrate_embedding: bool = True
    ramp: float = 0.6
    equal_classes: bool = False
    balanced: bool = True
    steps: int | None = None
    batch_size: int = 64
    labelled_batch: int = 32
    learning_rate: float = 1e-2
    decay: float = 1.0
    weight_decay: float = 3.0


@dataclass(repr=False, eq=False, kw_only=True)
class SCDCClusteringDefaults(SCDCDefaults):
    """Where those of `jaxraman.SCDCClustering` differ."""

    features: str = "separated"
    ramp: float = 0.3
    embedding_weight: float | None = None
    category_weight: float | None = None
    entropy_weight: float | None = None
    pseudo_weight: float | None = None


def estimate_abundance(
    x: NDArray[Any], labels: NDArray[Any], n_classes: int, edges: NDArray[Any]
) -> NDArray[np.float64]:
    """The classes' relative sizes among all rows, shrunk towards equal by the estimate's own error.

    Labels are seldom drawn in proportion, so this counts a ridge classifier's graph-smoothed guesses.
    """
    known = labels >= 0
    if not known.all():
        scores = _ridge_scores(x, labels, n_classes)
        labels = np.where(known, labels, graph.smoothed(edges, graph.smoothed(edges, scores)).argmax(axis=1))
    sizes = np.log(np.bincount(labels, minlength=n_classes) + 2)
    sizes -= sizes.mean()
    error = _ABUNDANCE_ERROR * (1 - known.mean())
    return np.exp(sizes * max(1 - error**2 / max(sizes.var(), 1e-9), 0))


def _ridge_scores(x: NDArray[Any], labels: NDArray[Any], n_classes: int) -> NDArray[Any]:
    members = [np.flatnonzero(labels == code) for code in range(n_classes)]
    rows = np.concatenate([own[:: len(own) // _MOST_LABELS_A_CLASS + 1] for own in members])
    weights = 1 / np.bincount(labels[rows])[labels[rows]]
    centre = np.average(x[rows], axis=0, weights=weights)
    centred = x[rows] - centre
    weighted = centred.T * weights
    wanted = np.eye(n_classes)[labels[rows]]
    # The same solution either way round; few labels make the system of rows the smaller.
    by_rows = len(rows) < x.shape[1]
    scatter = centred @ weighted if by_rows else weighted @ centred
    scatter += (0.3 * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    slopes = (
        weighted @ np.linalg.solve(scatter, wanted)
        if by_rows
        else np.linalg.solve(scatter, weighted @ wanted)
    )
    return x @ slopes.astype(x.dtype) - centre @ slopes

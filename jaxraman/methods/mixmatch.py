"""MixMatch (Berthelot et al. 2019): sharpened guesses and labels, mixed with each other."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxraman.methods.views import TwoViews
from jaxraman.training import Step, Terms, TrainingSet, Tree


class MixMatchMethod(TwoViews):
    """The mean guess over both views is sharpened; then each spectrum and target is mixed with another.

    Attributes:
        temperature: sharpens the guesses.
        alpha: of the beta distribution that the mixing shares come from.
        unlabelled_weight: of the squared error on unlabelled spectra.
        ramp: the fraction of the fit over which that weight rises.
    """

    temperature: float = 0.5
    alpha: float = 0.75
    unlabelled_weight: float = 10.0
    ramp: float = 1.0

    def sample(self, key: Array, data: TrainingSet) -> Tree:
        """The views and labels, then each row's own share of its mixture and the row that it mixes with."""
        views_key, share_key, partner_key = jax.random.split(key, 3)
        x, labels = super().sample(views_key, data)
        share = jax.random.beta(share_key, self.alpha, self.alpha, (len(x), 1))
        return x, labels, jnp.maximum(share, 1 - share), jax.random.permutation(partner_key, len(x))

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels, share, partners = batch
        views = 2 * self.batch_size
        guessed, _ = step.forward(jax.lax.stop_gradient(params), state, x[:views])
        guesses = jax.nn.softmax(guessed.logits).reshape(2, self.batch_size, -1).mean(axis=0)
        guesses = jax.nn.softmax(jnp.log(guesses) / self.temperature)
        targets = jnp.concatenate([guesses, guesses, jax.nn.one_hot(labels, step.data.slots)])
        x, targets = (share * rows + (1 - share) * rows[partners] for rows in (x, targets))
        outputs, state = step.forward(params, state, x)
        error = jnp.mean((jax.nn.softmax(outputs.logits) - targets)[:views] ** 2, where=step.data.used)
        return {
            "supervised": optax.softmax_cross_entropy(outputs.logits[views:], targets[views:]).mean(),
            "consistency": step.ramp(self.ramp) * self.unlabelled_weight * error,
        }, state

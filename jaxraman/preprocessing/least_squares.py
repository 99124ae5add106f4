"""Many small bounded least-squares problems at once. The last axis of every array runs over the problems."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from jaxraman.preprocessing.recurrence import iterate

_MOST_STEPS = 80
_MOST_DAMPING = 1e6


def fit_within_bounds(
    residuals: Callable[[jax.Array], tuple[jax.Array, jax.Array]],
    refine: Callable[[jax.Array], tuple[jax.Array, jax.Array]],
    start: jax.Array,
    bounds: Any,
    negligible: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The parameters and their sum of squared residuals, by Levenberg-Marquardt with an active set.

    Both functions are `jax.tree_util.Partial`s, so that the fit can be differentiated.

    Args:
        residuals: from parameters to the residuals and their ``(parameters, residuals, problems)`` Jacobian.
        refine: from parameters to the same with the linear ones at their best, and the sum of squares there.
            This lets steps follow the narrow, curved valleys along which heights and widths trade off.
        start: ``(parameters, problems)``, scaled so that a change of 1 is about as large in each.
        bounds: the lowest and the highest value of each parameter, ``(2, parameters)``.
        negligible: for each problem, a fall in the sum of squares that is not worth another step.
    """
    first = refine(start)
    advance = Partial(_step, residuals, refine, bounds, negligible)
    return iterate(_MOST_STEPS, advance, first, (*first, jnp.ones_like(negligible)))


def _step(residuals: Any, refine: Any, bounds: Any, negligible: Any, state: Any, count: Any) -> Any:
    low, high = bounds[..., None]
    identity = jnp.eye(len(low))[..., None]
    parameters, cost, damping = state
    residual, jacobian = residuals(parameters)
    slope = (jacobian * residual).sum(1)
    free = ~((parameters <= low) & (slope > 0) | (parameters >= high) & (slope < 0))
    curvature = (jacobian[:, None] * jacobian).sum(2) * (free[:, None] & free)
    step = solve(curvature + damping * identity, slope * free)
    trial, trial_cost = refine(jnp.clip(parameters - step, low, high))
    # Near the minimum the costs differ by less than their rounding, but the slope still shows the way.
    rounding = 8 * jnp.finfo(cost.dtype).eps * jnp.sqrt(cost)
    fall = jnp.where(jnp.abs(cost - trial_cost) < rounding, (step * slope).sum(0), cost - trial_cost)
    better = fall > 0
    settled = better & (fall < negligible) & (damping < 1e-3) | (damping > _MOST_DAMPING)
    damping = jnp.where(better, jnp.maximum(damping / 3, 1e-12), damping * 4)
    best = jnp.where(better, trial, parameters), jnp.where(better, trial_cost, cost)
    return best, (*best, damping), settled


def solve(matrix: jax.Array, right: jax.Array) -> jax.Array:
    """Gauss-Jordan elimination of positive definite systems; LAPACK would take them one at a time."""
    size = len(right)

    def eliminate(k: jax.Array, system: jax.Array) -> jax.Array:
        row = system[k] / system[k, k]
        return jnp.where((jnp.arange(size) == k)[:, None, None], row, system - system[:, k, None] * row)

    return jax.lax.fori_loop(0, size, eliminate, jnp.concatenate([matrix, right[:, None]], axis=1))[:, -1]

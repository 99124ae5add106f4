"""The Gaussian-Lorentzian baseline of SERS spectra."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from numpy.typing import NDArray

from jaxraman.preprocessing.baseline import BaselineStep
from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.least_squares import fit_within_bounds
from jaxraman.preprocessing.polynomial import orthonormal_polynomials
from jaxraman.preprocessing.step import Blocks

# Height, centre and log width of the Gaussian, the same of the Lorentzian, and the ground level, where both
# the axis and the intensity in the anchors run from 0 to 1. No height is negative and no centre lies inside
# the axis, so every curve falls all the way.
BOUNDS = np.array([[0, -0.25, np.log(0.01)] * 2 + [-5], [10, 0, np.log(2)] * 2 + [1]])
# The fit has local minima: either term may be the steep one, and more or less so.
_START_WIDTHS = [pair for steep in (0.02, 0.05, 0.2) for pair in [(steep, 0.6), (0.6, steep)]]
_STARTS = np.array(
    [[0, -0.01, gaussian, 0, -0.01, lorentzian, 0] for gaussian, lorentzian in np.log(_START_WIDTHS)]
)
_NODES = 8
_PIECE_EDGES = (0.05, 0.15, 0.4)  # closer together where the curve may be steep


class GaussianLorentzian(BaselineStep):
    """Subtract a Gaussian, a Lorentzian and a constant, fitted where there are no bands. Needs `Spectra`.

    This is Eq. 1 of the endotoxin paper (doi 10.1039/D2NR01277D), with bounds that keep it monotonic.

    Args:
        anchors: the ``(low, high)`` regions to fit on, in the unit of the axis; each must hold a point.
    """

    def __init__(self, anchors: Sequence[tuple[float, float]] = ((300, 400), (1800, 2500))) -> None:
        self.anchors = anchors

    def _prepare(self, blocks: Blocks) -> None:
        from scipy.linalg import block_diag  # a loaded model does not need it

        regions = self._checked_numbers("anchors", (-1, 2), "a list of (low, high) pairs")
        self.columns_ = np.unique(np.concatenate([self._points_between(*region) for region in regions]))
        axis = self._known_axis()
        self.shares_ = np.interp(axis, axis[[0, -1]], [0, 1])
        anchored = self.shares_[self.columns_]
        breaks = (np.diff(self.columns_) > 1) | (np.diff(np.searchsorted(_PIECE_EDGES, anchored)) > 0)
        nodes, summaries = zip(*map(_quadrature, np.split(anchored, np.flatnonzero(breaks) + 1)), strict=True)
        self.nodes_, self.summary_ = np.concatenate(nodes), block_diag(*summaries)

    def _estimator(self) -> Kernel:
        return Partial(_fit, self.shares_, self.columns_, self.nodes_, self.summary_)


def _quadrature(positions: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A few nodes, and orthonormal rows that take a smooth curve to its weighted values at those nodes.

    This is Gaussian quadrature for a sum over `positions`. Least squares at the nodes has the same minimum as
    at every point, as far as the curve is a polynomial of low degree here, and costs a fraction of it.
    """
    basis = orthonormal_polynomials(positions, _NODES - 1)
    nodes, rotation = np.linalg.eigh(basis.T @ (positions[:, None] * basis))
    return nodes, (basis @ rotation).T


def _fit(
    shares: jax.Array, columns: jax.Array, nodes: jax.Array, summary: jax.Array, y: jax.Array
) -> jax.Array:
    anchored = y[columns]
    # A rising background is fitted upside down.
    rises = (shares[columns] - shares[columns].mean()) @ anchored > 0
    top, bottom = anchored.max(0), anchored.min(0)
    ground, span = jnp.where(rises, top, bottom), jnp.where(rises, bottom - top, top - bottom)
    scaled = (anchored - ground) / jnp.where(span == 0, 1, span)
    weights, values = summary.sum(1, keepdims=True), summary @ scaled
    noise = ((scaled - summary.T @ values) ** 2).sum(0)
    targets = jnp.tile(values, len(_STARTS))

    spectra = y.shape[1]
    negligible = jnp.tile(1e-6 * noise + 1e-14, len(_STARTS))
    residuals, refine = (Partial(function, nodes, weights, targets) for function in (_residuals, _refined))
    starts, bounds = _STARTS.T.astype(y.dtype), BOUNDS.astype(y.dtype)
    fits, costs = fit_within_bounds(residuals, refine, jnp.repeat(starts, spectra, 1), bounds, negligible)
    best = fits[:, costs.reshape(-1, spectra).argmin(0) * spectra + jnp.arange(spectra)]
    return ground + span * _curve(shares[:, None], best)[0]


def _residuals(nodes: Any, weights: Any, targets: Any, parameters: Any) -> tuple[jax.Array, jax.Array]:
    curve, jacobian = _curve(nodes[:, None], parameters)
    return weights * curve - targets, weights * jacobian


def _refined(nodes: Any, weights: Any, targets: Any, parameters: Any) -> tuple[jax.Array, jax.Array]:
    _, jacobian = _residuals(nodes, weights, targets, parameters)
    return _with_best_heights(parameters, jacobian[0], jacobian[3], weights, targets)


def _with_best_heights(
    parameters: jax.Array, gaussian: jax.Array, lorentzian: jax.Array, flat: jax.Array, target: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """`parameters` with the bounded heights and ground that best sum the shapes to `target`; and the cost."""
    shapes = jnp.stack([gaussian, lorentzian, target])
    means = (shapes * flat).sum(1) / (flat**2).sum()
    centred = shapes - means[:, None] * flat
    (gg, gl, gt), (_, ll, lt) = (centred[:2, None] * centred).sum(2)
    tiny, tallest = 1e-15, BOUNDS[1, 0]
    g = jnp.clip((gt * ll - lt * gl) / (jnp.abs(gg * ll - gl * gl) + tiny), 0, tallest)
    l_height = jnp.clip((lt - g * gl) / (ll + tiny), 0, tallest)
    g_height = jnp.clip((gt - l_height * gl) / (gg + tiny), 0, tallest)
    ground = jnp.clip(means[2] - g_height * means[0] - l_height * means[1], *BOUNDS[:, 6])
    cost = ((g_height * gaussian + l_height * lorentzian + ground * flat - target) ** 2).sum(0)
    return jnp.stack([g_height, *parameters[1:3], l_height, *parameters[4:6], ground]), cost


def _curve(at: jax.Array, parameters: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The baseline, and its derivative by each parameter."""
    g_height, g_centre, g_log_width, l_height, l_centre, l_log_width, ground = parameters
    g_sharpness, l_sharpness = jnp.exp(-g_log_width), jnp.exp(-l_log_width)
    u, v = (at - g_centre) * g_sharpness, (at - l_centre) * l_sharpness
    gaussian, lorentzian = jnp.exp(-u * u / 2), 1 / (1 + v * v)
    g_fall, l_fall = g_height * gaussian * u, 2 * l_height * lorentzian**2 * v
    slopes = [gaussian, g_fall * g_sharpness, g_fall * u, lorentzian, l_fall * l_sharpness, l_fall * v]
    return g_height * gaussian + l_height * lorentzian + ground, jnp.stack([*slopes, jnp.ones_like(u)])

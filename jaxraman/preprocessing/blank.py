"""Subtracting the spectrum of a blank or a substrate."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxraman.preprocessing.baseline import BaselineStep
from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.least_squares import solve
from jaxraman.preprocessing.measured import as_setting
from jaxraman.preprocessing.polynomial import orthonormal_polynomials, outside
from jaxraman.preprocessing.recurrence import iterate
from jaxraman.preprocessing.step import Blocks
from jaxraman.preprocessing.whittaker import through_the_noise, unit_sized

_MOST_ITERATIONS = 50
_SETTLED = 1e-4
_LEAST_WEIGHT = 1e-5  # so that a noiseless spectrum's fit never rests on too few points


class SubtractBlank(BaselineStep):
    """Subtract a blank, a solvent or a substrate, at the strength that it has in each spectrum.

    The blank is fitted, beside a polynomial, to the points where the sample has no bands. Least squares over
    all points would take more of it wherever the two overlap. Only the blank is subtracted.

    Args:
        blank: `Spectra`, of which the median is used, or one spectrum on the same axis.
        scale: "auto" to fit it, or the multiple to subtract from every spectrum, such as 1 for a dark frame.
        poly_order: the degree of the polynomial, which stands for the sample's own background.

    Attributes:
        blank_: the blank on the fitted axis.

    >>> step = SubtractBlank([0, 4, 8, 4, 0, 0, 0, 0], poly_order=0)
    >>> step.fit_transform([[0, 2, 4, 2, 0, 0, 9, 0]]).round(2) + 0
    array([[0., 0., 0., 0., 0., 0., 9., 0.]])
    """

    def __init__(self, blank: Any, scale: float | str = "auto", poly_order: int = 3) -> None:
        self.blank = as_setting(blank)
        self.scale = scale
        self.poly_order = poly_order

    def _prepare(self, blocks: Blocks) -> None:
        self._check_count("poly_order")
        self.blank_ = self._spectrum("blank", self.blank)
        self.basis_, self.scale_ = None, 1.0
        if self.scale != "auto":
            self._check_number("scale", above=-np.inf)
            self.scale_ = float(self.scale)
            return
        # The polynomial must leave the blank a shape to be known by. A flat one has none, and is taken whole.
        noise = np.quantile(np.abs(np.diff(self.blank_, append=0)), 0.25) * 2.2  # if it is white
        for order in range(self.poly_order, -1, -1):
            basis = orthonormal_polynomials(self._positions(), order)
            shape = outside(basis, self.blank_)
            if shape.std() > max(2 * noise, 1e-6 * np.abs(self.blank_).max()):
                self.scale_ = float(1 / np.linalg.norm(shape))  # of the blank, for each unit of its shape
                self.basis_ = np.column_stack([shape * self.scale_, basis])
                return

    def _estimator(self) -> Kernel:
        if self.basis_ is None:
            return Partial(_as_given, self.scale_ * self.blank_)
        return Partial(_as_fitted, self.scale_ * self.blank_, self.basis_)


def _as_given(blank: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.broadcast_to(blank[:, None], y.shape)


def _as_fitted(blank: jax.Array, basis: jax.Array, y: jax.Array) -> jax.Array:
    level, span = unit_sized(y - y[0])
    advance = Partial(_fit_and_reweight, basis, level)
    amount = iterate(_MOST_ITERATIONS, advance, jnp.zeros_like(span), jnp.ones_like(y))
    return blank[:, None] * (jnp.maximum(amount, 0) * span)


def _fit_and_reweight(basis: jax.Array, y: jax.Array, weights: jax.Array, count: jax.Array) -> Any:
    floored = weights + _LEAST_WEIGHT
    products = jnp.tensordot(basis[:, :, None] * basis[:, None], floored, (0, 0))
    amounts = solve(products, basis.T @ (floored * y))
    weights, change = through_the_noise(None, y - basis @ amounts, weights, count)
    return amounts[0], weights, ~(change >= _SETTLED)

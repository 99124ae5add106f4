"""Corrections built on polynomials: an iterative baseline, and EMSC."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from numpy.typing import NDArray

from jaxraman.errors import InputError, listed
from jaxraman.preprocessing.baseline import BaselineStep
from jaxraman.preprocessing.engine import Fixed, Kernel
from jaxraman.preprocessing.measured import as_named_settings, as_setting
from jaxraman.preprocessing.recurrence import iterate
from jaxraman.preprocessing.scaling import divide
from jaxraman.preprocessing.step import Blocks, Step


def orthonormal_polynomials(positions: NDArray[Any], order: int) -> NDArray[np.float64]:
    """A column for each degree up to `order`, or for as many degrees as there are `positions`."""
    centred = np.interp(positions, positions[[0, -1]], [-1, 1])
    return np.linalg.qr(np.polynomial.legendre.legvander(centred, min(order, len(positions) - 1)))[0]


def outside(basis: NDArray[Any], spectrum: NDArray[Any]) -> NDArray[np.float64]:
    """What least squares on the orthonormal columns of `basis` leaves of `spectrum`."""
    return spectrum - basis @ (basis.T @ spectrum)


class Polynomial(BaselineStep):
    """Iterative polynomial baseline correction (Lieber and Mahadevan-Jansen, 2003); pybaselines' `modpoly`.

    A polynomial in the axis is fitted, whatever lies above it is cut off, and it is fitted again.

    Args:
        poly_order: the polynomial's degree.
        max_iter: the most times to cut and refit.
        tol: stop when the baseline changes by less than this share.
    """

    def __init__(self, poly_order: int = 2, max_iter: int = 250, tol: float = 1e-3) -> None:
        self.poly_order = poly_order
        self.max_iter = max_iter
        self.tol = tol

    def _prepare(self, blocks: Blocks) -> None:
        self._check_count("poly_order")
        self._check_count("max_iter")
        self._check_number("tol", above=-np.inf)
        self.basis_ = orthonormal_polynomials(self._positions(), self.poly_order)

    def _estimator(self) -> Kernel:
        return Partial(_polynomial_baseline, self.basis_, Fixed(self.max_iter), float(self.tol))


def _polynomial_baseline(basis: jax.Array, max_iter: int, tol: float, y: jax.Array) -> jax.Array:
    first = y[0] + basis @ (basis.T @ (y - y[0]))  # exact for a flat spectrum
    # Refitting only the departure from the first fit keeps float32's digits.
    zero = jnp.zeros_like(y)
    return first + iterate(max_iter, Partial(_cut_and_refit, basis, tol, first), zero, (zero, y - first))


def _cut_and_refit(basis: jax.Array, tol: float, first: jax.Array, state: Any, count: jax.Array) -> Any:
    old, kept = state
    kept = jnp.minimum(kept, old)
    new = basis @ (basis.T @ kept)
    change = jnp.linalg.norm(new - old, axis=0) / jnp.linalg.norm(first + old, axis=0)
    return new, (new, kept), ~(change >= tol)


class EMSC(Step):
    """Extended multiplicative signal correction (Martens and Stark, 1991).

    Each spectrum is fitted as a multiple of the reference plus a polynomial and any interferents. Those are
    subtracted, and the rest is divided by the multiple.

    Args:
        poly_order: the polynomial's degree; 0 gives plain multiplicative scatter correction.
        reference: `Spectra`, or one spectrum on the same axis; None uses the mean of those given to `fit`.
        interferents: what else may be mixed in, such as ``{"paraffin": wax, "water": water}``, each given as
            the reference is; or `Spectra` with a label or a name for each.

    Attributes:
        reference_: the reference spectrum.

    >>> EMSC(1, reference=[0, 1, 4, 1, 0]).fit_transform([[10, 13, 20, 15, 14]]).round(6) + 0
    array([[0., 1., 4., 1., 0.]])
    """

    def __init__(self, poly_order: int = 2, reference: Any = None, interferents: Any = None) -> None:
        self.poly_order = poly_order
        self.reference = as_setting(reference)
        self.interferents = as_named_settings(interferents)

    @property
    def learns(self) -> bool:
        """Whether the reference is the mean of the spectra given to `fit`."""
        return self.reference is None

    def _prepare(self, blocks: Blocks) -> None:
        self._check_count("poly_order")
        points = self.n_features_in_
        if self.reference is None:
            sums, counts = zip(*((block.sum(0, float), len(block)) for block in blocks()), strict=True)
            self.reference_ = np.sum(sums, axis=0) / sum(counts)
        else:
            self.reference_ = self._spectrum("reference", self.reference)
        self.basis_ = orthonormal_polynomials(self._positions(), self.poly_order)
        interferents = self._named_interferents()
        for name, given in interferents.items():
            spectrum = self._spectrum(f"interferent {name!r}", given)
            # One that the polynomial and the others already make up is removed with them.
            if (length := np.linalg.norm(new := outside(self.basis_, spectrum))) > 1e-6 * np.linalg.norm(
                spectrum
            ):
                self.basis_ = np.column_stack([self.basis_, new / length])
        self.bands_ = outside(self.basis_, self.reference_)
        if np.abs(self.bands_).max() <= (1e-6 if interferents else 1e-12) * np.abs(self.reference_).max():
            mixed = f" and {listed(interferents)}" if interferents else ""
            raise InputError(
                f"EMSC's reference spectrum (n_features={points}) is only a polynomial of order "
                f"{self.poly_order} or less{mixed}, so it has no bands to scale by."
            )

    def _named_interferents(self) -> Mapping[Any, Any]:
        given = as_named_settings(self.interferents)
        if given is None or isinstance(given, Mapping):
            return given or {}
        if not isinstance(given, list | tuple | np.ndarray):
            raise self._bad_setting("interferents", "a dict of spectra by name, or Spectra")
        return dict(enumerate([given] if len(given) and np.isscalar(given[0]) else given))

    def _kernels(self) -> list[Kernel]:
        return [Partial(_match_reference, self.basis_, self.reference_, self.bands_)]


def _match_reference(basis: jax.Array, reference: jax.Array, bands: jax.Array, y: jax.Array) -> jax.Array:
    level = y - y[0]
    length = jnp.linalg.norm(bands)
    overlap = (bands / length) @ level
    scaled = divide(level, overlap) * jnp.sign(overlap) * length
    corrected = scaled - basis @ (basis.T @ scaled) + (reference - bands)[:, None]
    return jnp.where(scaled.any(0), corrected, 0)

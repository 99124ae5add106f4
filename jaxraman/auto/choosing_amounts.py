"""The candidates for amounts, and their blend as one model."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.threads import one_blas_thread
from jaxraman.auto.adapting import Carried
from jaxraman.methods import kernel
from jaxraman.methods.kernel_bands import fit_bands
from jaxraman.methods.kernel_blending import blend
from jaxraman.methods.kernel_views import Arrays, View, bin_width, fitting

# How far below the lowest amount, in standard deviations, its square root starts.
_BELOW_LOWEST = 0.1
_POINTS_FOR_BANDS = 400


class Chosen(NamedTuple):
    """A blend.

    Attributes:
        model: for `blended`.
        held_out: ``(n, targets)`` predictions, each fitted and chosen without the row's unit.
        shares: of each view, averaged over the targets.
    """

    model: Arrays
    held_out: NDArray[np.float64]
    shares: Counter[View]


def choose(training: Carried, everything: Iterable[kernel.Block] | None = None) -> Chosen:
    """Blend kernel models of the standardised amounts, of their square roots, and of chosen bands.

    A root suits an amount that is a product of two others, or whose bands saturate. `everything` is as for
    `kernel.Candidates.model`.
    """
    x, y, units, is_own, weights, votes, _ = training
    lowest = np.nanmin(y, axis=0) - _BELOW_LOWEST

    def with_roots(y: NDArray[Any]) -> NDArray[Any]:
        return np.hstack([y, np.sqrt((y - lowest).clip(0))])

    apart = None if is_own.all() else is_own
    found = kernel.candidates(x, with_roots(y), weights, units, _views(x.shape[1]), apart)
    plain, roots = np.split(found.held_out, 2, axis=2)
    bands = [
        fit_bands(view, x, y, weights, units, is_own & ~is_own.all()) for view in _band_views(x.shape[1])
    ]
    each = [plain, (roots.clip(0) ** 2 + lowest).astype(np.float32), *(fits.held_out for fits in bands)]
    with one_blas_thread:
        families = np.arange(sum(map(len, each))) // len(kernel.PENALTIES)
        chosen = blend(np.concatenate(each), y, votes, units, families=families)
        of_plain, of_roots, *of_bands = np.split(chosen.shares, np.cumsum([len(own) for own in each[:-1]]))
        # The roots' share times the square of their mean is the square of one weighted sum.
        total = of_roots.sum(axis=0)
        blocks = everything and ((part, with_roots(known), own) for part, known, own in everything)
        model = found.model(np.hstack([of_plain, of_roots / np.sqrt(total + (total == 0))]), blocks)
    model["intercept"][: y.shape[1]] += total * lowest
    shares: Counter[View] = Counter()
    for candidate, share in zip(found.each, (of_plain + of_roots).mean(axis=1), strict=True):
        shares[candidate.view] += share
    for fits, own in zip(bands, of_bands, strict=True):
        fits.add_to(model, own)
        shares[fits.view] += own.sum() / y.shape[1]
    return Chosen(model, chosen.held_out, +shares)


def blended(model: Arrays, x: Any, xp: Any) -> Any:
    """``(n, targets)`` standardised amounts, in NumPy or `jax.numpy`."""
    plain, roots = xp.split(kernel.apply(model, x, xp), 2, axis=1)
    return plain + xp.maximum(roots, 0) ** 2


def _views(points: int) -> list[View]:
    """Whole spectra at several widths, and halves of them, since a half can be scaled by its own bands."""
    one = bin_width(points)
    wide, both = {"gammas": (0.03,)}, {"gammas": (0.03,), "rough": (0.3,)}
    settings: list[dict[str, Any]] = [
        {"width": one, "gammas": (0.0,)} | (both if points < 24 else {}),
        {"snv": True, "width": one, "gammas": (0.0,), "rough": (0.3,)},
        {"width": 2 * one, "by_noise": True} | wide,
        {"width": 2 * one, "detrend": 2, "unit": True} | both,
        {"width": 2 * one, "detrend": 12, "unit": True} | both,
        {"width": 10 * one, "order": 1} | both,
        {"width": 10 * one, "order": 1, "by_noise": True} | wide,
        {"width": 10 * one, "order": 1, "unit": True} | both,
        {"width": 10 * one, "order": 2, "unit": True} | both,
        {"snv": True, "width": 25 * one, "order": 1} | both,
        {"snv": True, "width": 50 * one, "order": 1} | both,
    ]
    for band in (0, 0.5), (0.25, 0.75), (0.5, 1):
        settings.append({"band": band, "snv": True, "width": 2 * one} | wide)
        settings.append({"band": band, "width": 10 * one, "order": 1, "unit": True} | wide)
    return fitting([View(**each) for each in settings], points)


def _band_views(points: int) -> list[View]:
    one = bin_width(points)
    views = [
        View(width=-(-points // _POINTS_FOR_BANDS), by_noise=True),
        View(width=10 * one, order=1, by_noise=True),
        View(snv=True, width=25 * one, order=1, by_noise=True),
    ]
    return fitting(views, points)

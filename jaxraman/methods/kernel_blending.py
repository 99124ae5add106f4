"""Weighing candidates by their held-out predictions (Caruana et al. 2004, ensemble selection)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROUNDS = 30
_FOLDS = 5
_LEAST_SHARE = 0.02
_UNITS_TO_TRUST = 60


class Blend(NamedTuple):
    """A mean of candidates.

    Attributes:
        shares: ``(candidates, targets)``; each column sums to 1.
        held_out: ``(n, targets)``, each row by shares that were chosen without its unit.
    """

    shares: NDArray[np.float64]
    held_out: NDArray[np.float64]


def dealt(units: NDArray[Any], count: int = _FOLDS) -> list[NDArray[np.intp]]:
    """The rows of up to `count` folds, none empty, that keep each unit whole."""
    codes = np.unique(units, return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % count
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]


def least_squares_shares(products: NDArray[Any]) -> NDArray[np.float64]:
    """Shares found greedily, by adding the candidate that lowers the squared error most, again and again.

    `products` are the ``(..., candidates, candidates)`` products of their residuals.
    """
    flat = products.reshape(-1, *products.shape[-2:])
    each, own = np.arange(len(flat)), np.diagonal(flat, axis1=1, axis2=2)
    taken, overlap = np.zeros(own.shape), np.zeros(own.shape)
    for _ in range(_ROUNDS):
        best = np.argmin(2 * overlap + own, axis=1)
        taken[each, best] += 1
        overlap += flat[each, best]
    return (taken / _ROUNDS).reshape(products.shape[:-1])


def soft_shares(products: NDArray[Any], kinds: list[NDArray[np.intp]], units: float) -> NDArray[np.float64]:
    """Shares that fall smoothly with the squared error: within each kind of candidate, then among kinds.

    The logarithm of an error is uncertain by about one over the root of the number of `units`, so with few
    units many candidates count. A greedy choice among the kinds would follow that noise, but it finds those
    whose errors cancel, so it takes over as the units grow.
    """

    def falling(errors: NDArray[Any], power: float) -> NDArray[Any]:
        errors = np.maximum(errors, 1e-300)
        shares = (errors.min(axis=-1, keepdims=True) / errors) ** power
        shares[shares < _LEAST_SHARE] = 0
        return shares / shares.sum(axis=-1, keepdims=True)

    within = np.zeros((len(products), len(kinds), products.shape[1]))
    for kind, own in enumerate(kinds):
        within[:, kind, own] = falling(products[:, own, own], units**0.5)
    of_kinds, trust = within @ products @ within.mT, units / (units + _UNITS_TO_TRUST)
    among = falling(np.diagonal(of_kinds, axis1=1, axis2=2), 0.75 * units**0.5)
    among += trust * (least_squares_shares(of_kinds) - among)
    return (among[:, :, None] * within).sum(axis=1)


def blend(
    held_out: NDArray[Any],
    y: NDArray[Any],
    weights: NDArray[Any],
    units: NDArray[Any],
    *,
    together: bool = False,
    families: NDArray[Any] | None = None,
) -> Blend:
    """The blend of ``(candidates, n, targets)`` held-out predictions with the least squared error.

    It is chosen several times, each without some of the units, so that the choice does not flatter the
    blend's own held-out predictions. Greedy shares are the mean of those, which steadies them.

    Args:
        held_out: of any models; a candidate with a NaN where `y` has none is not used for that target.
        y: ``(n, targets)``, with NaN where missing.
        weights: of the rows.
        units: the held-out unit of each row.
        together: choose one blend for all the columns, as classes need.
        families: a label a candidate, to weigh by `soft_shares` within and among them, and not greedily.
    """
    count, targets = len(held_out), y.shape[1]
    codes = np.unique(units, return_inverse=True)[1]
    shares, blended = np.zeros((count, targets)), np.full(y.shape, np.nan)
    for columns in [slice(None)] if together else [slice(t, t + 1) for t in range(targets)]:
        known = ~np.isnan(y[:, columns]).any(axis=1)
        usable = np.flatnonzero(np.isfinite(held_out[:, :, columns]).all(axis=2)[:, known].all(axis=1))
        parts = [np.flatnonzero(known)[rows] for rows in dealt(codes[known])]
        products = []
        for rows in parts:
            residuals = (held_out[usable[:, None], rows, columns] - y[rows, columns]) * weights[
                rows, None
            ] ** 0.5
            products.append((flat := residuals.reshape(len(usable), -1)) @ flat.T)
        others = np.sum(products, axis=0) - np.array(products)
        if families is None:
            chosen = least_squares_shares(others)
            final = chosen.mean(axis=0)
        else:
            kinds = [np.flatnonzero(families[usable] == family) for family in np.unique(families[usable])]
            sizes = np.bincount(codes[known], weights[known])
            trials = np.concatenate([others, np.sum(products, axis=0, keepdims=True)])
            found = soft_shares(trials, kinds, float(sizes.sum() ** 2 / (sizes @ sizes)))
            chosen, final = found[:-1], found[-1]
        for rows, own in zip(parts, chosen, strict=True):
            blended[rows, columns] = np.tensordot(own, held_out[usable[:, None], rows, columns], 1)
        shares[usable, columns] = final[:, None]
    return Blend(shares, blended)

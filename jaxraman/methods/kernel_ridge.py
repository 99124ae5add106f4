"""Ridge regression for every penalty at once, with its residuals on held-out units, in closed form."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NEGLIGIBLE = 1e-13


class Ridge(NamedTuple):
    """A weighted least-squares problem with a free intercept, in the axes that make it diagonal.

    Attributes:
        axes: from those axes to coefficients: of a kernel's columns, which sum to 0, or of features.
        variances: of the weighted rows along each axis.
        projected: ``(axes, targets)``, the targets' part along each.
        centre: the weighted mean of the kernel's rows, or of the features.
        level: the weighted mean of the targets.
    """

    axes: Any
    variances: Any
    projected: Any
    centre: Any
    level: Any

    def coefficients(self, penalties: Any, shares: Any) -> tuple[Any, Any]:
        """Coefficients and intercept of the sum of the fits, by their ``(penalties, targets)`` `shares`."""
        found = self.axes @ (self.projected * ((1 / (self.variances[:, None] + penalties[None])) @ shares))
        return found, self.level * shares.sum(axis=0) - self.centre @ found


def from_kernel(kernel: Any, y: Any, weights: Any) -> tuple[Ridge, Any]:
    """The problem for an ``(n, n)`` kernel, and the weighted rows' scores on its axes."""
    share, root = weights / weights.sum(), np.sqrt(weights)[:, None]
    centre, level = share @ kernel, share @ y
    variances, vectors = principal(root * (kernel - centre[None] - centre[:, None] + centre @ share) * root.T)
    axes = root * vectors
    # Rounding leaves a trace of the constant in the weakest axes, and small penalties would magnify it.
    axes = axes - share[:, None] * axes.sum(axis=0, keepdims=True)
    return Ridge(axes, variances, axes.T @ y, centre, level), vectors * np.sqrt(variances)[None]


def moments(features: Any, y: Any, weights: Any) -> tuple[Any, Any]:
    """What `from_moments` needs of these rows. The moments of blocks of rows add up."""
    root = np.sqrt(weights)[:, None]
    design = np.concat([root, root * features], axis=1)
    return design.T @ design, design.T @ (root * y)


def from_moments(gram: Any, cross: Any) -> Ridge:
    """The problem for features, whose cost is linear in the number of rows."""
    centre, level = gram[0, 1:] / gram[0, 0], cross[0] / gram[0, 0]
    variances, axes = principal(gram[1:, 1:] - gram[1:, :1] * centre[None])
    return Ridge(axes, variances, axes.T @ (cross[1:] - gram[1:, :1] * level[None]), centre, level)


def from_features(features: Any, y: Any, weights: Any) -> tuple[Ridge, Any]:
    """The problem for ``(n, features)``, and the weighted rows' scores on its axes."""
    ridge = from_moments(*moments(features, y, weights))
    return ridge, (weights[:, None] ** 0.5 * (features - ridge.centre[None])) @ ridge.axes


def from_rows(features: Any, y: Any, weights: Any) -> tuple[Ridge, Any]:
    """The same as `from_features`, by way of the kernel if there are fewer rows than features."""
    if len(features) >= features.shape[1]:
        return from_features(features, y, weights)
    ridge, scores = from_kernel(features @ features.T, y, weights)
    return ridge._replace(axes=features.T @ ridge.axes, centre=weights @ features / weights.sum()), scores


def principal(gram: Any) -> tuple[Any, Any]:
    """Eigenvalues, largest first, and eigenvectors; those that are only rounding are set to zero."""
    values, vectors = np.linalg.eigh(gram)
    is_real = values > _NEGLIGIBLE * np.maximum(values[-1], 1)
    return (values * is_real)[::-1], (vectors * is_real[None])[:, ::-1].copy()


def principal_axes(rows: Any) -> tuple[Any, Any]:
    """The same for the products of the columns of `rows`, found on whichever side is the smaller."""
    if len(rows) >= rows.shape[1]:
        return principal(rows.T @ rows)
    values, vectors = principal(rows @ rows.T)
    return values, rows.T @ (vectors / (values + (values == 0))[None] ** 0.5)


def held_out(
    ridge: Ridge, scores: Any, y: Any, weights: Any, units: NDArray[Any], penalties: Any, wanted: Any = None
) -> Any:
    """``(penalties, n, targets)``: each row's prediction by the fit that lacks its whole unit.

    With H the matrix that turns targets into fitted values, a unit's held-out residuals are
    ``(I - H[unit, unit])^-1`` times its ordinary ones. There must be at least two units. If only some rows
    are `wanted`, they are whole units, and only they are returned.
    """
    root = np.sqrt(weights)[:, None]
    scores, target = np.concat([root, scores], axis=1), root * (y - ridge.level[None])
    intercept = np.full((len(penalties), 1), weights.sum())
    diagonal = np.concat([intercept, ridge.variances[None] + penalties[:, None]], axis=1)
    projected = scores.T @ target
    residuals = target[None] - scores @ (projected[None] / diagonal[:, :, None])

    def of_units(rows: NDArray[np.intp]) -> Any:
        own, size = scores[rows], rows.shape[1]
        if size == 1:
            return residuals[:, rows] / (1 - (1 / diagonal) @ (own[:, 0] ** 2).T)[:, :, None, None]
        if 2 * size <= scores.shape[1]:
            roots = (own / np.sqrt(each)[None, None] for each in diagonal)
            hat = np.stack([each @ each.mT for each in roots])
            return np.linalg.solve(np.eye(size)[None, None] - hat, residuals[:, rows])
        # For a large unit it is cheaper to take its rows out of the normal equations.
        gram, rest = own.mT @ own, projected[None] - own.mT @ target[rows]
        fits = (np.linalg.solve(np.diag(each)[None] - gram, rest) for each in diagonal)
        return np.stack([target[rows] - own @ each for each in fits])

    wanted = np.arange(len(units)) if wanted is None else wanted
    batches = _units_by_size(units[wanted])
    found = [of_units(wanted[rows]).reshape(len(penalties), rows.size, -1) for rows in batches]
    order = np.argsort(np.concatenate([rows.ravel() for rows in batches]))
    return y[wanted][None] - np.concat(found, axis=1)[:, order] / root[wanted][None]


def _units_by_size(units: NDArray[Any]) -> list[NDArray[np.intp]]:
    """For each size of unit, the ``(units, size)`` rows."""
    codes, sizes = np.unique(units, return_inverse=True, return_counts=True)[1:]
    order = np.argsort(codes, kind="stable")
    return [order[sizes[codes[order]] == size].reshape(-1, size) for size in np.unique(sizes)]

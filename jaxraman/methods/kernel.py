"""Kernel ridge models on several views of the spectra, for amounts or for one-hot classes.

`candidates` fits every view, kernel and penalty and gives their held-out predictions; `blend` weighs them;
`Candidates.model` folds the weighted fits into a dict of float32 arrays; `apply` runs that.

A Gaussian or Matern kernel is written as the linear kernel plus a curved part, which sees only the view's
leading principal components. So a model stores few numbers a training spectrum, and the large terms that
would cancel in float32 are summed once, in float64.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.threads import one_blas_thread, workers
from jaxraman.methods import kernel_ridge as ridges
from jaxraman.methods.kernel_views import (
    MOST_POINTS,
    RAW,
    Arrays,
    View,
    learn_view,
    row,
    standard_views,
    viewed,
)

type Block = tuple[Any, NDArray[Any], NDArray[Any]]

PENALTIES = 10.0 ** np.arange(-7, 3)
MOST_ROWS = 4096
_EXACT_ROWS = 700
_LANDMARKS = 256
_CURVED_COMPONENTS = 64
_LINEAR_COMPONENTS = 256
_BLOCK_ROWS = 2048
# A kernel has some hundreds of features, so more rows than this would take under 1% off its error.
_MOST_REFITTED = 2**16
# What the views that are studied at once may hold, however many cores there are.
_MOST_BYTES = 2**30
_AS_NO_PENALTY = 0.01
# A candidate is dropped if float32 would move its predictions by about this share of the targets' spread.
_MOST_ROUNDING = 1e-3
# The prior variance of the offset of rows that are `apart`, beside a view's variance of 1.
OFFSET = 10.0


class Candidate(NamedTuple):
    """A view, the `gamma` of a kernel on it (0 for the linear one), a ridge penalty, and its shape."""

    view: View
    gamma: float
    penalty: float
    shape: str = "gaussian"


class _Space:
    """A learnt view, its principal axes, and the rows on which its Gaussian kernels are centred."""

    def __init__(self, view: View, learnt: Arrays, z: NDArray[Any], weights: NDArray[Any]) -> None:
        self.view, self.learnt, self.is_exact = view, learnt, len(z) <= _EXACT_ROWS
        is_curved = any(view.gammas) or view.rough
        axes = ridges.principal_axes(z)[1] if is_curved else np.zeros((z.shape[1], 0))
        self.axes = axes[:, :_LINEAR_COMPONENTS].copy()
        self.leading = axes[:, :_CURVED_COMPONENTS].astype(np.float32).astype(float)
        rng, chance = np.random.default_rng(0), weights / weights.sum()
        self.rows = z if self.is_exact else z[rng.choice(len(z), _LANDMARKS, replace=False, p=chance)]
        self.landmarks = self.rows @ self.leading


class _Kernel:
    """One kernel's fits: a `Ridge` for each set of targets that are known in the same rows."""

    def __init__(self, space: _Space, shape: str, gamma: float, apart: NDArray[Any] | None) -> None:
        self.space, self.shape, self.gamma, self.apart = space, shape, gamma, apart
        self.fits: list[tuple[NDArray[np.intp], NDArray[np.intp], ridges.Ridge]] = []
        if gamma and not space.is_exact:  # Nystrom's features
            among = space.landmarks @ space.landmarks.T + self.curved(space.rows)
            among -= among.mean(axis=0)
            variances, vectors = ridges.principal(among - among.mean(axis=1, keepdims=True))
            kept = max((variances > 1e-9 * variances[0]).sum(), 1)
            self.mixing = (vectors - vectors.mean(axis=0))[:, :kept] / np.sqrt(variances[:kept] + 1e-30)
            rest = space.axes[:, _CURVED_COMPONENTS:]
            self.linear = np.hstack([space.leading @ (space.landmarks.T @ self.mixing), rest])

    def curved(self, z: NDArray[Any]) -> NDArray[Any]:
        """What the kernel adds to the linear one, between these rows and the landmarks."""
        distances = _squared_distances(z @ self.space.leading, self.space.landmarks)
        return _SHAPES[self.shape](distances * float(np.float32(self.gamma)), np) / (2 * self.gamma)

    def design(self, z: NDArray[Any]) -> NDArray[Any]:
        """The kernel among the training rows or, for a large set, features of any rows."""
        if self.space.is_exact:
            return z @ z.T + (self.curved(z) if self.gamma else 0)
        if not self.gamma:
            return z
        features = z @ self.linear
        features[:, : self.mixing.shape[1]] += self.curved(z) @ self.mixing
        return features

    def study(self, z: NDArray[Any], y: NDArray[Any], weights: NDArray[Any], units: NDArray[Any]) -> Any:
        """Fit, and give the ``(penalties, n, targets)`` held-out predictions."""
        design, found = self.design(z), np.full((len(PENALTIES), *y.shape), np.nan, np.float32)
        if self.apart is not None:
            offset = OFFSET**0.5 * self.apart[:, None]
            design = design + offset * offset.T if self.space.is_exact else np.hstack([design, offset])
        for rows, columns in _known_together(y):
            own = y[np.ix_(rows, columns)], weights[rows]
            if self.space.is_exact:
                ridge, scores = ridges.from_kernel(design[np.ix_(rows, rows)], *own)
            else:
                ridge, scores = ridges.from_features(design[rows], *own)
            self.fits.append((rows, columns, ridge))
            # Penalties far below the weakest axis all give the same fit, so one stands for them.
            weakest = ridge.variances[ridge.variances > 0].min(initial=1)
            first = max(int(np.searchsorted(PENALTIES, _AS_NO_PENALTY * weakest)) - 1, 0)
            predicted = ridges.held_out(ridge, scores, *own, units[rows], PENALTIES[first:])
            predicted = predicted[np.maximum(np.arange(len(PENALTIES)) - first, 0)]
            is_fragile = self._rounding(z, ridge) > _MOST_ROUNDING * own[0].std(axis=0) + 1e-12
            found[:, rows[:, None], columns] = np.where(is_fragile[:, None], np.nan, predicted)
        return found

    def _rounding(self, z: NDArray[Any], ridge: ridges.Ridge) -> NDArray[Any]:
        """``(penalties, targets)``: about how far float32 moves the sum over the landmarks."""
        if not self.gamma:
            return np.zeros((len(PENALTIES), 1))
        axes = ridge.axes if self.space.is_exact else self.mixing @ ridge.axes[: self.mixing.shape[1]]
        gains = (axes**2).sum(axis=0) / (ridge.variances + PENALTIES[:, None]) ** 2
        typical = np.sqrt(np.mean(self.curved(z[:: -(-len(z) // 16)]) ** 2))
        return np.finfo(np.float32).eps * typical * np.sqrt(gains @ ridge.projected**2)

    def weights(self, shares: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Weights on the view and on the curved part, and the intercept, of a mix of its penalties."""
        space, targets = self.space, shares.shape[1]
        linear, curved = np.zeros((space.rows.shape[1], targets)), np.zeros((len(space.rows), targets))
        intercept = np.zeros(targets)
        for rows, columns, ridge in self.fits:
            found, intercept[columns] = ridge.coefficients(PENALTIES, shares[:, columns])
            if self.apart is not None and space.is_exact:
                intercept[columns] += OFFSET * self.apart[rows] @ found
            elif self.apart is not None:
                intercept[columns], found = intercept[columns] + OFFSET**0.5 * found[-1], found[:-1]
            if space.is_exact:
                linear[:, columns], curved[np.ix_(rows, columns)] = space.rows[rows].T @ found, found
            elif self.gamma:
                linear[:, columns] = self.linear @ found
                curved[:, columns] = self.mixing @ found[: self.mixing.shape[1]]
            else:
                linear[:, columns] = found
        return linear, curved, intercept


@dataclass
class Candidates:
    """Every view, kernel and penalty, fitted.

    Attributes:
        held_out: ``(candidates, n, targets)`` predictions, each without the row's unit. NaN where the
            target is missing, and throughout for a candidate that float32 could not run.
    """

    held_out: NDArray[np.float32]
    _kernels: list[_Kernel]

    @property
    def each(self) -> list[Candidate]:
        """What each candidate is."""
        return [Candidate(k.space.view, k.gamma, float(p), k.shape) for k in self._kernels for p in PENALTIES]

    def model(self, shares: NDArray[Any], everything: Iterable[Block] | None = None) -> Arrays:
        """The sum of the candidates by their ``(candidates, targets)`` `shares`, for `apply`.

        If the candidates were fitted on `MOST_ROWS` rows of a larger set, `everything` gives all its
        spectra, targets and weights in blocks, and the candidates that have a share are refitted on those.
        """
        mixes = zip(self._kernels, shares.reshape(len(self._kernels), len(PENALTIES), -1), strict=True)
        used = {kernel: mix for kernel, mix in mixes if mix.any()}
        if everything is not None:
            _refit(list(used), everything)
        sources: Arrays = {}
        intercept = np.zeros(shares.shape[1])
        for kernel, mix in used.items():
            space, (linear, curved, constant) = kernel.space, kernel.weights(mix)
            part = sources.setdefault(space.view.source, {}).setdefault(space.view.name, dict(space.learnt))
            part["linear"] = part.get("linear", 0) + linear
            intercept += constant
            if kernel.gamma:
                part |= {"leading": space.leading, "landmarks": space.landmarks}
                own = part.setdefault(kernel.shape, {"gammas": [], "weights": []})
                own["gammas"].append(kernel.gamma)
                own["weights"].append(curved / (2 * kernel.gamma))
        return _in_float32({"intercept": intercept, "sources": sources})


def candidates(
    x: Any,
    y: NDArray[Any],
    weights: NDArray[Any],
    units: NDArray[Any],
    views: Sequence[View] | None = None,
    apart: NDArray[np.bool_] | None = None,
) -> Candidates:
    """Fit every candidate, and predict each unit without it. Time is linear in the rows beyond 700.

    Args:
        x: ``(n, points)`` spectra, or a dict of such arrays by the names that the views give as `source`.
        y: ``(n, targets)`` amounts with NaN where missing, or one-hot classes. Each column is known in at
            least two units.
        weights: of the rows; positive, and 1 on average.
        units: the group or fold of each row.
        views: by default `standard_views` of the raw spectra.
        apart: rows with an offset of their own, such as a new instrument's. The model is then for such rows.
    """
    inputs, y, weights = _by_source(x), np.asarray(y, float), np.asarray(weights, float)
    units = np.unique(units, return_inverse=True)[1]

    def study(view: View) -> list[tuple[_Kernel, NDArray[Any]]]:
        learnt, z = learn_view(view, inputs[view.source])
        space = _Space(view, learnt, z, weights)
        kernels = [_Kernel(space, "gaussian", gamma, apart) for gamma in view.gammas]
        kernels += [_Kernel(space, "matern", gamma, apart) for gamma in view.rough]
        return [(kernel, kernel.study(z, y, weights, units)) for kernel in kernels]

    views = standard_views(inputs[RAW].shape[1]) if views is None else views
    points = max(each.shape[1] for each in inputs.values())
    found = [pair for pairs in within_memory(study, views, len(y), points) for pair in pairs]
    return Candidates(np.concatenate([pair[1] for pair in found]), [pair[0] for pair in found])


def within_memory[T, R](work: Callable[[T], R], each: Sequence[T], rows: int, points: int) -> list[R]:
    """`work` of each, on as many cores as leave room for a view of so many spectra and its factors."""
    features = min(points, MOST_POINTS) + _LANDMARKS
    with one_blas_thread, workers(min(len(each), _MOST_BYTES // (48 * rows * features))) as mapped:
        return list(mapped(work, each))


def rows_to_study(y: NDArray[Any], most: int | None = None) -> NDArray[np.intp]:
    """The rows with a known target or, of a large set, `most` that favour those with a rare target."""
    known, most = ~np.isnan(y), most or MOST_ROWS
    if len(rows := np.flatnonzero(known.any(axis=1))) <= most:
        return rows
    chance = (known / known.sum(axis=0)).max(axis=1)
    return np.sort(np.random.default_rng(0).choice(len(y), most, replace=False, p=chance / chance.sum()))


def blocks(x: Any, y: NDArray[Any]) -> Iterator[Block]:
    """The rows to refit on, of spectra that may be on disk, some thousands at a time."""
    for rows in map(list, batched(rows_to_study(y, _MOST_REFITTED), _BLOCK_ROWS)):
        yield x[rows], y[rows], np.ones(len(rows))


def apply(model: Arrays, x: Any, xp: Any = None) -> Any:
    """``(..., targets)`` predictions for spectra ``(..., points)``, or for a dict of them by source.

    It is pure, and runs in `jax.numpy`; with ``xp=numpy`` it compiles nothing, and works in float64.
    """
    if xp is np:
        with np.errstate(invalid="ignore"):  # a spectrum that is not finite gives NaN
            return _apply(model, x, np)
    import jax

    with jax.default_matmul_precision("highest"):  # a GPU would otherwise keep only ten bits
        return _apply(model, x, jax.numpy)


def _apply(model: Arrays, x: Any, xp: Any) -> Any:
    terms = []
    for source, parts in model["sources"].items():
        given = np.asarray(_by_source(x)[source], float) if xp is np else xp.asarray(_by_source(x)[source])
        for part in parts.values():
            z = viewed(part, given, xp)
            terms.append(z @ part["linear"])
            if "landmarks" in part:
                distances = _squared_distances(z @ part["leading"], xp.asarray(part["landmarks"], z.dtype))
                for shape in (shape for shape in _SHAPES if shape in part):
                    own = zip(part[shape]["gammas"], part[shape]["weights"], strict=True)
                    terms += [_SHAPES[shape](gamma * distances, xp) @ weights for gamma, weights in own]
    return sum(terms) + row(model["intercept"], terms[0])


def _squared_distances(scores: Any, landmarks: Any) -> Any:
    lengths = (scores * scores).sum(axis=-1, keepdims=True) + row((landmarks * landmarks).sum(axis=1), scores)
    return lengths - 2 * scores @ landmarks.T


def _gaussian(u: Any, xp: Any) -> Any:
    found = xp.expm1(-u) + u
    if u.dtype == np.float64:
        return found
    small = xp.minimum(u, 0.25)  # there the sum cancels, and its series does not
    series = 1 - small / 3 * (1 - small / 4 * (1 - small / 5 * (1 - small / 6 * (1 - small / 7))))
    return xp.where(u < 0.25, small * small / 2 * series, found)


def _matern(u: Any, xp: Any) -> Any:
    r = xp.sqrt(xp.maximum(2 * u, 1e-12))
    return (1 + r) * xp.exp(-r) - 1 + u


# Each kernel of u, which is gamma times the squared distance, less its first two terms, 1 - u.
_SHAPES = {"gaussian": _gaussian, "matern": _matern}


def _refit(kernels: list[_Kernel], everything: Iterable[Block]) -> None:
    """Replace the kernels' fits by fits to all the blocks, in one pass over them."""
    sums: dict[tuple[_Kernel, int], Any] = {}

    def add(x: Mapping[str, Any], y: NDArray[Any], weights: NDArray[Any], space: _Space) -> None:
        z = viewed(space.learnt, x[space.view.source], np)
        for kernel in (kernel for kernel in kernels if kernel.space is space):
            design = kernel.design(z)
            for number, (_, columns, _) in enumerate(kernel.fits):
                rows = ~np.isnan(y[:, columns]).any(axis=1)
                gram, cross = ridges.moments(design[rows], y[rows][:, columns], weights[rows])
                so_far = sums.get((kernel, number), (0, 0))
                sums[kernel, number] = so_far[0] + gram, so_far[1] + cross

    spaces = list({kernel.space for kernel in kernels})
    for given, y, weights in everything:
        x = {source: np.asarray(each, float) for source, each in _by_source(given).items()}
        within_memory(partial(add, x, y, weights), spaces, len(y), max(each.shape[1] for each in x.values()))
    for (kernel, number), found in sums.items():
        kernel.fits[number] = (*kernel.fits[number][:2], ridges.from_moments(*found))


def _known_together(y: NDArray[Any]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The rows and columns of each set of targets that are missing in the same places."""
    columns: dict[bytes, list[int]] = {}
    for column, missing in enumerate(np.isnan(y).T):
        columns.setdefault(missing.tobytes(), []).append(column)
    return [(np.flatnonzero(~np.isnan(y[:, own[0]])), np.array(own)) for own in columns.values()]


def _by_source(x: Any) -> Mapping[str, Any]:
    return x if isinstance(x, Mapping) else {RAW: x}


def _in_float32(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: _in_float32(branch) for name, branch in tree.items()}
    return np.array(tree, np.float32, order="C")

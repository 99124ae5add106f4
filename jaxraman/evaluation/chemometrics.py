"""The chemometrician's rivals for amounts: PLS and ridge, each with its pretreatment tuned."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from jaxraman._runtime.node import Node
from jaxraman._runtime.threads import one_blas_thread
from jaxraman.errors import InputError
from jaxraman.estimators.base import Estimator
from jaxraman.features.prepared import Prepared
from jaxraman.methods import kernel
from jaxraman.methods.kernel_blending import dealt
from jaxraman.methods.kernel_ridge import from_rows, held_out
from jaxraman.methods.kernel_views import RAW, View, bin_width, fitting, learn_view
from jaxraman.model.predictor import Predictor, chain
from jaxraman.tasks import intervals
from jaxraman.tasks.amounts import Amounts, training_units

_PENALTIES = 10.0 ** np.arange(-7, 3.1, 0.5)


class _Pretreated(Node):
    weights: Any

    def __call__(self, x: Any) -> Any:
        return kernel.apply(self.weights, x, x.__array_namespace__())


@dataclass(repr=False, eq=False, kw_only=True)
class _TunedLinear(RegressorMixin, Estimator):
    """For each target, the pretreatment and the setting with the least error on held-out groups."""

    task = Amounts()

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`, or on 4,096 of a larger set. `y` and `groups` default to `Spectra`'s."""
        prepared = Prepared.of(X)
        y = self._begin(prepared, y)
        units = training_units(y, getattr(prepared.X, "groups", None) if groups is None else groups)[0]
        rows = kernel.rows_to_study(y)
        x, y, units = np.asarray(prepared.checked()[0][rows]), y[rows], units[rows]
        best: dict[int, tuple[Any, ...]] = {}
        with one_blas_thread:
            for view in _pretreatments(x.shape[1]):
                learnt, z = learn_view(view, x)
                for target, known in enumerate(~np.isnan(y.T)):
                    found = self._tuned(z[known], y[known, target], units[known])
                    if target not in best or found[0] @ found[0] < best[target][0] @ best[target][0]:
                        best[target] = (*found, view, learnt)

        parts: dict[str, Any] = {}
        errors, intercept, self.choices_ = np.full(y.shape, np.nan), np.zeros(y.shape[1], np.float32), []
        for target, (residuals, slopes, constant, setting, view, learnt) in best.items():
            empty = {"linear": np.zeros((len(slopes), y.shape[1]), np.float32)}
            parts.setdefault(view.name, learnt | empty)["linear"][:, target] = slopes
            errors[~np.isnan(y[:, target]), target], intercept[target] = residuals, constant
            self.choices_.append((view.name, setting))
        self.errors_ = intervals.error_table(errors, units)
        each = zip(self.target_names_, self.choices_, strict=True)
        self.summary_ = "; ".join(f"{name}: {view}, {setting}" for name, (view, setting) in each) + "."
        self.weights_ = {"intercept": intercept, "sources": {RAW: parts}}
        return self

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[NDArray[Any], NDArray[Any]]:
        """Lower and upper limits, from the errors on held-out groups; tuning makes those a little small."""
        amounts = self.predict(X)
        half = intervals.half_width(self.errors_, coverage) * self.target_scale_
        return amounts - half, amounts + half

    def _tuned(self, z: NDArray[Any], y: NDArray[Any], units: NDArray[Any]) -> tuple[Any, Any, float, str]:
        """The best setting's held-out residuals, its slopes and intercept on all the rows, and its name."""
        raise NotImplementedError

    def _predictor(self) -> Predictor:
        return Predictor((chain(None),), _Pretreated(self.weights_), self.task.head(self))


@dataclass(repr=False, eq=False, kw_only=True)
class TunedPLS(_TunedLinear):
    """Partial least squares, with each target's pretreatment and components chosen on five grouped folds.

    The pretreatments are none, and first and second Savitzky-Golay derivatives, each with and without SNV.

    Args:
        most_components: how many to try.

    Attributes:
        choices_: each target's pretreatment and number of components.
    """

    most_components: int = 20

    def _tuned(self, z: NDArray[Any], y: NDArray[Any], units: NDArray[Any]) -> tuple[Any, Any, float, str]:
        if not isinstance(self.most_components, int | np.integer) or self.most_components < 1:
            raise InputError(f"most_components must be 1 or more, not {self.most_components!r}.")
        residuals = np.empty((len(y), self.most_components))
        for held in dealt(units):
            slopes, intercepts = pls(np.delete(z, held, axis=0), np.delete(y, held), self.most_components)
            residuals[held] = y[held, None] - z[held] @ slopes - intercepts
        best = int(np.argmin((residuals**2).sum(axis=0)))
        slopes, intercepts = pls(z, y, best + 1)
        return residuals[:, best], slopes[:, -1], intercepts[-1], f"{best + 1} component" + "s" * (best > 0)


@dataclass(repr=False, eq=False, kw_only=True)
class TunedRidge(_TunedLinear):
    """Ridge regression, with each target's pretreatment and penalty chosen by holding out each group.

    The pretreatments are `TunedPLS`'s.

    Attributes:
        choices_: each target's pretreatment and penalty.
    """

    def _tuned(self, z: NDArray[Any], y: NDArray[Any], units: NDArray[Any]) -> tuple[Any, Any, float, str]:
        y, ones = y[:, None], np.ones(len(y))
        ridge, scores = from_rows(z, y, ones)
        residuals = (y - held_out(ridge, scores, y, ones, units, _PENALTIES))[:, :, 0]
        best = int(np.argmin((residuals**2).sum(axis=1)))
        slopes, intercept = ridge.coefficients(_PENALTIES[[best]], np.ones((1, 1)))
        return residuals[best], slopes[:, 0], intercept[0], f"penalty {_PENALTIES[best]:.1g}"


def pls(x: NDArray[Any], y: NDArray[Any], components: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """PLS for one target by SIMPLS (de Jong 1993): the slopes and intercepts with 1, 2, ... components."""
    centre, level = x.mean(axis=0), y.mean()
    x = x - centre
    covariance = x.T @ (y - level)
    steps, loadings = np.zeros((2, components, x.shape[1]))
    least = 1e-11 * np.linalg.norm(covariance)
    for done in range(min(components, len(x) - 1, x.shape[1])):
        if np.linalg.norm(covariance) <= least:
            break
        scores = x @ covariance
        steps[done] = covariance * (scores @ (y - level)) / (scores @ scores)
        loading = x.T @ scores
        for _ in range(2):  # once leaves enough rounding to spoil the later components
            loading -= loadings.T @ (loadings @ loading)
        loadings[done] = loading / np.linalg.norm(loading)
        covariance = covariance - loadings.T @ (loadings @ covariance)
    slopes = np.cumsum(steps, axis=0).T
    return slopes, level - centre @ slopes


def _pretreatments(points: int) -> list[View]:
    one = bin_width(points)
    filters = [(one, 0), (15 * one, 1), (15 * one, 2)]
    return fitting(
        [View(snv=snv, width=w, order=order) for w, order in filters for snv in (False, True)], points
    )

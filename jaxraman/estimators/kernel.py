"""A blend of kernel ridge classifiers, which needs no training loop and no refits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from jaxraman._runtime.blocks import SAMPLE_ROWS, map_blocks, sample_each
from jaxraman._runtime.threads import one_blas_thread, side_by_side
from jaxraman.errors import InputError
from jaxraman.estimators.base import Estimator
from jaxraman.estimators.holding_out import Plan
from jaxraman.features import drift
from jaxraman.features.prepared import Prepared, View
from jaxraman.methods import kernel
from jaxraman.methods.kernel_blending import blend
from jaxraman.methods.kernel_classes import (
    RESERVE,
    VIEWS,
    WHITENED,
    KernelModel,
    class_views,
    learn_source,
    plain,
)
from jaxraman.model.predictor import Predictor, chain
from jaxraman.preprocessing.step import Step
from jaxraman.tasks.calibration import balanced
from jaxraman.tasks.classes import Classes

_MOST_ROWS = 2**15
# Regressed one-hots times this are roughly logits.
_SHARPNESS = 6.0
_FEWEST_TO_WHITEN = 400
_UNTESTED_PENALTY = 0.1
# The view that a drift would mislead takes part only if it cuts the held-out error to this share.
_RESERVE_ERROR = 0.7
_LEAST_SHARE = 0.02
_MARGIN = 2.5


@dataclass(repr=False, eq=False, kw_only=True)
class KernelClassifier(ClassifierMixin, Estimator):
    """Linear and Matern kernel ridge on several views of the spectra, blended on held-out groups.

    The views are chemometrics' usual pretreatments, less the directions in which a drift moves them.

    Args:
        preprocessing: a step or recipe to apply first, saved with the model.
        views: any of "whitened", "snv", "roots", "slopes", "broad slopes", "unscaled slopes" and
            "as measured". The first needs some hundreds of spectra. The last bears no drift, and takes part
            only where it is much better than the rest.

    Attributes:
        shares_: each view's share of the blend.
    """

    task = Classes(signed=True)

    preprocessing: Step | None = None
    views: Sequence[str] = VIEWS

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`. `y` and `groups` default to those that `Spectra` carry."""
        prepared = Prepared.of(X)
        codes = self._begin(prepared, y)
        self.fit_by(
            Plan.of(prepared, prepared.checked(self.preprocessing)[0], codes, groups), prepared, codes
        )
        return self

    def fit_by(self, plan: Plan, prepared: Prepared, codes: NDArray[Any], emphasis: Any = 1) -> NDArray[Any]:
        """Fit, and give held-out logits for the plan's rows, NaN where it cannot test them."""
        if not hasattr(self, "classes_"):
            self._begin(prepared, codes)
        view, known = prepared.view(self.preprocessing), plan.codes[plan.labelled]
        rows, units, testable = (each[plan.labelled] for each in (plan.rows, plan.units, plan.testable))
        y = np.eye(self.n_outputs_)[known]
        weights = balanced(known) * np.broadcast_to(emphasis, len(codes))[rows]
        if not testable.any():
            units = np.arange(len(rows))
        held_out = np.full((len(plan.rows), self.n_outputs_), np.nan)
        with one_blas_thread:
            sources, inputs = self._sources(view, rows)
            found = kernel.candidates(inputs, y, weights, units, [plain(name) for name in sources])
            names = np.array([each.view.source for each in found.each])
            if testable.any():
                own = y[testable], weights[testable], units[testable]
                shares, held_out[plan.testable] = _chosen(found.held_out[:, testable], names, *own)
            else:
                is_usual = np.isclose([each.penalty for each in found.each], _UNTESTED_PENALTY)
                is_usual &= (names != RESERVE) | (len(sources) == 1)
                shares = np.tile(is_usual[:, None] / is_usual.sum(), self.n_outputs_)
            used = {name: sources[name] for name in sources if shares[names == name].any()}
            more = _blocks(KernelModel(used, {}), view, codes) if (codes >= 0).sum() > len(rows) else None
            kernels = found.model(shares * _SHARPNESS, more)
        margins = _margins(np.bincount(codes[codes >= 0]), held_out[plan.testable], y[testable])
        kernels["intercept"] += _SHARPNESS * margins
        self.preprocessing_, self.shares_ = (
            view.step,
            {name: float(shares[names == name, 0].sum()) for name in used},
        )
        self.weights_ = {"sources": used, "kernels": kernels}
        return (held_out + margins) * _SHARPNESS

    def _sources(self, view: View, rows: NDArray[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """What makes each of the `views` that suit these spectra, and the `rows` in each."""
        if isinstance(self.views, str) or not self.views or not set(self.views) <= set(VIEWS):
            raise InputError(f"views takes a list of any of {', '.join(VIEWS)}, not {self.views!r}.")
        x = view.rows(rows)
        suited = class_views(x.shape[1])
        names = [n for n in self.views if n in suited or (n == WHITENED and len(view) >= _FEWEST_TO_WHITEN)]
        axis = self.axis_ if view.step is None or self.axis_ is None else view.step._output_axis(self.axis_)
        shift = drift.usual_shift(x.shape[1], axis, self.unit_)

        def learn(name: str) -> tuple[Any, NDArray[Any]]:
            if name == WHITENED:
                return (own := view.featured("whitened")).features, own.rows(rows)
            return learn_source(name, suited[name], x, shift)

        names = names or [RESERVE]
        sources, inputs = zip(*side_by_side([partial(learn, name) for name in names]), strict=True)
        return dict(zip(names, sources, strict=True)), dict(zip(names, inputs, strict=True))

    def _predictor(self) -> Predictor:
        return Predictor((chain(self.preprocessing_),), KernelModel(**self.weights_), self.task.head(self))


def _chosen(held_out: NDArray[Any], names: NDArray[Any], y: NDArray[Any], weights: Any, units: Any) -> Any:
    """Shares of the candidates, and the blend's own held-out predictions.

    Each view picks its own kernels and penalties. The views are then weighed softly, the more so the fewer
    the units, since picking among them would follow the noise.
    """
    views = np.array(list(dict.fromkeys(names)))
    each = [blend(held_out[names == view], y, weights, units, together=True) for view in views]
    errors = np.array([weights @ ((own.held_out - y) ** 2).sum(axis=1) for own in each]) + 1e-12
    is_reserve = views == RESERVE
    errors[is_reserve & (errors > _RESERVE_ERROR * errors[~is_reserve].min(initial=np.inf))] = np.inf
    among = (errors.min() / errors) ** len(np.unique(units)) ** 0.5
    among[among < _LEAST_SHARE] = 0
    among /= among.sum()
    shares = np.concatenate([share * own.shares for share, own in zip(among, each, strict=True)])
    return shares, np.tensordot(among, [own.held_out for own in each], 1)


def _margins(counts: NDArray[Any], held_out: NDArray[Any], y: NDArray[Any]) -> NDArray[np.float64]:
    """A head start for rare classes, as a fit that can match every row all but ignores the rows' weights.

    It is as large as the outputs' useful spread, so that it does not decide where nothing was learnt.
    """
    margins, gaps = _MARGIN / np.sqrt(counts + 10), y - y.sum(axis=0) / max(len(y), 1)
    slope = np.vdot(held_out, gaps) / (np.vdot(gaps, gaps) + 1e-12)
    return (margins - margins.mean()) * np.clip(slope, 0, 1) ** 0.5


def _blocks(model: KernelModel, view: View, codes: NDArray[Any]) -> Iterator[kernel.Block]:
    """The labelled spectra of a large set, up to some tens of thousands, as the kernels take them."""
    rows = sample_each(codes, _MOST_ROWS // (codes.max() + 1) + SAMPLE_ROWS // 8)
    weights, one_hot = balanced(codes[rows]), np.eye(codes.max() + 1)
    for some in np.array_split(np.arange(len(rows)), -(-len(rows) // SAMPLE_ROWS)):
        parts = map_blocks(lambda own: model.inputs(view.rows(own[:, 0])), rows[some, None])
        inputs = {name: np.concatenate([part[name] for part in parts]) for name in model.sources}
        yield inputs, one_hot[codes[rows[some]]], weights[some]

"""A linear classifier for few labels among many unlabelled spectra."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from jaxraman._runtime.node import Node
from jaxraman._runtime.threads import one_blas_thread
from jaxraman.estimators.base import Estimator
from jaxraman.estimators.holding_out import groups_of, rows_to_study
from jaxraman.features import maps
from jaxraman.features.half_whitening import half_whitening
from jaxraman.features.prepared import Prepared
from jaxraman.methods import self_training
from jaxraman.methods.kernel_views import Arrays, View, learn_view, viewed
from jaxraman.model.predictor import Linear, Predictor, chain
from jaxraman.preprocessing.step import Step
from jaxraman.spectra.folds import group_units
from jaxraman.tasks.classes import Classes

_FEWEST_POINTS_TO_BIN = 96


class _OfRoots(Node):
    view: Arrays
    linear: Linear

    def __call__(self, x: Any) -> Any:
        return self.linear(viewed(self.view, x, x.__array_namespace__()))


@dataclass(repr=False, eq=False, kw_only=True)
class SelfTrainingClassifier(ClassifierMixin, Estimator):
    """Ridge regression on whitened features, refitted with its own guesses for the unlabelled spectra.

    Where groups prove to be samples of one class each, a label counts for its whole group.

    Args:
        preprocessing: a step or recipe to apply first, saved with the model.
        roots: use the principal components of the intensities' square roots, in which weak bands count
            for more, in place of the whitened features.
    """

    task = Classes(signed=True)

    preprocessing: Step | None = None
    roots: bool = False

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`. `y` and `groups` default to those that `Spectra` carry."""
        prepared = Prepared.of(X)
        codes = self._begin(prepared, y)
        rows, units = rows_to_study(codes), groups_of(prepared, groups)
        if units is not None:
            units = np.unique(group_units(units[rows], rows)[0], return_inverse=True)[1]
        with one_blas_thread:
            view = prepared.view(self.preprocessing)
            if self.roots:
                x = view.rows(rows)
                width = 3 if x.shape[1] >= _FEWEST_POINTS_TO_BIN else 1
                self.view_, roots = learn_view(View(width=width, unit=True, root=True), x)
                z = maps.apply(features := half_whitening(roots), roots)
            else:
                features, z = (featured := view.featured("whitened")).features, featured.rows(rows)
            weights = self_training.fit(z, codes[rows], units)
        self.preprocessing_, self.features_, self.weights_ = view.step, features, weights.astype(np.float32)
        return self

    def _predictor(self) -> Predictor:
        linear = Linear(self.features_, self.weights_)
        model = _OfRoots(self.view_, linear) if self.roots else linear
        return Predictor((chain(self.preprocessing_),), model, self.task.head(self))

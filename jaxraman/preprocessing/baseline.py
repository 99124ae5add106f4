"""What the baseline corrections share."""

from typing import Any

import jax
from jax.tree_util import Partial

from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Step


class BaselineStep(Step):
    """A step that estimates each spectrum's baseline and subtracts it. A subclass gives `_estimator`."""

    def baseline(self, X: Any) -> Any:
        """The baselines that `transform` subtracts: `Spectra` for `Spectra`, and otherwise an array."""
        return self._apply(X, lambda: [self._estimator()])

    def _kernels(self) -> list[Kernel]:
        return [Partial(_subtract, self._estimator())]

    def _estimator(self) -> Kernel:
        raise NotImplementedError


def _subtract(estimator: Kernel, y: jax.Array) -> jax.Array:
    return y - estimator(y)

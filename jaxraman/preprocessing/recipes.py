"""Several steps as one, and the named recipes."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from jax.tree_util import Partial
from numpy.typing import NDArray
from sklearn.base import clone

from jaxraman.errors import InputError
from jaxraman.preprocessing.axis import Resample
from jaxraman.preprocessing.despike import Despike
from jaxraman.preprocessing.engine import Chain, Kernel
from jaxraman.preprocessing.gaussian_lorentzian import GaussianLorentzian
from jaxraman.preprocessing.scaling import SNV, MeanNorm, MinMax
from jaxraman.preprocessing.smoothing import SavitzkyGolay
from jaxraman.preprocessing.step import Blocks, Step
from jaxraman.preprocessing.whittaker import AsLS
from jaxraman.spectra.columns import mended


class Recipe(Step):
    """Steps run one after another, a few spectra at a time, with no full-size array between them.

    Args:
        steps: jaxraman steps, in order. With none, spectra pass through unchanged.

    Attributes:
        steps_: fitted copies of the steps.

    >>> Recipe([Resample(3), MinMax()]).fit_transform([[2, 6]])
    array([[0. , 0.5, 1. ]])
    """

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = steps

    @property
    def learns(self) -> bool:
        """Whether any of the steps looks at the intensities when it is fitted."""
        return any(step.learns for step in self.steps)

    def _prepare(self, blocks: Blocks) -> None:
        self._check_steps()
        self.steps_: list[Step] = []
        positions, layout = self._positions(), getattr(self, "layout_", None)
        for step in self.steps:
            so_far = Chain(tuple(self._kernels()))
            is_unmoved = np.array_equal(positions, self._positions())
            self.steps_.append(
                step._fitted_on(
                    positions, self.unit_, partial(_after, so_far, blocks), layout if is_unmoved else None
                )
            )
            positions = self.steps_[-1]._output_axis(positions)

    def _check_steps(self) -> None:
        if not isinstance(self.steps, list | tuple) or not all(isinstance(step, Step) for step in self.steps):
            raise self._bad_setting("steps", "a list of steps from jaxraman.preprocessing")

    def _kernels(self) -> list[Kernel]:
        kernels = [kernel for step in self.steps_ for kernel in step._kernels()]
        needed = self._needed_columns()
        # A step that comes before the crop reads the rest as well, where a predictor's input is not checked.
        if needed != slice(None) and needed != self.steps_[0]._needed_columns():
            return [Partial(_mend, needed.start, needed.stop), *kernels]
        return kernels

    def _sources(self, kept: slice) -> slice:
        for step in reversed(self.steps_):
            kept = step._sources(kept)
        return kept

    def _needed_on(self, axis: NDArray[np.float64], unit: str = "cm-1") -> slice:
        local = Recipe(list(takewhile(lambda step: step._is_local, self._flattened())))
        return local._fitted_on(axis, unit)._needed_columns()

    def _flattened(self) -> Iterator[Step]:
        self._check_steps()
        for step in self.steps:
            yield from step._flattened() if isinstance(step, Recipe) else [step]

    def _output_axis(self, axis: NDArray[Any]) -> NDArray[Any]:
        for step in self.steps_:
            axis = step._output_axis(axis)
        return axis


def _after(chain: Chain, blocks: Blocks) -> Iterator[NDArray[Any]]:
    return map(chain.run, blocks())


def _mend(start: int, stop: int, y: Any) -> Any:
    return mended(y.T, start, stop).T


_STEPS: dict[str, list[Step]] = {
    "raman": [Despike(), AsLS(lam="auto"), SNV()],
    "scdc": [Resample(1024), MinMax()],
    "endotoxin": [GaussianLorentzian(), MeanNorm()],
    "gnne": [SavitzkyGolay()],
}
RECIPES = tuple(_STEPS)


def recipe(name: str) -> Recipe:
    """A new recipe: "raman" for raw spectra of any length, or a paper's: "scdc", "endotoxin", "gnne".

    >>> recipe("scdc")
    Recipe(steps=[Resample(n_points=1024), MinMax()])
    """
    if name not in _STEPS:
        raise InputError(f"There is no recipe called {name!r}; choose from {', '.join(RECIPES)}.")
    return clone(Recipe(_STEPS[name]))

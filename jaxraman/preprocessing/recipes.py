"""Several steps as one, and the named recipes."""

from collections.abc import Sequence
from typing import Any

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


class Recipe(Step):
    """Steps run one after another, as one compiled program, with no full-size array between them.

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
        if not isinstance(self.steps, list | tuple) or not all(isinstance(step, Step) for step in self.steps):
            raise self._bad_setting("steps", "a list of steps from jaxraman.preprocessing")
        self.steps_: list[Step] = []
        positions = self._positions()
        for step in map(clone, self.steps):
            step.axis_ = None if self.axis_ is None else positions
            step.unit_, step.n_features_in_ = self.unit_, len(positions)
            step._prepare(lambda: map(Chain(tuple(self._kernels())).run, blocks()))
            self.steps_.append(step)
            positions = step._output_axis(positions)

    def _kernels(self) -> list[Kernel]:
        return [kernel for step in self.steps_ for kernel in step._kernels()]

    def _output_axis(self, axis: NDArray[Any]) -> NDArray[Any]:
        for step in self.steps_:
            axis = step._output_axis(axis)
        return axis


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

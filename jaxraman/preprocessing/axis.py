"""Steps that change the axis."""

from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError
from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.step import Blocks, Step
from jaxraman.spectra import check_covers


class _Regrid(Step):
    """Linear interpolation at `columns_`, the fractional input column of each output point."""

    _is_local = True

    columns_: NDArray[np.float64]
    target_: NDArray[np.float64]

    def _aim_at(self, target: NDArray[np.float64]) -> None:
        self.target_ = target
        self.columns_ = np.interp(target, self._positions(), np.arange(self.n_features_in_))

    def _kernels(self) -> list[Kernel]:
        left, right = (rounded(self.columns_).astype(np.int32) for rounded in (np.floor, np.ceil))
        return [Partial(_read_between, left, right, self.columns_ - left)]

    def _sources(self, kept: slice) -> slice:
        read = self.columns_[kept]
        return self._span(int(read[0]), int(np.ceil(read[-1])) + 1)

    def _output_axis(self, axis: NDArray[Any]) -> NDArray[Any]:
        return np.interp(self.columns_, self._positions(), axis) if self.axis_ is None else self.target_


def _read_between(left: jax.Array, right: jax.Array, share: jax.Array, y: jax.Array) -> jax.Array:
    here, after = (y.at[index].get(mode="clip") for index in (left, right))
    return here + (after - here) * share[:, None]


class Crop(_Regrid):
    """Keep the points from `low` to `high`, both included, in the unit of the axis. Needs `Spectra`.

    Args:
        low: where to start; None is the start of the axis.
        high: where to end; None is the end of the axis.

    >>> from jaxraman.spectra import Spectra
    >>> Crop(500, 700).fit_transform(Spectra([1, 2, 3, 4], [400, 500, 600, 800])).axis
    array([500., 600.])
    """

    def __init__(self, low: float | None = None, high: float | None = None) -> None:
        self.low = low
        self.high = high

    def _prepare(self, blocks: Blocks) -> None:
        given = [name for name in ("low", "high") if getattr(self, name) is not None]
        for name in given:
            self._check_number(name, above=-np.inf)
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        self._aim_at(self._positions()[self._points_between(low, high) if given else slice(None)])


class Resample(_Regrid):
    """Interpolate linearly onto evenly spaced points, or onto a given axis.

    Args:
        n_points: how many points to spread from one end of the axis to the other; None keeps their number.
        axis: the points to interpolate onto instead, which the spectra must cover. Needs `Spectra`.

    >>> Resample(5).fit_transform([[0, 2, 6]])
    array([[0., 1., 2., 4., 6.]])
    """

    def __init__(self, n_points: int | None = None, axis: ArrayLike | None = None) -> None:
        self.n_points = n_points
        self.axis = axis

    def _prepare(self, blocks: Blocks) -> None:
        if self.axis is None:
            if self.n_points is not None:
                self._check_count("n_points", least=2)
            positions = self._positions()
            self._aim_at(np.linspace(positions[0], positions[-1], self.n_points or len(positions)))
        elif self.n_points is None:
            target = np.unique(self._checked_numbers("axis", (-1,), "a list of finite numbers"))
            check_covers(self._known_axis(), target, str(self.unit_))
            self._aim_at(target)
        else:
            raise InputError("Resample takes either n_points or axis, not both.")

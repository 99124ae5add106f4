"""Spectra together with the work on them that many fits share: checks, preprocessing, features and graphs."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from jaxraman._runtime.blocks import SAMPLE_ROWS, map_blocks, sample_rows
from jaxraman.errors import InputError
from jaxraman.features import drift, maps
from jaxraman.preprocessing.step import Step
from jaxraman.spectra import Spectra
from jaxraman.spectra.checking import SpectralEstimator

# A larger set is not kept preprocessed, but only as features.
_MOST_KEPT_VALUES = 2**26


class _Once:
    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def once[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gave the first time that any thread asked for `key`."""
        with self._locks[key]:
            if key not in self._results:
                self._results[key] = compute()
        return self._results[key]


class Prepared(_Once):
    """Spectra to give to many fits in place of `X`, so that what they have in common is done once.

    Attributes:
        X: the spectra, in any form that an estimator takes.
    """

    def __init__(self, X: Any, part_of: "tuple[Prepared, NDArray[Any]] | None" = None) -> None:
        super().__init__()
        self.X, self._part_of = X, part_of

    @classmethod
    def of(cls, X: Any) -> "Prepared":
        """`X` if it is prepared already."""
        return X if isinstance(X, Prepared) else cls(X)

    def __len__(self) -> int:
        return len(self.X)

    def subset(self, rows: NDArray[Any]) -> "Prepared":
        """Some rows, such as a fold's. They share preprocessing that learns nothing from the other rows."""
        X = self.X if hasattr(self.X, "shape") else np.asarray(self.X)
        return Prepared(getattr(X, "iloc", X)[rows], (self, rows))

    def checked(self, preprocessing: Any = None) -> tuple[Any, dict[str, Any]]:
        """The intensities, and the attributes by which a model remembers their axis."""
        step = preprocessing if isinstance(preprocessing, Step) else None

        def check() -> tuple[Any, dict[str, Any]]:
            intensity = (reader := _Reader(step))._fit_input(self.X)
            return intensity, {name: value for name, value in vars(reader).items() if name.endswith("_")}

        return self.once(("checked", _key(step)), check)

    def view(self, preprocessing: Step | None) -> "View":
        """The spectra after a step or recipe, which is fitted on a sample of them."""
        if not isinstance(preprocessing, Step | None):
            raise InputError(f"preprocessing takes a jaxraman step or recipe, not {preprocessing!r}.")
        return self.once(("view", _key(preprocessing)), lambda: self._view(preprocessing))

    def _view(self, step: Step | None) -> "View":
        intensity, found = self.checked(step)
        axis, unit = found["axis_"], found["unit_"]
        if step is None:
            return View(None, intensity, axis=axis, unit=unit)
        if self._part_of and not step.learns and (whole := self._part_of[0].view(step)).is_kept:
            return View(whole.step, intensity, whole.rows(self._part_of[1]), axis, unit)
        sample = np.asarray(intensity[sample_rows(len(intensity), SAMPLE_ROWS if step.learns else 1)])
        given = sample if axis is None else Spectra(sample, axis, unit=unit)
        return View(clone(step).fit(given), intensity, axis=axis, unit=unit)


class View(_Once):
    """Spectra after one fitted preprocessing, or none.

    Attributes:
        step: that preprocessing.
    """

    def __init__(
        self,
        step: Step | None,
        intensity: Any,
        done: NDArray[np.float32] | None = None,
        axis: NDArray[Any] | None = None,
        unit: str | None = None,
    ) -> None:
        super().__init__()
        self.step, self._intensity, self._done = step, intensity, done
        self._axis, self._unit = axis if step is None or axis is None else step._output_axis(axis), unit

    def __len__(self) -> int:
        return len(self._intensity)

    @property
    def is_kept(self) -> bool:
        """Whether the whole is small enough to preprocess once and hold."""
        return self.step is not None and len(self) * self._intensity.shape[1] <= _MOST_KEPT_VALUES

    def rows(self, rows: Any = slice(None)) -> NDArray[np.float32]:
        """Those rows, preprocessed."""
        if not self.is_kept:
            return self._process(self._intensity[rows])
        whole = (
            self._done
            if self._done is not None
            else self.once("all", lambda: self._process(self._intensity[:]))
        )
        return whole[rows]

    def map(self, function: Callable[[NDArray[np.float32]], Any]) -> NDArray[Any]:
        """`function` of every row, a block at a time."""
        if self.is_kept:
            return np.concatenate(map_blocks(function, self.rows()))
        return np.concatenate(map_blocks(lambda block: function(self._process(block)), self._intensity))

    def featured(self, kind: str) -> "Featured":
        """With features of one of `maps.KINDS`, learnt from a sample of the rows."""
        learner = self.once("learner", self._learner)
        return self.once(("features", kind), lambda: Featured(self, learner.learn(kind)))

    def _learner(self) -> maps.FeatureLearner:
        sample = self.rows(sample_rows(len(self)))
        return maps.FeatureLearner(sample, drift.usual_shift(sample.shape[1], self._axis, self._unit))

    def _process(self, block: Any) -> NDArray[np.float32]:
        block = np.asarray(block)
        return (block if self.step is None else self.step.transform_block(block)).astype(
            np.float32, copy=False
        )


class Featured(_Once):
    """A view with a feature map. Fits that index `all` share one copy of it on the device.

    Attributes:
        view: the preprocessed spectra.
        features: the arrays of the map.
    """

    def __init__(self, view: View, features: maps.Features) -> None:
        super().__init__()
        self.view, self.features, self._joined = view, features, maps.joined(features)

    @property
    def all(self) -> NDArray[np.float32]:
        """Every spectrum's features."""
        return self.once("all", lambda: self.view.map(lambda block: maps.apply(self._joined, block)))

    def rows(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """The features of some rows; of a large set, without making those of the rest."""
        if len(self.view) <= SAMPLE_ROWS or "all" in self._results:
            return self.all[rows]
        blocks = map_blocks(lambda some: maps.apply(self._joined, self.view.rows(some[:, 0])), rows[:, None])
        return np.concatenate(blocks)


class _Reader(SpectralEstimator):
    def __init__(self, preprocessing: Step | None) -> None:
        self.preprocessing = preprocessing


def _key(step: Step | None) -> Hashable:
    return None if step is None else joblib.hash(clone(step))

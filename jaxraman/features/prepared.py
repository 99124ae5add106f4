"""Spectra together with the work on them that many fits share: checks, preprocessing, features and graphs."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from jaxraman._runtime.blocks import SAMPLE_ROWS, map_blocks, map_rows, sample_rows
from jaxraman._runtime.placement import on_accelerator
from jaxraman.errors import InputError
from jaxraman.features import drift, maps
from jaxraman.features.placed import Placed
from jaxraman.preprocessing.step import Step
from jaxraman.spectra import Spectra
from jaxraman.spectra.checking import SpectralEstimator

# A larger set is not kept preprocessed, but only as features.
_MOST_KEPT_VALUES = 2**26
# A learner serves every kind of features, but holds its sample twice.
_MOST_LEARNER_VALUES = 2**23
# The host learns from fewer in a small part of the time that a device's program takes to compile.
_FEWEST_DEVICE_VALUES = 2**20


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
        shares = self._part_of and (on_accelerator() if step is None else not step.learns)
        if self._part_of and shares and (whole := self._part_of[0].view(step)).is_small:
            return View(whole.step, intensity, (whole, self._part_of[1]), axis, unit)
        if step is None:
            return View(None, intensity, axis=axis, unit=unit)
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
        part_of: "tuple[View, NDArray[Any]] | None" = None,
        axis: NDArray[Any] | None = None,
        unit: str | None = None,
    ) -> None:
        super().__init__()
        self.step, self._intensity, self._part_of = step, intensity, part_of
        self._axis, self._unit = axis if step is None or axis is None else step._output_axis(axis), unit

    def __len__(self) -> int:
        return len(self._intensity)

    @property
    def is_small(self) -> bool:
        """Whether the whole can be held once more."""
        return self._values <= _MOST_KEPT_VALUES

    @property
    def is_kept(self) -> bool:
        """Whether the whole is preprocessed once and held."""
        return self.step is not None and self.is_small

    @property
    def _values(self) -> int:
        return len(self) * self._intensity.shape[1]

    def rows(self, rows: Any = slice(None)) -> NDArray[np.float32]:
        """Those rows, preprocessed."""
        if not self.is_kept:
            return self._process(self._intensity[rows])
        if self._part_of:
            whole, own = self._part_of
            return whole.rows(np.arange(len(whole))[own][rows])
        return self.once("all", lambda: self._process(self._intensity[:]))[rows]

    def placed(self, rows: Any) -> Placed:
        """Those rows on the device, where all the parts of a small set index one copy of it."""
        if self._part_of:
            return self._part_of[0].placed(self._part_of[1]).subset(rows)
        if self.is_small:
            return self.once("placed", lambda: Placed.of(self.rows())).subset(rows)
        return Placed.of(self.rows(rows))

    def uses_device(self, kind: str) -> bool:
        """Whether a kind of features is made on the device. Plain spectra take less work than the trip."""
        return kind != "spectra" and self._values >= _FEWEST_DEVICE_VALUES and on_accelerator()

    def map(self, function: Callable[[NDArray[np.float32]], Any]) -> NDArray[Any]:
        """`function` of every row, a block at a time."""
        if self.is_kept:
            return np.concatenate(map_blocks(function, self.rows()))
        return np.concatenate(map_blocks(lambda block: function(self._process(block)), self._intensity))

    def featured(self, kind: str) -> "Featured":
        """With features of one of `maps.KINDS`, learnt from a sample of the rows."""
        return self.once(("features", kind), lambda: self._featured(kind))

    def _featured(self, kind: str) -> "Featured":
        rows, points = sample_rows(len(self)), self.rows(np.arange(1)).shape[1]
        shift = drift.usual_shift(points, self._axis, self._unit)
        if self.uses_device(kind):
            return Featured(self, self.placed(rows).learn(kind, shift), on_device=True)

        def learner() -> maps.FeatureLearner:
            return maps.FeatureLearner(self.rows(rows), shift)

        is_worth_keeping = len(rows) * points <= _MOST_LEARNER_VALUES
        return Featured(self, (self.once("learner", learner) if is_worth_keeping else learner()).learn(kind))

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

    def __init__(self, view: View, features: maps.Features, on_device: bool = False) -> None:
        super().__init__()
        self._on_device = on_device
        self.view, self.features, self._joined = view, features, maps.joined(features)

    @property
    def all(self) -> NDArray[np.float32]:
        """Every spectrum's features."""
        if self._on_device:
            return self.once("all", lambda: self._from_device(np.arange(len(self.view))))
        return self.once("all", lambda: self.view.map(lambda block: maps.apply(self._joined, block)))

    def rows(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """The features of some rows; of a large set, without making those of the rest."""
        if len(self.view) <= SAMPLE_ROWS or "all" in self._results:
            return self.all[rows]
        if self._on_device:
            return self._from_device(rows)
        blocks = map_blocks(lambda some: maps.apply(self._joined, self.view.rows(some[:, 0])), rows[:, None])
        return np.concatenate(blocks)

    def _from_device(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        return map_rows(lambda some: self.view.placed(some).apply(self._joined), rows, [SAMPLE_ROWS])


class _Reader(SpectralEstimator):
    def __init__(self, preprocessing: Step | None) -> None:
        self.preprocessing = preprocessing


def _key(step: Step | None) -> Hashable:
    return None if step is None else joblib.hash(clone(step))

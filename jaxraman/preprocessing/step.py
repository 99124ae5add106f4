"""What all preprocessing steps share."""

import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags

from jaxraman._runtime.mapped import is_large_and_mapped, on_disk
from jaxraman.errors import InputError, JaxramanWarning, listed
from jaxraman.preprocessing.engine import Chain, Kernel, device_sized
from jaxraman.preprocessing.measured import Measured, as_setting
from jaxraman.spectra import Spectra
from jaxraman.spectra.checking import SpectralEstimator

# Reads the training spectra, as they reach a step, a block at a time.
Blocks = Callable[[], Iterable[NDArray[Any]]]


class Step(TransformerMixin, SpectralEstimator):
    """A preprocessing step: a scikit-learn transformer that treats each spectrum on its own.

    A subclass gives `_kernels`, and `_prepare` if it has settings to check or something to learn.
    """

    #: Whether a point of the result depends only on the input near it, which `_sources` then names.
    _is_local: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings and remember the axis of `X`; `y` is ignored."""
        self._fit_input(X)
        self._prepare(lambda: self._input_blocks(X))
        return self

    def transform(self, X: Any) -> Any:
        """The processed spectra: `Spectra` for `Spectra`, and otherwise an array.

        An array's columns lie as those of the table that the step was fitted on; failing that, they ascend.
        """
        return self._apply(X, self._kernels)

    def transform_block(self, block: NDArray[Any]) -> NDArray[Any]:
        """`transform` without its checks, for rows that a model has already put on the fitted axis."""
        return self.function().run(block)

    def function(self) -> Chain:
        """The fitted step as a pytree, and a pure function of ``(n, points)`` intensities on `axis_`."""
        self._check_fitted()
        return Chain(tuple(self._kernels()))

    @property
    def learns(self) -> bool:
        """Whether `fit` looks at the intensities, and not only at the axis."""
        return False

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The headings of the result, for `set_output`: its axis, spelt as the fitted table spelt it."""
        self._check_fitted()
        points = self._output_axis(self._positions())
        if self.axis_ is None:
            given = getattr(self, "feature_names_in_", None) if input_features is None else input_features
            if given is not None and np.array_equal(points, self._positions()):
                return np.array(given, object)
            return np.array([f"x{column}" for column in range(len(points))], object)
        headings = self._headings()
        known = {} if headings is None else {float(heading): heading for heading in headings}
        spell = str if headings is None or isinstance(headings[0], str) else float
        names = [known.get(point, spell(point)) for point in points[self._output_order()].tolist()]
        return np.array(names, object if spell is str else None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _prepare(self, blocks: Blocks) -> None:
        """Check the settings and set the fitted attributes."""

    def _kernels(self) -> Sequence[Kernel]:
        raise NotImplementedError

    def _output_axis(self, axis: NDArray[Any]) -> NDArray[Any]:
        """Where the points of the result lie, if those of the input lie on `axis`."""
        return axis

    def _output_order(self) -> Any:
        """The index that lays the result's columns as those of the fitted table lay."""
        if (order := self._table_order()) is None or isinstance(order, slice):
            return order or slice(None)
        is_unmoved = np.array_equal(self._output_axis(self._positions()), self._positions())
        return np.argsort(order) if is_unmoved else slice(None)

    def _sources(self, kept: slice) -> slice:
        """The columns of the input on which the `kept` columns of the result depend."""
        return kept if self._is_local else slice(None)

    def _span(self, start: int, stop: int) -> slice:
        """Those columns, as far as the input has them; ``slice(None)`` if that is all of it."""
        start, stop = max(start, 0), min(stop, self.n_features_in_)
        return slice(None) if stop - start == self.n_features_in_ else slice(start, stop)

    def _needed_columns(self) -> slice:
        return self._sources(slice(None))

    def _needed_on(self, axis: NDArray[np.float64], unit: str = "cm-1") -> slice:
        return self._fitted_on(axis, unit)._needed_columns() if self._is_local else slice(None)

    def _fitted_on(
        self, positions: NDArray[Any], unit: str | None, blocks: Blocks = tuple, layout: Any = None
    ) -> Self:
        """A copy fitted on checked `blocks` at `positions`, which without a `unit` are column numbers."""
        step = clone(self)
        step.axis_ = None if unit is None else positions
        step.unit_, step.n_features_in_ = unit, len(positions)
        if layout is not None:
            step.layout_ = layout
        step._prepare(blocks)
        vars(step).pop("layout_", None)
        return step

    def _apply(self, X: Any, kernels: Callable[[], Sequence[Kernel]]) -> Any:
        flat: list[int] = []

        def parts() -> Iterator[tuple[int, NDArray[Any]]]:
            done = 0
            for block in device_sized(self._input_blocks(X)):
                flat.extend(done + _flat_rows(block))
                yield done, Chain(tuple(kernels())).run(block)
                done += len(block)

        if is_large_and_mapped(X.intensity if isinstance(X, Spectra) else X):
            result = on_disk(part for _, part in parts())
        else:
            for start, part in parts():
                if not start:
                    total = len(X) if hasattr(X, "__len__") else len(np.asarray(X))
                    result = np.empty((total, part.shape[1]), part.dtype)
                result[start : start + len(part)] = part
        if flat:
            names = X.names if isinstance(X, Spectra) else None
            shown = f"rows {listed(flat)}, counting from 0" if names is None else listed(names[flat])
            warnings.warn(
                f"These spectra are flat and hold no signal: {shown}.", JaxramanWarning, stacklevel=3
            )
        if not isinstance(X, Spectra):
            return result[:, self._output_order()]
        axis = X.axis[self._column_order(X.intensity, had_axis=True)] if self.axis_ is None else self.axis_
        return X.replace(intensity=result, axis=self._output_axis(axis))

    def _positions(self) -> NDArray[np.float64]:
        """The fitted axis, or the column numbers after a fit on a plain array."""
        return np.arange(self.n_features_in_, dtype=float) if self.axis_ is None else self.axis_

    def _points_between(self, low: float, high: float) -> NDArray[np.intp]:
        """The columns from `low` to `high` on the axis, of which there must be some."""
        axis = self._known_axis()
        columns = np.flatnonzero((axis >= min(low, high)) & (axis <= max(low, high)))
        if not columns.size:
            raise InputError(
                f"{type(self).__name__} needs points from {low:g} to {high:g} {self.unit_}, "
                f"but the axis has none: it covers {axis[0]:g}-{axis[-1]:g}."
            )
        return columns

    def _known_axis(self) -> NDArray[np.float64]:
        if self.axis_ is None:
            raise InputError(
                f"{type(self).__name__} needs the axis; pass Spectra(intensity, axis), "
                "or a DataFrame headed by the axis."
            )
        return self.axis_

    def _spectrum(self, name: str, given: Any) -> NDArray[np.float64]:
        """A setting that is a spectrum, or several of one thing, as one spectrum on the fitted axis."""
        points = self.n_features_in_
        if isinstance(given := as_setting(given), Measured) and self.axis_ is not None:
            self._check_unit(name, given)
            try:
                given = Spectra(**given).resample(self.axis_).intensity
            except InputError as error:
                raise InputError(f"{type(self).__name__}'s {name} is too short. {error}") from error
            is_placed = True
        else:
            given, is_placed = given["intensity"] if isinstance(given, Measured) else given, False
        try:
            rows = np.array(given, float, ndmin=2)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.shape[1:] != (points,) or not rows.size or not np.isfinite(rows).all():
            raise InputError(
                f"{type(self).__name__}'s {name} must be {points} finite numbers, or Spectra that cover the "
                f"axis, not {reprlib.repr(given)}."
            )
        return np.median(rows if is_placed else rows[:, self._column_order(rows)], axis=0)

    def _check_unit(self, name: str, given: Measured) -> None:
        if given["unit"] != self.unit_:
            raise InputError(
                f"The axis of the {name} is in {given['unit']}, but the spectra's is in {self.unit_}."
            )

    def _check_number(self, name: str, above: float = 0, below: float = np.inf) -> None:
        value = getattr(self, name)
        if not (isinstance(value, Real) and above < float(value) < below):
            raise self._bad_setting(name, f"a number between {above:g} and {below:g}")

    def _check_count(self, name: str, least: int = 0) -> None:
        value = getattr(self, name)
        if not (isinstance(value, Integral) and int(value) >= least):
            raise self._bad_setting(name, f"a whole number, {least} or more")

    def _checked_numbers(self, name: str, shape: tuple[int, ...], wanted: str) -> NDArray[np.float64]:
        """A setting as a finite, non-empty array of `shape`, in which -1 stands for any length."""
        try:
            values = np.array(getattr(self, name), float)
        except (TypeError, ValueError) as error:
            raise self._bad_setting(name, wanted) from error
        fits = values.ndim == len(shape) and all(
            n in (-1, m) for n, m in zip(shape, values.shape, strict=True)
        )
        if not (fits and values.size and np.isfinite(values).all()):
            raise self._bad_setting(name, wanted)
        return values

    def _bad_setting(self, name: str, wanted: str) -> InputError:
        shown = reprlib.repr(getattr(self, name))
        return InputError(f"{type(self).__name__}'s {name} must be {wanted}, not {shown}.")


def _flat_rows(block: NDArray[Any]) -> NDArray[np.intp]:
    suspects = np.flatnonzero(block[:, 0] == block[:, -1])
    return suspects[(block[suspects] == block[suspects, :1]).all(1)]

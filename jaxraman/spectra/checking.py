"""What every estimator and preprocessing step does with its input."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from jaxraman._runtime.blocks import map_blocks, row_blocks
from jaxraman._runtime.mapped import is_large_and_mapped, on_disk
from jaxraman.errors import InputError, listed
from jaxraman.spectra import Spectra, check_covers, has_axis, interpolate
from jaxraman.spectra.columns import ascending, axis_in_headings, likest_order, mended, sketch

_FLOATS = (np.float64, np.float32, np.float16)
_FORWARDS, _BACKWARDS = slice(None), slice(None, None, -1)


class SpectralEstimator(BaseEstimator):
    """A scikit-learn estimator that remembers the axis it was fitted on.

    `save` stores the constructor's arguments and every attribute whose name ends in an underscore, so
    those hold only arrays, numbers, text, None, other jaxraman estimators, and lists or dicts of them.

    Attributes:
        axis_: the ascending axis, or None after a fit on a plain array.
        unit_: the axis's unit, or None. A table's headings are taken to be in cm-1.
        layout_: how the training spectra's columns lay: a table's "headings" if they were an axis, whether
            `Spectra` were "reversed" to make them ascend, and a "sketch" of a few rows.
    """

    axis_: NDArray[np.float64] | None
    unit_: str | None
    n_features_in_: int
    layout_: dict[str, Any]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "axis_")

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _needed_columns(self) -> slice:
        """The part of the fitted axis on which answers depend. Spectra may lack the rest."""
        step: Any = getattr(self, "preprocessing_", None)
        if isinstance(step, SpectralEstimator):
            return step._needed_columns()
        return slice(None) if self.axis_ is None else self._needed_on(self.axis_, str(self.unit_))

    def _needed_on(self, axis: NDArray[np.float64], unit: str = "cm-1") -> slice:
        """What `_needed_columns` would be after a fit on `axis`."""
        step = getattr(self, "preprocessing", None)
        return step._needed_on(axis, unit) if isinstance(step, SpectralEstimator) else slice(None)

    def _fit_input(self, X: Any, min_spectra: int = 1) -> NDArray[Any]:
        """Remember the axis of `X`, and return its checked intensities, copied only to be mended."""
        intensity = self._validated(X, reset=True)
        if len(intensity) < min_spectra:
            raise InputError(
                f"{type(self).__name__} needs at least {min_spectra} spectra, "
                f"but got n_samples={len(intensity)}."
            )
        axis, unit, headings = None, None, None
        if has_axis(X):
            axis, unit = X.axis, X.unit
        elif (headed := _headed_axis(X)) is not None:
            axis, unit, headings = np.sort(headed), "cm-1", np.array(X.columns, object)
        is_reversed = isinstance(X, Spectra) and intensity.strides[1] < 0
        if not all(np.isfinite(block).all() for block in row_blocks(intensity)):
            needed = slice(None) if axis is None else self._needed_on(axis, str(unit))
            _check_finite(intensity, needed, X)
            blocks = (mended(block, *needed.indices(block.shape[1])[:2]) for block in row_blocks(intensity))
            stays_on_disk = is_large_and_mapped(intensity) or not isinstance(intensity, np.ndarray)
            intensity = on_disk(blocks) if stays_on_disk else np.concatenate(list(blocks))
        self.axis_, self.unit_ = axis, unit
        self.layout_ = {"headings": headings, "reversed": is_reversed, "sketch": sketch(intensity)}
        return intensity

    def _input_blocks(self, X: Any) -> Iterator[NDArray[Any]]:
        """The checked intensities of `X` on the fitted axis, a few million values at a time."""
        intensity, checked = self._input(X)
        return map(checked, row_blocks(intensity))

    def _map_input(
        self, X: Any, function: Callable[[NDArray[Any]], Any], shows_faults: bool = False
    ) -> list[Any]:
        """`function` of each block of the checked intensities of `X` on the fitted axis.

        If it `shows_faults`, by a result that is not finite wherever its input is not, a pass is saved.
        """
        intensity, checked = self._input(X)
        if not shows_faults or not self._is_on_axis(X):
            return map_blocks(lambda block: function(checked(block)), intensity)

        def checked_afterwards(block: NDArray[Any]) -> Any:
            result = function(block)
            return result if np.isfinite(result).all() else function(checked(block))

        return map_blocks(checked_afterwards, intensity)

    def _input(self, X: Any) -> tuple[NDArray[Any], Callable[[NDArray[Any]], NDArray[Any]]]:
        """The intensities of `X`, and what checks a block of them and puts it on the fitted axis."""
        self._check_fitted()
        axis, target = self._axis_of(X), self.axis_
        if axis is None or target is None or not len(X):
            intensity = self._validated(X, reset=False)
            if isinstance(intensity, np.ndarray):
                intensity = intensity[
                    :, self._column_order(intensity, has_axis(X) or _headed_axis(X) is not None)
                ]
        elif not has_axis(X):
            intensity = self._validated(X, reset=False)
        elif X.unit == self.unit_:
            intensity = X.intensity if isinstance(X, Spectra) else X
        else:
            raise InputError(f"The spectra's axis is in {X.unit}, but the model's is in {self.unit_}.")
        needed, moved = self._needed_columns, None
        if axis is not None and target is not None and not np.array_equal(axis, target):
            wanted = target[self._needed_columns()]
            check_covers(axis, wanted, str(self.unit_))
            low, high = np.interp(wanted[[0, -1]], axis, np.arange(len(axis)))
            needed = partial(slice, int(low), int(np.ceil(high)) + 1)
            moved = partial(interpolate, axis=axis, target=target)

        def checked(block: NDArray[Any]) -> NDArray[Any]:
            if not np.isfinite(block).all():
                if not np.isfinite(block[:, (columns := needed())]).all():
                    _check_finite(intensity, columns, X)
                block = mended(block, *columns.indices(block.shape[1])[:2])
            return block if moved is None else moved(block)

        return intensity, checked

    def _axis_of(self, X: Any) -> NDArray[np.float64] | None:
        """The ascending axis that `X` carries, if this model has one to match it with."""
        if self.axis_ is None:
            return None
        if has_axis(X):
            return X.axis
        return None if (headed := _headed_axis(X)) is None else np.sort(headed)

    def _is_on_axis(self, X: Any) -> bool:
        return (axis := self._axis_of(X)) is None or np.array_equal(axis, self.axis_)  # type: ignore[arg-type]

    def _column_order(self, rows: NDArray[Any], had_axis: bool = False) -> Any:
        """The index that lays the columns of `rows` as the model has them, where no two axes can say how."""
        layout = getattr(self, "layout_", None)  # a model saved in format 1 has none
        if layout is None or (self.axis_ is None and not had_axis):
            return _FORWARDS
        if (table := self._table_order()) is not None:
            return likest_order(rows, layout["sketch"], [table, _FORWARDS], presumed=0)
        # Rows that run backwards in memory too are the intensity of such `Spectra`, and ascend.
        is_open = layout["reversed"] and rows.strides[1] > 0
        return likest_order(rows, layout["sketch"], [_FORWARDS, _BACKWARDS], presumed=None if is_open else 0)

    def _headings(self) -> NDArray[Any] | None:
        """Those of the table that the model was fitted on, if they were an axis."""
        return getattr(self, "layout_", {}).get("headings")

    def _table_order(self) -> Any:
        """The index that sorted that table's columns, or None if there was none to sort."""
        if (headings := self._headings()) is None:
            return None
        return None if (np.diff(axis := headings.astype(float)) > 0).all() else ascending(axis)

    def _validated(self, X: Any, reset: bool) -> NDArray[Any]:
        """The intensities of `X` as floats, with their columns in the order of its axis if it has one."""
        X = X.intensity if isinstance(X, Spectra) else X
        if has_axis(X):  # stays on disk, so only its first row is looked at here
            self._validated(X[:1], reset)
            return X
        # scikit-learn's checks take longer than embedding one spectrum, so the plain case goes round them.
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS
        if (
            plain
            and not reset
            and X.shape[1] == self.n_features_in_
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        headed = _headed_axis(X) if reset or self.axis_ is not None else None
        try:
            if headed is None or reset:
                values = validate_data(self, X, reset=reset, dtype=_FLOATS, ensure_all_finite=False)
            else:  # such columns are matched by their numbers, not by their count and names
                values = check_array(X, dtype=_FLOATS, ensure_all_finite=False)
        except ValueError as error:
            raise InputError(str(error)) from error
        return values if headed is None else values[:, ascending(headed)]


def _headed_axis(X: Any) -> NDArray[np.float64] | None:
    return axis_in_headings(X.columns) if hasattr(X, "columns") else None


def _check_finite(intensity: NDArray[Any], columns: slice, X: Any) -> None:
    faulty = np.concatenate([~np.isfinite(part[:, columns]).all(1) for part in row_blocks(intensity)])
    if not faulty.any():
        return
    rows, names = np.flatnonzero(faulty), X.names if isinstance(X, Spectra) else None
    shown = rows if names is None else [f"{row} ({names[row]})" for row in rows]
    raise InputError(
        f"NaN or infinite values in rows {listed(shown)}, counting from 0; remove or repair those spectra."
    )

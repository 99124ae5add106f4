"""What every estimator and preprocessing step does with its input."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxraman._runtime.blocks import map_blocks, row_blocks
from jaxraman.errors import InputError, listed
from jaxraman.spectra import Spectra, check_covers, has_axis, interpolate

_FLOATS = (np.float64, np.float32, np.float16)


class SpectralEstimator(BaseEstimator):
    """A scikit-learn estimator that remembers the axis it was fitted on.

    `save` stores the constructor's arguments and every attribute whose name ends in an underscore, so
    those hold only arrays, numbers, text, None, other jaxraman estimators, and lists or dicts of them.

    Attributes:
        axis_: the ascending axis, or None after a fit on a plain array.
        unit_: the axis's unit, or None.
    """

    axis_: NDArray[np.float64] | None
    unit_: str | None
    n_features_in_: int

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "axis_")

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _fit_input(self, X: Any, min_spectra: int = 1) -> NDArray[Any]:
        """Remember the axis of `X`, and return its checked intensities without copying them."""
        intensity = self._validated(X, reset=True)
        if len(intensity) < min_spectra:
            raise InputError(
                f"{type(self).__name__} needs at least {min_spectra} spectra, "
                f"but got n_samples={len(intensity)}."
            )
        for block in row_blocks(intensity):
            _check_finite(block, intensity, X)
        self.axis_, self.unit_ = (X.axis, X.unit) if has_axis(X) else (None, None)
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
        if not shows_faults or (has_axis(X) and not np.array_equal(X.axis, self.axis_)):  # type: ignore[arg-type]
            return map_blocks(lambda block: function(checked(block)), intensity)

        def checked_afterwards(block: NDArray[Any]) -> Any:
            if not np.isfinite(result := function(block)).all():
                checked(block)
            return result

        return map_blocks(checked_afterwards, intensity)

    def _input(self, X: Any) -> tuple[NDArray[Any], Callable[[NDArray[Any]], NDArray[Any]]]:
        """The intensities of `X`, and what checks a block of them and puts it on the fitted axis."""
        self._check_fitted()
        target = None
        if has_axis(X) and self.axis_ is not None and len(X):
            if X.unit != self.unit_:
                raise InputError(f"The spectra's axis is in {X.unit}, but the model's is in {self.unit_}.")
            if not np.array_equal(X.axis, self.axis_):
                check_covers(X.axis, self.axis_, X.unit)
                target = self.axis_
            intensity = X.intensity if isinstance(X, Spectra) else X
        else:
            intensity = self._validated(X, reset=False)

        def checked(block: NDArray[Any]) -> NDArray[Any]:
            _check_finite(block, intensity, X)
            return block if target is None else interpolate(block, X.axis, target)

        return intensity, checked

    def _validated(self, X: Any, reset: bool) -> NDArray[Any]:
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
        try:
            return validate_data(self, X, reset=reset, dtype=_FLOATS, ensure_all_finite=False)
        except ValueError as error:
            raise InputError(str(error)) from error


def _check_finite(block: NDArray[Any], intensity: NDArray[Any], X: Any) -> None:
    if np.isfinite(block).all():
        return
    rows = np.flatnonzero(np.concatenate([~np.isfinite(part).all(1) for part in row_blocks(intensity)]))
    names = X.names if isinstance(X, Spectra) else None
    shown = rows if names is None else [f"{row} ({names[row]})" for row in rows]
    raise InputError(
        f"NaN or infinite values in rows {listed(shown)}, counting from 0; remove or repair those spectra."
    )

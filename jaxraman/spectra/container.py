"""Spectra together with their axis."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError, listed
from jaxraman.spectra.labels import encode_labels, respelled

if TYPE_CHECKING:
    import pandas as pd

_UNIT_SPELLINGS = {
    "cm-1": {"cm-1", "cm^-1", "cm⁻¹", "1/cm", "wavenumber", "wavenumbers"},
    "nm": {"nm", "nanometre", "nanometres", "nanometer", "nanometers"},
}
_PER_ROW = ("labels", "groups", "names", "coordinates", "instruments")


class Spectra:
    """Spectra that share one axis, with what is known about each.

    Args:
        intensity: ``(spectra, points)``, or one spectrum. Float arrays, memory-mapped too, are not copied.
        axis: ``(points,)``, in any order; it is stored ascending, with `intensity` reordered to match.
        labels: a class a spectrum; -1, None, "", NaN or a placeholder such as "unknown" marks an unlabelled
            one. Labels that differ only in case or spacing are given their commonest spelling.
        groups: the patient, sample or replicate of each spectrum. Validation keeps a group in one fold.
        unit: of the axis: "cm-1", "nm", or other text.
        names: what to call each spectrum in messages and results.
        coordinates: ``(spectra, dimensions)`` positions in a map or series; NaN where a row has none.
        targets: measured amounts, one column or several, kept as a DataFrame of floats with NaN where one is
            missing. Its ``attrs["units"]`` may give a unit for each column's name.
        instruments: the spectrometer that measured each spectrum, if there were several.
        origins: where `read` found each of these, such as ``{"labels": "the column 'Diagnosis'"}``.

    >>> spectra = Spectra([[1, 2, 3], [4, 5, 6]], [900, 800, 700], labels=["a", None])
    >>> spectra[0].intensity
    array([[3., 2., 1.]])
    """

    ndim = 2

    def __init__(
        self,
        intensity: ArrayLike,
        axis: ArrayLike,
        labels: Any = None,
        groups: Any = None,
        unit: str = "cm-1",
        names: Any = None,
        coordinates: ArrayLike | None = None,
        targets: Any = None,
        instruments: Any = None,
        origins: Mapping[str, str] | None = None,
    ) -> None:
        self.intensity, self.axis = _ascending(_numbers(intensity, "intensity"), _numbers(axis, "axis"))
        self.unit = next((u for u, words in _UNIT_SPELLINGS.items() if unit.strip().lower() in words), unit)
        self.labels = None if labels is None else respelled(labels)
        self.groups = None if groups is None else np.asarray(groups)
        self.names = None if names is None else np.asarray(names, dtype=object)
        self.coordinates = None if coordinates is None else _numbers(coordinates, "coordinates")
        if self.coordinates is not None and self.coordinates.ndim == 1:
            self.coordinates = self.coordinates[:, None]
        self.targets = None if targets is None else as_targets(targets)
        self.instruments = None if instruments is None else np.asarray(instruments)
        self.origins = dict(origins or {})
        for field in (*_PER_ROW, "targets"):
            values = getattr(self, field)
            dimensions = 2 if field in ("coordinates", "targets") else 1
            if values is not None and (values.ndim != dimensions or len(values) != len(self)):
                raise InputError(f"There are {len(self)} spectra, but {field} has shape {values.shape}.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.intensity.shape

    def __len__(self) -> int:
        return len(self.intensity)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.intensity, dtype=dtype, copy=copy)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):  # scikit-learn selects rows as X[rows, ...]
            rows, *rest = rows
            if any(part is not Ellipsis and part != slice(None) for part in rest):
                raise InputError("Spectra are indexed by row; preprocessing.Crop selects part of the axis.")
        if isinstance(rows, int | np.integer):
            rows = [rows]
        known = {field: getattr(self, field) for field in _PER_ROW}
        chosen = {field: values[rows] for field, values in known.items() if values is not None}
        if self.targets is not None:
            chosen["targets"] = self.targets.iloc[np.arange(len(self))[rows]]
        return self.replace(intensity=self.intensity[rows], origins=self.origins, **chosen)

    def __repr__(self) -> str:
        span = f"{self.axis[0]:g}-{self.axis[-1]:g} {self.unit}"
        classes = "" if self.labels is None else f", {len(encode_labels(self.labels)[0])} classes"
        return f"<Spectra: {len(self)} of {len(self.axis)} points, {span}{classes}>"

    def replace(self, **changes: Any) -> Self:
        """These spectra with some of the constructor's arguments changed."""
        origins = {field: origin for field, origin in self.origins.items() if field not in changes}
        return type(self)(**{**vars(self), "origins": origins, **changes})

    def resample(self, axis: ArrayLike) -> Self:
        """These spectra interpolated linearly onto `axis`, which they must cover."""
        target = np.asarray(axis, float)
        if np.array_equal(target, self.axis):
            return self
        check_covers(self.axis, target, self.unit)
        return self.replace(intensity=interpolate(self.intensity, self.axis, target), axis=target)


def as_targets(amounts: Any) -> "pd.DataFrame":
    """Amounts as a table of floats with a row a spectrum; unnamed columns are called "target 1" and so on."""
    import pandas as pd

    try:
        table = pd.DataFrame(amounts).astype(float).reset_index(drop=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"The targets must be numbers, a row a spectrum ({error}).") from error
    if list(table.columns) == list(range(table.shape[1])):
        table.columns = [f"target {number + 1}" for number in table.columns]
    table.attrs = dict(getattr(amounts, "attrs", {}))
    return table


def has_axis(X: Any) -> bool:
    """Whether `X` is `Spectra`, or a source on disk that has an axis and gives rows, as `datasets.source`."""
    return isinstance(getattr(X, "unit", None), str) and hasattr(X, "axis")


def check_covers(axis: NDArray[Any], wanted: NDArray[Any], unit: str) -> None:
    """Refuse an `axis` that stops short of `wanted` by more than a point, as a recalibration may."""
    low, high = wanted.min(), wanted.max()
    slack = (high - low) / max(len(wanted) - 1, 1)
    if axis[0] > low + slack or axis[-1] < high - slack:
        raise InputError(
            f"The spectra's axis covers {axis[0]:g}-{axis[-1]:g} {unit}, but {low:g}-{high:g} is needed."
        )


def interpolate(intensity: Any, axis: NDArray[Any], target: NDArray[Any]) -> Any:
    """Rows of a NumPy or JAX array moved linearly from an ascending `axis` to `target`, ends held."""
    position = np.interp(target, axis, np.arange(len(axis)))
    left, right = np.floor(position).astype(int), np.ceil(position).astype(int)
    share = (position - left).astype(np.result_type(intensity.dtype, np.float32))
    return intensity[..., left] * (1 - share) + intensity[..., right] * share


def _numbers(values: ArrayLike, field: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        return array if array.dtype.kind == "f" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {field} must be a rectangular array of real numbers ({error}).") from error


def _ascending(intensity: NDArray[Any], axis: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    intensity, axis = np.atleast_2d(intensity), axis.astype(float, copy=False)
    if intensity.ndim != 2 or axis.shape != intensity.shape[1:] or not axis.size:
        raise InputError(
            f"An intensity of shape {intensity.shape} does not match an axis of shape {axis.shape}; "
            "give one spectrum a row and one axis value a column."
        )
    if not np.isfinite(axis).all():
        raise InputError("The axis holds NaN or infinite values.")
    steps = np.diff(axis)
    if (steps > 0).all():
        return intensity, axis
    order = slice(None, None, -1) if (steps < 0).all() else np.argsort(axis)
    axis = axis[order]
    repeated = axis[1:][np.diff(axis) == 0]
    if repeated.size:
        raise InputError(f"The axis repeats the values {listed(f'{x:g}' for x in np.unique(repeated))}.")
    return intensity[:, order], axis

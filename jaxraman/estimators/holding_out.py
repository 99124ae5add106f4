"""What a classifier holds out of its own training spectra, to choose and to calibrate by."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import SAMPLE_ROWS, sample_each, sample_rows
from jaxraman.errors import InputError
from jaxraman.features.prepared import Prepared
from jaxraman.spectra.folds import Folds, make_folds

_FOLDS = 3
_FEWEST_A_CLASS = 50


@dataclass(frozen=True)
class Plan:
    """Some thousands of a set's spectra, or all of a usual one, and how to split them.

    Attributes:
        rows: their numbers, labelled or not.
        codes: their classes.
        folds: of those rows, for models that must be fitted again to predict held-out spectra.
        units: what closed forms hold out together: a group or, where a class has only one, a third of it.
        replicated: for each class, whether it has labels in two groups; True where there are no groups.
        groups: of all the set's spectra.
    """

    rows: NDArray[np.intp]
    codes: NDArray[np.int32]
    folds: Folds
    units: NDArray[np.intp]
    replicated: NDArray[np.bool_]
    groups: NDArray[Any] | None

    @classmethod
    def of(cls, prepared: Prepared, intensity: Any, codes: NDArray[Any], groups: Any, seed: int = 0) -> Self:
        """For the checked `intensity` of the spectra, whose own groups stand in for `groups`."""
        groups, rows = groups_of(prepared, groups), rows_to_study(codes)
        sample, codes = np.asarray(intensity[rows] if len(rows) < len(codes) else intensity[:]), codes[rows]
        folds = make_folds(sample, codes, None if groups is None else groups[rows], _FOLDS, seed)
        units = np.unique(folds.units, return_inverse=True)[1]
        spread = _units_a_class(codes, units)
        if groups is not None and spread.min() == 1:
            apart = make_folds(sample, codes, None, _FOLDS, seed)
            for code in np.flatnonzero(spread == 1):
                distinct = np.unique(apart.units[codes == code], return_inverse=True)[1]
                units[codes == code] = units.max() + 1 + distinct * _FOLDS // (distinct.max() + 1)
            folds = folds if folds.splits else apart
        return cls(rows, codes, folds, units, (spread > 1) | (groups is None), groups)

    @property
    def is_replicated(self) -> bool:
        """Whether at least half the classes are."""
        return bool(self.replicated.mean() >= 0.5)

    @property
    def by_group(self) -> bool:
        """Whether what is held out stands for new groups."""
        return self.groups is not None and self.is_replicated

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return self.codes >= 0

    @property
    def units_a_class(self) -> NDArray[np.intp]:
        return _units_a_class(self.codes, self.units)

    @property
    def testable(self) -> NDArray[np.bool_]:
        """The labelled rows whose class is still there when their unit is held out."""
        return self.labelled & (self.units_a_class > 1)[self.codes]


def groups_of(prepared: Prepared, groups: Any) -> NDArray[Any] | None:
    """`groups` as an array or, if None, those that the spectra carry."""
    groups = getattr(prepared.X, "groups", None) if groups is None else np.asarray(groups)
    if groups is not None and groups.shape != (len(prepared),):
        raise InputError(f"There are {len(prepared)} spectra, but groups has shape {groups.shape}.")
    return groups


def rows_to_study(codes: NDArray[Any]) -> NDArray[np.intp]:
    """All the rows of a usual set; of a large one, some thousands of labelled and of unlabelled ones."""
    is_many, pool = (codes >= 0).sum() > SAMPLE_ROWS, np.flatnonzero(codes < 0)
    most = max(SAMPLE_ROWS // (codes.max() + 1), _FEWEST_A_CLASS) if is_many else len(codes)
    return np.union1d(sample_each(codes, most), pool[sample_rows(len(pool))])


def _units_a_class(codes: NDArray[Any], units: NDArray[Any]) -> NDArray[np.intp]:
    return np.bincount(np.unique(np.stack([codes, units], axis=1)[codes >= 0], axis=0)[:, 0])

"""The data sets of a sweep: their splits, and the work on each fold that all its fits share."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from jaxraman import datasets
from jaxraman.errors import InputError, JaxramanWarning, listed
from jaxraman.estimators.featured import class_codes
from jaxraman.estimators.sharing import Shared
from jaxraman.io import duplicate_ids, read
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import Rows, make_folds

#: Stands for a fold's number where a method is fitted to every spectrum.
WHOLE = -1


@dataclass(frozen=True)
class Holdout:
    """A data set with a fixed split, in place of folds. Each side is `Spectra`, a path or a data set's name.

    Training spectra that are exact copies of test spectra are left out.
    """

    train: Any
    test: Any


@dataclass
class Fold:
    """One fold's preprocessed spectra, which carry no labels, and their class indices."""

    train: Any
    test: Any
    train_codes: NDArray[np.int32]
    test_codes: NDArray[np.int32]

    @cached_property
    def labelled(self) -> Any:
        """The training spectra that have a label."""
        known = self.train_codes >= 0
        return self.train if known.all() else self.train[known]


@dataclass(eq=False)
class Problem:
    """A data set, split. Every fit of a fold gets the same objects, so `shared` does its work once."""

    name: str
    spectra: Spectra
    codes: NDArray[np.int32]
    splits: list[tuple[Rows, Rows]]
    preprocessing: Any
    shared: Shared = field(default_factory=Shared)
    _folds: dict[int, Fold] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """Changes with anything in the data or their splits that could change a result."""
        groups = None if self.spectra.groups is None else repr(self.spectra.groups.tolist())
        spectra = self.spectra.intensity, self.spectra.axis, self.spectra.unit
        return joblib.hash((spectra, groups, self.codes, self.splits), "sha1", coerce_mmap=True)

    def rows(self, number: int) -> tuple[Rows, Rows]:
        """The training and test rows of a fold, or of `WHOLE`."""
        if number == WHOLE:
            return np.arange(len(self.codes)), np.flatnonzero(self.codes >= 0)
        return self.splits[number]

    def fold(self, number: int) -> Fold:
        """A fold's spectra, after preprocessing that was fitted on its training rows alone."""
        if number not in self._folds:
            train_rows, test_rows = self.rows(number)
            train, test = self.spectra[train_rows], self.spectra[test_rows]
            if self.preprocessing is not None:
                step = clone(self.preprocessing)
                train, test = step.fit_transform(train), step.transform(test)
            self._folds[number] = Fold(train, test, self.codes[train_rows], self.codes[test_rows])
        return self._folds[number]

    def release(self) -> None:
        """Free the folds' spectra and features."""
        self.shared, self._folds = Shared(), {}


def make_problems(data: Any, folds: int, preprocessing: Any) -> list[Problem]:
    """Read and split every data set, so that a faulty one is refused before anything is trained."""
    if not (isinstance(folds, int | np.integer) and folds >= 2):
        raise InputError(f"folds must be a whole number, 2 or more, not {folds!r}.")
    problems = []
    for name, source in named_data(data).items():
        try:
            spectra, codes, splits = (
                _held_out(source) if isinstance(source, Holdout) else _folded(source, folds)
            )
        except InputError as error:
            raise type(error)(f"{name}: {error}") from error
        untested = np.setdiff1d(codes[codes >= 0], np.concatenate([codes[test] for _, test in splits]))
        if len(untested):
            classes = np.asarray(spectra.labels)[[np.argmax(codes == code) for code in untested]]
            message = (
                f"{name}: no independent spectra are left to test {listed(classes)}; the scores omit them."
            )
            warnings.warn(message, JaxramanWarning, stacklevel=3)
        # Names and labels stay behind: an estimator given no `y` would read them from the spectra.
        bare = spectra.replace(labels=None, names=None, coordinates=None)
        problems.append(Problem(name, bare, codes, splits, preprocessing))
    return problems


def named_data(data: Any) -> dict[str, Any]:
    """Each data set's source, by the name that it has in the table."""
    if isinstance(data, Mapping):
        named = {str(name): source for name, source in data.items()}
    else:
        sources = list(data) if isinstance(data, list | tuple) else [data]
        short = [Path(s).stem or str(s) if isinstance(s, str | os.PathLike) else "data" for s in sources]
        named = {}
        for number, (name, source) in enumerate(zip(short, sources, strict=True), 1):
            longer = os.fspath(source) if isinstance(source, str | os.PathLike) else f"data {number}"
            named[name if short.count(name) == 1 else longer] = source
    if not named:
        raise InputError("There are no data sets to compare the methods on.")
    return named


def is_published(source: Any) -> bool:
    """Whether `source` names a public data set, as "coffee" or "bacteria_id:test" do, rather than a file."""
    return (
        isinstance(source, str) and source.partition(":")[0] in datasets.NAMES and not Path(source).exists()
    )


def _loaded(source: Any) -> Spectra:
    if isinstance(source, Spectra):
        return source
    if is_published(source):
        name, _, split = source.partition(":")
        return datasets.load(name, split or None)
    if isinstance(source, str | os.PathLike):
        return read(source)
    raise InputError(
        f"A data set is Spectra, a path, a published set's name or a Holdout, not {type(source).__name__}."
    )


def _codes(spectra: Spectra) -> NDArray[np.int32]:
    if spectra.labels is None:
        raise InputError("The spectra have no labels, and methods are scored against labels.")
    return class_codes(spectra, None, len(spectra), signed=True)[1]


def _folded(source: Any, count: int) -> tuple[Spectra, NDArray[np.int32], list[tuple[Rows, Rows]]]:
    spectra = _loaded(source)
    codes = _codes(spectra)
    splits = make_folds(spectra.intensity, codes, spectra.groups, count).splits
    if not splits:
        unit = "distinct spectra" if spectra.groups is None else "groups"
        raise InputError(f"No fold can be held out, because fewer than two classes have two {unit} each.")
    return spectra, codes, splits


def _held_out(source: Holdout) -> tuple[Spectra, NDArray[np.int32], list[tuple[Rows, Rows]]]:
    train, test = _loaded(source.train), _loaded(source.test)
    if train.labels is None or test.labels is None:
        raise InputError("Both the training and the test spectra need labels.")
    if train.unit != test.unit:
        raise InputError(f"The test spectra's axis is in {test.unit}, but the training one in {train.unit}.")
    spectra = train.replace(
        intensity=np.concatenate([train.intensity, test.resample(train.axis).intensity]),
        labels=np.concatenate([train.labels, test.labels]),
        groups=None if train.groups is None else np.concatenate([train.groups, np.full(len(test), None)]),
        names=None,
        coordinates=None,
    )
    codes, copies = _codes(spectra), duplicate_ids(spectra.intensity)
    train_rows = np.flatnonzero(~np.isin(copies[: len(train)], copies[len(train) :]))
    test_rows = len(train) + np.flatnonzero(codes[len(train) :] >= 0)
    if not np.isin(codes[test_rows], codes[train_rows]).any():
        raise InputError(
            "The test spectra share no class with the training spectra that are not their copies."
        )
    return spectra, codes, [(train_rows, test_rows)]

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
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from jaxraman import datasets
from jaxraman.errors import InputError, JaxramanWarning, listed
from jaxraman.features.prepared import Prepared
from jaxraman.io import duplicate_ids, read
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import Folds, Rows, group_units
from jaxraman.tasks.task import Task

#: Stands for a fold's number where a method is fitted to every spectrum.
WHOLE = -1


@dataclass(frozen=True)
class Holdout:
    """A data set with a fixed split, in place of folds. Each side is `Spectra`, a path or a data set's name.

    Training spectra that are exact copies of test spectra, or in one of their groups, are left out.
    """

    train: Any
    test: Any


@dataclass
class Fold:
    """One fold's preprocessed spectra, which carry no labels or amounts, and the truth about each."""

    train: Prepared
    test: Any
    train_truth: NDArray[Any]
    test_truth: NDArray[Any]
    known: NDArray[np.bool_]

    @cached_property
    def labelled(self) -> Prepared:
        """The training spectra of which the truth is known."""
        return self.train if self.known.all() else self.train.subset(self.known)


@dataclass(eq=False)
class Problem:
    """A data set, split for a task. Every fit of a fold gets the same `Prepared` spectra."""

    name: str
    task: Task
    spectra: Spectra
    truth: NDArray[Any]
    folds: Folds
    preprocessing: Any
    _made: dict[int, Fold] = field(default_factory=dict)

    @property
    def splits(self) -> list[tuple[Rows, Rows]]:
        return self.folds.splits

    @cached_property
    def digest(self) -> str:
        """Changes with anything in the data or their splits that could change a result."""
        about = self.spectra.groups, self.spectra.instruments
        spectra = self.spectra.intensity, self.spectra.axis, self.spectra.unit
        parts = (
            spectra,
            [None if each is None else repr(each.tolist()) for each in about],
            self.truth,
            self.splits,
        )
        return joblib.hash(parts, "sha1", coerce_mmap=True)

    @cached_property
    def sizes(self) -> dict[int, dict[str, int]]:
        """For each fold and `WHOLE`, the spectra trained and tested on, and the independent units tested."""
        return {
            number: {
                "n_train": len(train),
                "n_test": len(test),
                "n_groups": len(np.unique(self.folds.units[test])),
            }
            for number in range(WHOLE, len(self.splits))
            for train, test in [self.rows(number)]
        }

    def rows(self, number: int) -> tuple[Rows, Rows]:
        """The training and test rows of a fold, or of `WHOLE`."""
        if number == WHOLE:
            return np.arange(len(self.truth)), np.flatnonzero(self.task.known(self.truth))
        return self.splits[number]

    def fold(self, number: int) -> Fold:
        """A fold's spectra, after preprocessing that has learnt from its training rows alone."""
        if number not in self._made:
            train, test = self.rows(number)
            if self._whole is None:
                step = clone(self.preprocessing)
                sides = Prepared(step.fit_transform(self.spectra[train])), step.transform(self.spectra[test])
            else:
                sides = self._whole.subset(train), self._whole.X[test]
            self._made[number] = Fold(
                *sides, self.truth[train], self.truth[test], self.task.known(self.truth[train])
            )
        return self._made[number]

    def release(self) -> None:
        """Free the folds' spectra and features."""
        self._made = {}
        vars(self).pop("_whole", None)

    @cached_property
    def _whole(self) -> Prepared | None:
        if self.preprocessing is None:
            return Prepared(self.spectra)
        learns = getattr(self.preprocessing, "learns", True)
        return None if learns else Prepared(clone(self.preprocessing).fit_transform(self.spectra))


def make_problems(data: Mapping[str, Any], task: Task, count: int, preprocessing: Any) -> list[Problem]:
    """Split every data set, so that a faulty one is refused before anything is trained."""
    problems = []
    for name, source in data.items():
        try:
            spectra, truth, folds = (
                _held_out(source, task) if isinstance(source, Holdout) else _folded(source, task, count)
            )
        except InputError as error:
            raise type(error)(f"{name}: {error}") from error
        remarks = list(folds.remarks)
        if truth.ndim == 1:
            tested = np.concatenate([truth[test] for _, test in folds.splits])
            if len(untested := np.setdiff1d(truth[truth >= 0], tested)):
                classes = np.asarray(spectra.labels)[[np.argmax(truth == code) for code in untested]]
                remarks.append(
                    f"no independent spectra are left to test {listed(classes)}; the scores omit them."
                )
        for remark in remarks:
            warnings.warn(f"{name}: {remark}", JaxramanWarning, stacklevel=4)
        # The truth stays behind: an estimator given no `y` would read it from the spectra.
        bare = spectra.replace(labels=None, targets=None, names=None, coordinates=None)
        problems.append(Problem(name, task, bare, truth, folds, preprocessing))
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


def loaded(source: Any) -> Any:
    """The `Spectra` at a path or of a public name, or a `Holdout` of them."""
    if isinstance(source, Spectra):
        return source
    if isinstance(source, Holdout):
        return Holdout(loaded(source.train), loaded(source.test))
    if is_published(source):
        name, _, split = source.partition(":")
        return datasets.load(name, split or None)
    if isinstance(source, str | os.PathLike):
        return read(source)
    raise InputError(
        f"A data set is Spectra, a path, a published set's name or a Holdout, not {type(source).__name__}."
    )


def _folded(spectra: Spectra, task: Task, count: int) -> tuple[Spectra, NDArray[Any], Folds]:
    truth = task.truth(spectra)
    folds = task.folds(spectra.intensity, truth, spectra.groups, count)
    if not folds.splits:
        unit = "distinct spectra" if spectra.groups is None else "groups"
        lack = (
            f"fewer than two classes have two {unit} each" if truth.ndim == 1 else "there are too few samples"
        )
        raise InputError(f"No fold can be held out, because {lack}.")
    return spectra, truth, folds


def _held_out(source: Holdout, task: Task) -> tuple[Spectra, NDArray[Any], Folds]:
    train, test = source.train, source.test
    if train.unit != test.unit:
        raise InputError(f"The test spectra's axis is in {test.unit}, but the training one in {train.unit}.")

    def joined(field: str) -> Any:
        sides = [(getattr(side, field), len(side)) for side in (train, test)]
        if all(values is None for values, _ in sides):
            return None
        return np.concatenate([np.full(size, None) if values is None else values for values, size in sides])

    both = train.targets is not None and test.targets is not None
    spectra = Spectra(
        np.concatenate([train.intensity, test.resample(train.axis).intensity]),
        train.axis,
        unit=train.unit,
        targets=pd.concat([train.targets, test.targets])[train.targets.columns] if both else None,
        **{field: joined(field) for field in ("labels", "groups", "instruments")},
    )
    truth, copies = task.truth(spectra), duplicate_ids(spectra.intensity)
    known, held = task.known(truth), np.arange(len(spectra)) >= len(train)
    if not (known[held].any() and known[~held].any()):
        raise InputError("Both the training and the test spectra need labels, or amounts.")
    units, remarks = copies, []
    apart = ~np.isin(copies, copies[held])
    if spectra.groups is not None:
        # One file may hold the patient 7 as a number, and the other as text.
        names = pd.Series(spectra.groups, dtype="string").str.strip().str.casefold().str.removesuffix(".0")
        units = group_units(names.to_numpy(object, na_value=None), copies)[0]
        if (shared := apart & np.isin(units, units[held])).any():
            cause = f"the groups {listed(pd.unique(spectra.groups[shared]))} are among the test spectra too"
            needed = truth[known & held] if truth.ndim == 1 else []
            left = apart & ~shared & known
            if not left.any() or (np.isin(needed, truth[apart]) & ~np.isin(needed, truth[left])).any():
                raise InputError(
                    f"Too little is left to train on, as {cause}; if those are other samples of the same "
                    "names, rename them or give the test spectra no groups (--group-column none)."
                )
            remarks.append(f"{shared.sum()} training spectra were left out, as {cause}.")
            apart &= ~shared
    if truth.ndim == 1 and not np.isin(truth[held & known], truth[apart]).any():
        raise InputError(
            "The test spectra share no class with the training spectra that are not their copies."
        )
    split = np.flatnonzero(apart), np.flatnonzero(held & known)
    return spectra, truth, Folds([split], units, np.ones(0, bool), remarks=tuple(remarks))

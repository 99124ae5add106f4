"""Folds that let nothing of a test spectrum into training: not its group, not a copy, not unlabelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.spectra.copies import duplicate_ids

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Folds:
    """A partition of the labelled rows.

    Attributes:
        splits: for each fold, the training rows, labelled or not, and the labelled test rows.
        units: each row's group or, without groups, its set of exact copies.
        testable: for each class, whether it has the two units that it takes to train and to test.
    """

    splits: list[tuple[Rows, Rows]]
    units: Rows
    testable: NDArray[np.bool_]


def make_folds(
    intensity: Any, codes: NDArray[Any], groups: NDArray[Any] | None, count: int = 5, seed: int = 0
) -> Folds:
    """Up to `count` folds, stratified by class, each group whole; none if under two classes are testable.

    Args:
        intensity: ``(spectra, points)``, in which to find exact copies.
        codes: class indices, -1 for unlabelled. Every class is in every training set.
        groups: a group a row, None where unknown; or None.
        count: fewer folds are made where the labelled units are fewer.
        seed: decides which units meet in a fold.
    """
    copies = duplicate_ids(intensity)
    units = copies if groups is None else group_units(groups, copies)[0]
    known = codes >= 0
    holdings = np.unique(np.stack([codes[known], units[known]], axis=1), axis=0)
    spread = np.bincount(holdings[:, 0])
    testable = spread >= 2
    if testable.sum() < 2:
        return Folds([], units, testable)

    # Deal the units out class by class, rarest first; one that holds all of a class stays in training.
    holdings = holdings[~np.isin(holdings[:, 1], holdings[~testable[holdings[:, 0]], 1])]
    chance = np.random.default_rng(seed).random(len(holdings))
    order = holdings[np.lexsort((chance, holdings[:, 0], spread[holdings[:, 0]])), 1]
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    count = min(count, spread.max())
    fold_of = np.full(units.max() + 1, -1)
    fold_of[order] = np.arange(len(order)) % count

    splits = []
    for fold in range(count):
        held = fold_of[units] == fold
        train, test = np.flatnonzero(~np.isin(copies, copies[held])), np.flatnonzero(held & known)
        if len(test) and np.isin(np.arange(len(spread)), codes[train]).all():
            splits.append((train, test))
    tested = np.concatenate([codes[test] for _, test in splits] or [codes[:0]])
    testable = np.isin(np.arange(len(spread)), tested)
    return Folds(splits if testable.sum() >= 2 else [], units, testable)


def group_units(groups: NDArray[Any], otherwise: Rows) -> tuple[Rows, NDArray[np.bool_]]:
    """A number for each row's group, and whether it has one; rows with none are told apart by `otherwise`."""
    import pandas as pd

    units, names = pd.factorize(groups)
    unknown = (units < 0) | np.isin(units, np.flatnonzero([str(name).strip() == "" for name in names]))
    return np.where(unknown, len(names) + otherwise, units), ~unknown

"""Folds that let nothing of a test spectrum into training: not its group, not a copy, not unlabelled."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.spectra.copies import duplicate_ids

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
_NO_SAMPLE = re.compile(r"[\W_]*(un_?label+ed|unknowns?|pool|none|nan?|n/a)?[\W_]*", re.IGNORECASE)


@dataclass(frozen=True)
class Folds:
    """A partition of the labelled rows.

    Attributes:
        splits: for each fold, the training rows, labelled or not, and the labelled test rows.
        units: each row's group or, without groups, its set of exact copies.
        testable: for each class, whether it has the two units that it takes to train and to test.
        by_group: whether every tested row has a group.
        remarks: sentences on the spectra whose group is in doubt, and what was done with them.
    """

    splits: list[tuple[Rows, Rows]]
    units: Rows
    testable: Mask
    by_group: bool = False
    remarks: tuple[str, ...] = ()


def make_folds(
    intensity: Any, codes: NDArray[Any], groups: NDArray[Any] | None, count: int = 5, seed: int = 0
) -> Folds:
    """Up to `count` folds, stratified by class, each group whole; none if under two classes are testable.

    Where most labelled rows have a group, a row that may be of a test group is not trained on: one with no
    group, or an unlabelled one whose group cannot be shown to be another. Where few have, the others are
    split by spectrum.

    Args:
        intensity: ``(spectra, points)``, in which to find exact copies.
        codes: class indices, -1 for unlabelled. Every class is in every training set.
        groups: a group a row, None where unknown; or None.
        count: fewer folds are made where the labelled units are fewer.
        seed: decides which units meet in a fold.
    """
    copies, known = duplicate_ids(intensity), codes >= 0
    units, named = (copies, np.zeros_like(known)) if groups is None else group_units(groups, copies)
    loose = int((known & ~named).sum())
    by_group = groups is not None and 2 * loose <= known.sum()
    dealt = known & named if by_group else known
    kin: dict[int, set[int]] = {}
    doubtful = np.zeros_like(known)
    if groups is not None and by_group:
        kin, doubtful = _kinship(np.asarray(groups), units, named, dealt)
        doubtful &= ~known | np.isin(codes, codes[dealt])  # a class with no groups has none under test
    # Groups that share an unlabelled namesake share a fold, so that every other fold can train on it.
    blocks = np.arange(units.max() + 1)
    for namesakes in kin.values():
        blocks[list(namesakes)] = min(namesakes)
    fold_of = _deal(codes[dealt], blocks[units[dealt]], len(blocks), count, seed)[blocks[units]]

    splits, withheld = [], doubtful.copy()
    for fold in range(fold_of.max() + 1):
        held = fold_of == fold
        tested = set(units[held].tolist())
        akin = np.isin(units, [unit for unit, others in kin.items() if others & tested])
        train = np.flatnonzero(~np.isin(copies, copies[held]) & ~doubtful & ~akin)
        test = np.flatnonzero(held & known)
        if len(test) and np.isin(codes[known], codes[train]).all():
            splits.append((train, test))
            withheld |= akin
    testable = np.isin(
        np.arange(codes.max() + 1), np.concatenate([codes[t] for _, t in splits] or [codes[:0]])
    )

    remarks = []
    if by_group and loose:
        remarks.append(
            f"{loose:,} of the labelled spectra have no group, so they were not tested, nor trained on "
            "where their class has groups."
        )
    elif loose < known.sum() and not by_group:
        remarks.append(f"{loose:,} of the {known.sum():,} labelled spectra have no group.")
    if pool := int((withheld & ~known).sum()):
        remarks.append(
            f"{pool:,} of the unlabelled spectra may be of the tested groups, so the folds that test those "
            "did not train on them; give each its group to have them count."
        )
    return Folds(splits if testable.sum() >= 2 else [], units, testable, bool(by_group), tuple(remarks))


def _deal(codes: NDArray[Any], units: Rows, size: int, count: int, seed: int) -> Rows:
    """Each unit's fold, dealt class by class, rarest first; -1 for one that holds all of a class, or none."""
    holdings = np.unique(np.stack([codes, units], axis=1), axis=0)
    spread = np.bincount(holdings[:, 0])
    holdings = holdings[~np.isin(holdings[:, 1], holdings[spread[holdings[:, 0]] < 2, 1])]
    chance = np.random.default_rng(seed).random(len(holdings))
    order = holdings[np.lexsort((chance, holdings[:, 0], spread[holdings[:, 0]])), 1]
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    fold_of = np.full(size, -1)
    fold_of[order] = np.arange(len(order)) % min(count, int(spread.max(initial=1)))
    return fold_of


def _kinship(groups: NDArray[Any], units: Rows, named: Mask, dealt: Mask) -> tuple[dict[int, set[int]], Mask]:
    """The labelled groups that each unlabelled group may be, and the rows that may be of any.

    Groups are taken at their word, except that folders name them by path: "unlabelled/day3" may be any
    class's "day3", is apart from "day4", and says nothing beside "patient4".
    """
    paths = {}
    for row in np.flatnonzero(named)[np.unique(units[named], return_index=True)[1]]:
        folder, _, name = str(groups[row]).rpartition("/")
        paths[int(units[row])] = folder, name
    labelled = set(units[dealt].tolist())
    folders, called = {paths[unit][0] for unit in labelled}, defaultdict(set)
    for unit in labelled:
        called[words_of(paths[unit][1])].add(unit)
    series = {_series(words) for words in called}

    kin, vague = {}, []
    for unit in paths.keys() - labelled:
        folder, name = paths[unit]
        namesakes = called.get(words := words_of(name), set())
        if _NO_SAMPLE.fullmatch(name) or (folder not in folders and _series(words) not in series):
            vague.append(unit)
        elif same := {other for other in namesakes if folder not in folders or paths[other][0] == folder}:
            kin[unit] = same
    return kin, ~named | np.isin(units, vague)


def words_of(name: str) -> tuple[str, ...]:
    """A name without its spelling, so that "Day 03" is "day3"."""
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def _series(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple("#" if word.isdecimal() else word for word in words)


def group_units(groups: NDArray[Any], otherwise: Rows) -> tuple[Rows, Mask]:
    """A number for each row's group, and whether it has one; rows with none are told apart by `otherwise`."""
    import pandas as pd

    units, names = pd.factorize(groups)
    unknown = (units < 0) | np.isin(units, np.flatnonzero([str(name).strip() == "" for name in names]))
    return np.where(unknown, len(names) + otherwise, units), ~unknown

"""The score of a fitted model on labelled spectra from elsewhere."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman.errors import listed
from jaxraman.evaluation.class_results import Validation, named
from jaxraman.spectra import Spectra
from jaxraman.spectra.copies import duplicate_ids
from jaxraman.spectra.folds import Rows, group_units
from jaxraman.spectra.labels import encode_labels

_CONDITION = "It is a test only if none of these samples took part in training."


def score_answers(classes: NDArray[Any], answers: pd.DataFrame, spectra: Spectra) -> Validation | None:
    """The table of `identify` against the labels of `spectra`; None if none is one of the `classes`."""
    if spectra.labels is None:
        return None
    given, own = encode_labels(spectra.labels)
    known = {_spelling(name): code for code, name in enumerate(classes)}
    known |= {str(name): code for code, name in enumerate(classes)}
    codes = np.array(
        [*(known.get(str(name), known.get(_spelling(name), -1)) for name in given), -1], np.int32
    )
    if not len(rows := np.flatnonzero(codes[own] >= 0)):
        return None
    units, about, counted = _independent(spectra, rows)
    truth, unknown = codes[own[rows]], (answers["label"] != answers["best_guess"]).to_numpy()
    protocol = [f"Balanced accuracy on {len(rows):,} labelled spectra, {counted}.", _CONDITION]
    if count := unknown[rows].sum():
        protocol.append(f"The {count:,} called unknown count by their best guess.")
    if len(absent := np.delete(classes, truth)):
        protocol.append(f"Not tested, for want of spectra: {listed(absent)}.")
    if (foreign := (own >= 0) & (codes[own] < 0)).any():
        protocol.append(
            f"Left out: {foreign.sum():,} of classes that the model lacks ({listed(given[codes[:-1] < 0])}), "
            f"{unknown[foreign].mean():.0%} of them called unknown."
        )
    probabilities = answers[[f"p_{name}" for name in classes]].to_numpy(float)[rows]
    return Validation(classes, rows, truth, units, probabilities, None, " ".join(protocol), about)


def _spelling(label: Any) -> str:
    whole = isinstance(label, float) and label.is_integer()
    return " ".join(str(int(label) if whole else label).casefold().split())


def _independent(spectra: Spectra, rows: Rows) -> tuple[Rows, pd.DataFrame, str]:
    """The unit of each of `rows`, their names, and how that was decided."""
    units, grouped = duplicate_ids(spectra.intensity), np.zeros(len(spectra), bool)
    if spectra.groups is not None:
        units, grouped = group_units(spectra.groups, units)
    if by_group := bool(grouped[rows].all()):
        counted = f"in {len(np.unique(units[rows])):,} groups"
    else:
        counted = f"of which the {(~grouped[rows]).sum():,} with no group count as independent"
    return units[rows], named(spectra, rows, by_group), counted

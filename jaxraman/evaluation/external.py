"""The score of a fitted model on labelled spectra from elsewhere."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman.errors import JaxramanWarning, listed
from jaxraman.evaluation.amount_results import ERROR, AmountValidation, figures, target_units, with_unit
from jaxraman.evaluation.class_results import Validation, named
from jaxraman.spectra import Spectra
from jaxraman.spectra.copies import duplicate_ids
from jaxraman.spectra.folds import Rows, group_units
from jaxraman.spectra.labels import encode_labels
from jaxraman.tasks.amounts import sample_ids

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
        protocol.append(f"Those called unknown ({count:,}) count by their best guess.")
    if len(absent := np.delete(classes, truth)):
        protocol.append(f"Not tested, for want of spectra: {listed(absent)}.")
    if (foreign := (own >= 0) & (codes[own] < 0)).any():
        protocol.append(
            f"Left out: {foreign.sum():,} of classes that the model lacks ({listed(given[codes[:-1] < 0])}), "
            f"{unknown[foreign].mean():.0%} of them called unknown."
        )
    probabilities = answers[[f"p_{name}" for name in classes]].to_numpy(float)[rows]
    return Validation(classes, rows, truth, units, probabilities, None, " ".join(protocol), about)


def amount_columns(answers: pd.DataFrame, number: int) -> NDArray[np.float64]:
    """``(spectra, 3)``: the amounts, lows and highs of one target in the table of `quantify`."""
    return answers.iloc[:, 1 + 4 * number : 4 + 4 * number].to_numpy(float)


def amount_cells(model: Any, answers: pd.DataFrame, coverage: float) -> list[dict[str, str]]:
    """For each target, the span of the amounts in the table of `quantify`, in words."""
    cells = []
    for number, target in enumerate(zip(model.target_names_, model.target_units_, strict=True)):
        columns = amount_columns(answers, number)
        amounts, lows, highs = columns[np.isfinite(columns[:, 0])].T
        if len(amounts):
            spans = dict(zip(("Least", "Median", "Most"), np.percentile(amounts, [0, 50, 100]), strict=True))
            cells.append(
                {"Target": with_unit(*target)} | {name: figures(each) for name, each in spans.items()}
            )
            if not np.isnan(reach := np.median(highs - lows) / 2):
                cells[-1][f"Typical {coverage:.0%} interval"] = f"±{figures(reach)}"
    return cells


def score_amounts(
    model: Any, answers: pd.DataFrame, spectra: Spectra, coverage: float
) -> AmountValidation | None:
    """The table of `quantify` against the targets of `spectra` that `model` has; None if there are none."""
    given, targets, truths, found = target_units(spectra), {}, [], []
    columns = {_spelling(name): (column, unit) for column, (name, unit) in enumerate(given.items())}
    for number, (name, unit) in enumerate(zip(model.target_names_, model.target_units_, strict=True)):
        if _spelling(name) not in columns:
            continue
        column, own = columns[_spelling(name)]
        if unit and own and unit != own:
            message = f"{name} was not scored, as it is given in {own} and the model has it in {unit}."
            warnings.warn(message, JaxramanWarning, stacklevel=2)
            continue
        targets[name] = unit
        truths.append(np.asarray(spectra.targets)[:, column])
        found.append(amount_columns(answers, number))
    if not targets:
        return None
    truth, amounts = np.column_stack(truths), np.stack(found, axis=1)
    known, inside = np.isfinite(truth).any(axis=1), np.isfinite(amounts[..., 0]).all(axis=1)
    if not len(rows := np.flatnonzero(known & inside)):
        return None
    units = sample_ids(truth, spectra.groups, duplicate_ids(spectra.intensity))[rows]
    protocol = [f"{ERROR} on {len(rows):,} spectra of {len(np.unique(units)):,} samples.", _CONDITION]
    if count := (known & ~inside).sum():
        protocol.append(f"Left out: {count:,} outside the model, which got no amount.")
    limits = amounts[rows, :, 1:] if np.isfinite(amounts[rows]).all() else None
    about = named(spectra, rows, spectra.groups is not None)
    tested = rows, truth[rows], units, amounts[rows, :, 0]
    return AmountValidation(targets, *tested, None, limits, " ".join(protocol), about, coverage)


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
    elif not grouped[rows].any():
        counted = "which have no groups and count as independent"
    else:
        counted = f"of which the {(~grouped[rows]).sum():,} with no group count as independent"
    return units[rows], named(spectra, rows, by_group), counted

"""Class labels, and the marks that mean a row has none."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError

UNLABELLED = -1


def as_labels(labels: Any) -> NDArray[Any]:
    """Labels as an array of numbers or of Python objects, without turning -1 or NaN into text."""
    array = np.asarray(labels)
    if array.dtype.kind not in "US":
        return array
    if not isinstance(labels, np.ndarray):
        return np.asarray(labels, dtype=object)
    # Assigning -1 into a NumPy string array stores "-1". Readers return objects, where "-1" is a class.
    text = array.astype(str)
    return np.where(text == "-1", "", text).astype(object)


def is_labelled(labels: Any) -> NDArray[np.bool_]:
    """False where a label is the number -1, None, NaN or blank text."""
    array = as_labels(labels)
    if array.dtype.kind == "O":
        return np.fromiter(map(_names_a_class, array), bool, len(array))
    return (array == array) & (array != UNLABELLED)


def _names_a_class(label: object) -> bool:
    if isinstance(label, str):
        return bool(label.strip())
    if isinstance(label, Real):
        return label == label and label != UNLABELLED
    return label is not None and type(label).__name__ != "NAType"


def encode_labels(labels: Any) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each row's index into them, which is -1 for an unlabelled row."""
    array = as_labels(labels)
    known = is_labelled(array)
    given = array[known]
    if given.dtype.kind == "O":
        is_text = [isinstance(label, str) for label in given]
        if any(is_text) and not all(is_text):
            raise InputError("The labels mix text and numbers; make them all one or the other.")
        if not any(is_text):
            given = np.array(given.tolist())
    codes = np.full(len(array), UNLABELLED, np.int32)
    classes, codes[known] = np.unique(given, return_inverse=True)
    return classes, codes


def are_amounts(labels: Any) -> bool:
    """Whether these labels are measured numbers, such as concentrations, and not the codes of classes.

    A few levels, each measured many times, can be classes, and so can whole numbers that count up.
    """
    array = as_labels(labels)
    try:
        values = array[is_labelled(array)].astype(float)
    except (TypeError, ValueError):
        return False
    levels = np.unique(values[np.isfinite(values)])
    if (levels % 1).any():
        return len(levels) > 10 or len(levels) > max(len(values) / 2, 4)
    return len(levels) > max(len(values) / 6, 15) and bool(np.ptp(levels) > 1.2 * len(levels))

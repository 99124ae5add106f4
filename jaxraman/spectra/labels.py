"""Class labels, and the marks that mean a row has none."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import InputError, JaxramanWarning, listed

UNLABELLED = -1
_PLACEHOLDER = re.compile(
    r"[\W_]*(un.?label+ed|not?.?label+(ed)?|unknowns?(.?sample)?|unk|unassigned|unclassified|unidentified|"
    r"undetermined|unspecified|undefined|not.?(known|available|applicable|determined|assigned|diagnosed)|"
    r"missing|pending|tb[acd]|to.?do|to.?(be.?)?(label|determine|classify|confirm)(l?e?d)?|no.?data|nan|null|"
    r"n[/.] ?a|unbekannt|k\.a|inconnue?s?|"
    r"desconocid[oa]s?|sconosciut[oa]|desconhecid[oa]|onbekend|okänd|ukendt|nieznan[ya]|неизвестно|未知|不明|미상)"
    r"[\W_]*|\?+|<na>|#(nv|value!|ref!|div/0!|name\?)",
    re.IGNORECASE,
)
# Each of these is a class in some tables, and marks the lack of one in others.
DOUBTFUL_MARKS = frozenset({"NA", "na", "None", "none", "NONE", "-", "--", "\u2013", "\u2014", ".", "-1"})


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
    """False where a label is the number -1, None, NaN, blank text or a placeholder such as "unknown"."""
    array = as_labels(labels)
    if array.dtype.kind == "O":
        known = (_is_given(each) and not (isinstance(each, str) and is_placeholder(each)) for each in array)
        return np.fromiter(known, bool, len(array))
    return (array == array) & (array != UNLABELLED)


def _is_given(label: object) -> bool:
    if isinstance(label, str):
        return bool(label.strip())
    if isinstance(label, Real):
        return label == label and label != UNLABELLED
    return label is not None and type(label).__name__ != "NAType"


def as_text(values: Any) -> NDArray[Any]:
    """Labels, groups or names as an object array of str, None where blank, NaN or the number -1."""
    return np.array([str(value) if _is_given(value) else None for value in as_labels(values)], object)


@lru_cache(2**14)
def is_placeholder(text: str) -> bool:
    """Whether the text only says that the class is not known."""
    return len(text) < 40 and bool(_PLACEHOLDER.fullmatch(text.strip()))


def missing_marks(texts: Set[str], literal: Set[str] = frozenset()) -> set[str]:
    """Those of a column's `texts` that stand for no value; the doubtful ones that are `literal` never do."""
    marks = set(filter(is_placeholder, texts))
    others = texts - marks - DOUBTFUL_MARKS

    def is_class(text: str) -> bool:
        if text == "-1":  # as against +1
            return others <= {"0", "1", "+1"} or any(other.startswith("-") for other in others)
        if text.lower() == "na":  # among codes such as EU
            return bool(others) and all(re.fullmatch("[A-Z]{2}|[a-z]{1,2}", other) for other in others)
        if text.lower() == "none":  # among treatments, unless it is Python's word among others in lower case
            return text != "None" or any(other[0].isupper() for other in others)
        return any(other.startswith("+") for other in others)

    return marks | {text for text in (texts & DOUBTFUL_MARKS) - literal if not is_class(text)}


@lru_cache(2**14)
def spelling(text: str) -> str:
    """What "E. coli", "e.coli" and "E_coli" share, as "1" and "1.0" do. Co and CO, or + and -, stay apart."""
    text = unicodedata.normalize("NFKC", text).strip()
    text = re.sub(r"[\u2010-\u2014\u2212]", "-", re.sub(r"^(\d+),(\d\d?)\b(?!,)", r"\1.\2", text))
    text = re.sub(r"(?<=\d)[.,]00?$", "", re.sub(r"^(0\.\d*[1-9])0+$", r"\1", text))
    if not re.fullmatch(r"[^\W\d]{1,2}", text) and not re.match(r"[\d.,]+ ?[^\W\d]{1,2}$", text):
        text = text.casefold()
    letter = r"[^\W\d_]"
    return re.sub(rf"(?<={letter})(\.?[\s_]+|[.-](?=\w)|\.$)|(?<=\d)[\s_-]+(?={letter})", "", text)


def usual_spellings(labels: Iterable[Any]) -> dict[str, str]:
    """For each text that is another's slip, the commonest spelling."""
    usual: dict[str, str] = {}
    texts = [text for text, _ in Counter(labels).most_common() if isinstance(text, str)]
    return {text: first for text in texts if (first := usual.setdefault(spelling(text), text)) != text}


def respelled(labels: Any) -> NDArray[Any]:
    """Labels as an array in which each class is spelled one way."""
    array = as_labels(labels)
    slips = usual_spellings(array.tolist()) if array.dtype.kind == "O" and array.ndim == 1 else {}
    slips = {slip: usual for slip, usual in slips.items() if usual.strip() and not is_placeholder(usual)}
    if not slips:
        return array
    changes = listed(f"{slip!r} as {usual!r}" for slip, usual in slips.items())
    warnings.warn(f"Among the labels, spellings were joined: {changes}.", JaxramanWarning, stacklevel=2)
    return np.array([slips.get(label, label) for label in array], object)


def encode_labels(labels: Any) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each row's index into them, which is -1 for an unlabelled row."""
    array = respelled(labels)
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

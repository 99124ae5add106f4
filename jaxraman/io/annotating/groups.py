"""Which field tells the samples apart, so that no sample is both trained and tested on."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.io.annotating.labels import is_trait
from jaxraman.io.annotating.likeness import CLEARLY, Likeness
from jaxraman.io.block import tell
from jaxraman.io.options import option
from jaxraman.io.tables.fields import Field, with_role
from jaxraman.io.tables.headings import PERSONS, REPEATS, plain
from jaxraman.spectra import Spectra

_ORDER = ("subject", "group", "sample", "name", "code", "replicate", "repeat")
_IN_A_NAME = {
    "subject": re.compile(rf"(?i)(?<![a-z])((?:{PERSONS})[ _-]?\d+)"),
    "sample": re.compile(
        r"(?i)^(.*(?<![a-z])(?:sample|specimen|isolate)[ _-]?\d+|"
        rf".*\d(?=[\W_]*(?:{REPEATS})[\W_]*\d+(?:\.\w+)?$))"
    ),
}
_LAST_NUMBER = re.compile(rf"(?i)(.+?)(?:[\W_]*(?:{REPEATS})[\W_]*|[\W_]+r?)(\d+|[a-z])(\.[a-z]\w*)?$")
_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,3}$")
_WORD = re.compile(r"\d{4}-\d\d-\d\d|[^\W\d_]+\d*|\d+")
_NUMBERS_THINGS = re.compile(r".+(id|no|nr|num|number)|.*code")
_FEWEST_IN_A_CLASS = 3
_FEWEST_GROUPED = 0.25


def likely_groups(
    fields: list[Field], label: Field | None, amounts: list[Field], spectra: Spectra, files: list[str] | None
) -> Field | None:
    """The likeliest of `fields`, of what the spectra's names say, and of their `files`."""
    offered = [each for field in fields if (each := _as_candidate(field, label, bool(amounts)))]
    counters = with_role(offered, "repeat")
    if not with_role(offered, "subject", "group", "sample") and files is not None:
        offered += _in_names(spectra.names, label, counters)
    if amounts and with_role(offered, "replicate", "repeat"):
        same = [
            "; ".join(map(str, row)) if any(row) else None
            for row in zip(*(f.texts for f in amounts), strict=True)
        ]
        offered += [
            f for f in [Field.of(same, "code", "the spectra that have the same amounts")] if f.repeats
        ]
    offered = with_role(offered, *_ORDER) + [runs for field in counters if (runs := _runs(field))]

    scored = np.ones(len(spectra), bool) if label is None or not label.distinct else label.known
    strays = [f for f in offered if f.source == "folders" and f.known[scored].mean() < _FEWEST_GROUPED]
    offered = [field for field in offered if field not in strays]
    best, likeness = next(iter(offered), None), Likeness(spectra, label)
    for other in offered[1:]:
        best = other if best is None or _is_better(other, best, label, likeness) else best
    if (label is not None or amounts) and not (best and best.role in ("subject", "sample")):
        hints = [*_numbered(fields, label), *([] if files is None else _words_in(spectra.names, label))]
        best = _borne_out([hint for hint in hints if _may_be_samples(hint, label)], best, likeness)
    for filler in [*with_role(offered, *_ORDER[:5]), _by_file(files, label, spectra)]:
        best = _filled(best, filler, scored)
    if best is None and any(field.known[scored].any() for field in strays):
        tell(f"No groups were read, since few spectra are in {strays[0].origin}; see {option('folders')}.")
    elif best is not None and label is not None and (loose := int((scored & ~best.known).sum())):
        tell(f"{loose} labelled spectra have no group in {best.origin}, so each counts as its own sample.")
    return best


def _as_candidate(field: Field, label: Field | None, has_amounts: bool) -> Field | None:
    """The field with its role among `_ORDER`, if it may tell samples apart."""
    if not field.distinct:
        return None
    if field.role == "replicate" and re.fullmatch(
        rf"({REPEATS})s?(id|no|nr|num|number)?", plain(field.heading)
    ):
        field = replace(field, role="repeat")
    if field.role in ("replicate", "repeat"):
        return None if field.conflict else field
    if field.role in ("subject", "group"):
        return field
    if field.role == "sample" or plain(field.heading) == "id":
        return replace(field, role="sample") if field.repeats or field.source == "sheet" else None
    if field.role == "label" and field.source == "folders":  # The labels came from elsewhere.
        is_finer = (
            has_amounts if label is None else field.divides(label) and not field.distinct & label.distinct
        )
        return replace(field, role="group") if is_finer else None
    if field.role not in (None, "kind", "name") or not field.is_categorical or is_trait(field):
        return None
    if field.role != "name" and field.is_numeric and not _NUMBERS_THINGS.fullmatch(plain(field.heading)):
        return None
    are_codes = len(field.distinct) >= 6 and all(re.search(r"\d", value) for value in field.distinct)
    if label is None:
        fits = has_amounts and len(field.distinct) > 1 if field.role == "name" else are_codes
    else:
        is_nested = len(field.pairs(label)) <= 1.1 * len(field.distinct)
        fits = field.divides(label) and (
            is_nested or (are_codes and field.role is None and not _has_unit(field))
        )
    return replace(field, role="name" if field.role == "name" else "code") if fits else None


def _has_unit(field: Field) -> bool:
    """Doses and times, such as "5 mM", start with their number, which codes seldom do."""
    return all(value[0].isdigit() for value in field.distinct)


def _is_better(other: Field, best: Field, label: Field | None, likeness: Likeness) -> bool:
    """Whether `other` keeps samples together where `best`, whose heading is likelier, would not."""
    if other.known.sum() < 0.5 * best.known.sum():
        return False
    is_coarser, is_finer = best.lies_within(other), other.lies_within(best)
    if is_coarser and is_finer:
        return False
    if is_coarser:
        if best.role == "subject":
            is_from_sheet = other.role == "group" and other.source == "sheet" != best.source
            is_trusted = other.role == "subject" or is_from_sheet
        else:
            is_trusted = (
                other.role in ("group", "sample", "name") or other.source == "folders" or not best.repeats
            )
        return is_trusted and len(other.distinct) > 1 and (label is None or other.divides(label))
    if best.role == "subject":
        return False
    if is_finer:  # A column that only repeats the classes is no group, where there are samples to go by.
        return other.role != "repeat" and (
            len(best.distinct) < 2 or not (label is None or best.divides(label))
        )
    # They cross, as samples do with the days on which each was measured. The spectra may show which matters.
    gain = likeness.of(other)[0] - likeness.of(best)[0]
    if abs(gain) > CLEARLY:
        return gain > 0
    return other.role not in ("name", "repeat") and len(other.distinct) > len(best.distinct)


def _borne_out(hints: list[Field], best: Field | None, likeness: Likeness) -> Field | None:
    """`best`, unless it would part spectra that one of `hints` joins and that are clearly alike."""
    shares = {hint: likeness.of(hint) for hint in hints}
    for hint in sorted(hints, key=lambda hint: -shares[hint][0]):
        share, chance = shares[hint]
        if best is not None:
            if hint.lies_within(best) and len(best.distinct) > 1:
                continue
            if best.lies_within(hint):
                share, chance = likeness.of(hint, among=best)
            else:
                share -= max(likeness.of(best)[0], 0)
        if share > max(chance, CLEARLY):
            best = replace(hint, origin=f"{hint.origin}, whose spectra are alike")
    return best


def _may_be_samples(hint: Field, label: Field | None) -> bool:
    if label is None:
        return hint.is_categorical and len(hint.distinct) >= 2 * _FEWEST_IN_A_CLASS
    is_enough = len(hint.pairs(label)) >= _FEWEST_IN_A_CLASS * len(label.distinct)
    return hint.is_categorical and is_enough and bool(hint.known[label.known].mean() > 0.9)


def _numbered(fields: list[Field], label: Field | None) -> list[Field]:
    """Columns of whole numbers that count, or that each class has its own of. Doses do neither."""
    found = []
    for field in with_role(fields, None, "kind"):
        if field.distinct and all(map(str.isdecimal, field.distinct)) and not is_trait(field):
            counts = np.ptp(list(map(float, field.distinct))) < 1.2 * len(field.distinct)
            found += [field] if counts or (label is not None and field.lies_within(label)) else []
    return found


def _words_in(names: Any, label: Field | None) -> list[Field]:
    """Each word of names such as "day2/K7_b.txt", and all their words but the last."""
    if len(names) < 2 or names[-1].endswith(f"#{len(names) - 1}"):
        return []
    words = [_WORD.findall(_SUFFIX.sub("", name)) for name in names]
    count = Counter(map(len, words)).most_common(1)[0][0]
    # Classes have names of different lengths, so words are counted from the end.
    parts = [[own[-place] if len(own) >= place else None for own in words] for place in range(1, count + 1)]
    found = []
    for values in [[" ".join(own[:-1]) or None for own in words], *parts]:
        if 1 < len(set(values)) <= 0.8 * len(values):
            field = Field.of(values, "code", f"the spectra's names, such as {next(filter(None, values))!r}")
            if label is not None and not field.lies_within(label):  # sample 1 of each class
                pairs = zip(label.values, values, strict=True)
                field = Field.of(
                    [own and word and f"{own}/{word}" for own, word in pairs], "code", field.origin
                )
            found.append(field)
    return found


def _in_names(names: Any, label: Field | None, counters: list[Field]) -> list[Field]:
    """Samples from names such as "patient7_b.txt" and "K7_spot2.txt", or "K7_2" beside a count of repeats."""
    found = []
    patterns = [
        *_IN_A_NAME.items(),
        *([("code", _LAST_NUMBER)] if any(c.source != "folders" for c in counters) else []),
    ]
    for role, pattern in patterns:
        if (
            sum(bool(pattern.search(name)) for name in names[:: len(names) // 20 + 1])
            < min(len(names), 20) / 4
        ):
            continue
        parts = [
            (match := pattern.search(name if role == "code" else name.rpartition("/")[2])) and match[1]
            for name in names
        ]
        field = Field.of(parts, role, f"the spectra's names, such as {next(filter(None, parts), '')!r}")
        is_spread = len(field.distinct) > 1 and (label is None or field.divides(label))
        if field.is_categorical and is_spread and 2 * field.known.sum() > len(names):
            found.append(field)
    return found


def _runs(counter: Field) -> Field | None:
    """Where a count of repeats goes 1, 2, 3, 1, 2, 3, each new start may be a new sample."""
    if counter.source != "file" or not counter.known.all():
        return None
    starts = counter.codes == counter.codes[0]
    if (np.diff(counter.codes) == 0).mean() > 0.2 or starts.sum() < 2:
        return None
    samples = [f"sample {number}" for number in np.cumsum(starts).tolist()]
    return Field.of(samples, "repeat", f"each new start of the count in {counter.origin}")


def _by_file(files: list[str] | None, label: Field | None, spectra: Spectra) -> Field | None:
    """The spectra of a map are one sample. A lone table for each class is no evidence of that."""
    sizes = Counter(files or ())
    if files is None or label is None or not 1 < len(sizes) < len(files):
        return None
    own = [file if known else None for file, known in zip(files, label.known, strict=True)]
    field = Field.of(own, "sample", "the files")
    is_finer = len(field.distinct) > len(label.distinct)
    are_samples = field.lies_within(label) and (spectra.coordinates is not None or is_finer)
    return field if are_samples else None


def _filled(best: Field | None, other: Field | None, scored: NDArray[np.bool_]) -> Field | None:
    """`best`, with the values of `other` for the spectra that it says nothing of."""
    if best is None or other is None:
        return best or other
    gaps = scored & ~best.known & other.known
    if not gaps.any():
        return best
    # A sample keeps the patient that any of its spectra has.
    both = best.known & other.known
    owners = dict(zip(other.values[both], best.values[both], strict=True))
    values = best.values.copy()
    values[gaps] = [owners.get(value, value) for value in other.values[gaps]]
    return Field.of(values, best.role, f"{best.origin}, and else {other.origin}", source=best.source)

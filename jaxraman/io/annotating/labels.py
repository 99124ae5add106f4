"""Which field holds the classes."""

import re
from dataclasses import replace

from jaxraman.errors import listed
from jaxraman.io.block import tell
from jaxraman.io.options import option
from jaxraman.io.tables.fields import Field, with_role
from jaxraman.io.tables.headings import FINDINGS, REPEATS, SESSIONS, TRAITS, plain

_CLASS_WORDS = re.compile(
    r"(?<![a-z])(controls?|ctrl|healthy|normal|benign|malignant|cancer\w*|tumou?r\w*|\w+oma|diseased?|sick|"
    r"ill|infected|(un)?treated|placebo|resistant|susceptible|positive|negative|wild.?type|wt|mutant|"
    r"authentic|adulterated|gesund|krank|kontrolle|sain|malade|sano|enfermo)(?![a-z])"
    r"|^[a-z]\.[ _]?[a-z]{4,}|coli\b|aureus|cocc(us|i)|bacill(us|i)|monas|candida",
    re.IGNORECASE,
)
_SEXES = {"m", "f", "w", "male", "female", "man", "woman", "men", "women"}
_DATE = re.compile(
    r"(?i)(19|20)\d\d([-_./ ]?)[01]\d(\2[0-3]\d)?([T _-].*)?|\d\d?([-_./])\d\d?\5(19|20)?\d\d([ _].*)?|"
    r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|(mon|diens|donners|frei)tag|mittwoch|"
    r"\d{0,4}[\W_]*(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    r"oct(ober)?|nov(ember)?|dec(ember)?)[\W_\d]*"
)
_A_REPEAT = re.compile(rf"(?i)({REPEATS})[\W_]*\d+")
_SPECIMEN_TYPE = re.compile(r"(sample|specimen|tissue|fluid)type")
_STATED, _FINDING, _SPECIES, _NAMES_CLASSES, _KIND, _GUESS, _TRAIT = range(7)


def names_classes(values: set[str]) -> bool:
    """Whether some of a few values are words that classes have, such as "control" or "E. coli"."""
    return len(values) <= 50 and any(map(_CLASS_WORDS.search, values))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def are_sexes(values: set[str]) -> bool:
    return len(values) > 1 and set(map(plain, values)) <= _SEXES


def is_trait(field: Field) -> bool:
    """Whether it describes the patient or the measurement, and so is neither the class nor the sample."""
    heading = plain(field.heading)
    is_named = re.fullmatch(TRAITS, heading) or re.fullmatch(SESSIONS, heading)
    return bool(is_named) or are_sexes(field.distinct) or all(map(is_date, field.distinct))


def likely_labels(fields: list[Field], told: list[Field], amounts: list[Field]) -> Field | None:
    """The sheet's, else the folders' if the user `told` of them, else the files' own, else the folders'."""
    sheet, own, folders = ([f for f in fields if f.source == s] for s in ("sheet", "file", "folders"))
    by_folder = next(iter(with_role(folders, "label")), None)
    if by_folder and not told and amounts and all(map(by_folder.lies_within, amounts)):
        by_folder = None  # Each folder holds the replicates of one sample.
    best = _best(sheet, fields, is_alone=not amounts)
    if not best and by_folder and told:
        return _filled(by_folder, next(iter(_best(own, fields, is_alone=False)), None))
    best = best or _best(own, fields, is_alone=by_folder is None and not amounts)
    if not best:
        return by_folder
    label = best[0]
    if not by_folder and (is_trait(label) or _SPECIMEN_TYPE.fullmatch(plain(label.heading))):
        best += [f for f in with_role(fields, None) if f.distinct == {"0", "1"} and not is_trait(f)]
    if by_folder and len(by_folder.distinct) > 1 and label.source == "file":
        is_unsure = _rank(label, fields) == _GUESS
        is_weaker = len(best) > 1 or label.lies_within(by_folder) or names_classes(by_folder.distinct)
        if (len(label.distinct) == 1 and label.known.all()) or (is_unsure and is_weaker):
            return by_folder
        if is_unsure:
            tell(f"The labels are {label.origin}; {option('folders', 'label')} takes the folders' instead.")
    if len(best) > 1:
        if not amounts and not sheet:
            rivals = listed(field.title for field in best)
            tell(f"No labels were read, since any of {rivals} could be them; set {option('label_column')}.")
        return None
    if label.source == "file" and by_folder and not (label.known & by_folder.known).any():
        return _filled(label, by_folder)
    return label


def _best(fields: list[Field], everything: list[Field], is_alone: bool) -> list[Field]:
    """The likeliest of `fields`, or several if nothing tells them apart.

    Where they are all that there is to go by, `is_alone`, a field that would otherwise not do may serve.
    """
    ranks = {f: rank for f in fields if f.distinct and (rank := _rank(f, everything)) is not None}
    unexplained = [f for f in with_role(fields, None, "kind") if len(f.distinct) > 1]
    is_last_resort = is_alone and len(unexplained) == 1
    likely = [field for field, rank in ranks.items() if rank < _TRAIT or is_last_resort]
    # A heading such as "group" alone does not outweigh a column of labels that holds one class.
    varied = [f for f in likely if len(f.distinct) > 1 and ranks[f] < _TRAIT]
    if not varied or all(field.role == "group" and ranks[field] == _GUESS for field in varied):
        varied = [f for f in likely if ranks[f] < _NAMES_CLASSES] or [
            f for f in likely if len(f.distinct) > 1
        ]
    likely = varied or [field for field in likely if ranks[field] < _GUESS]
    if not likely and is_alone and fields and fields[0].source == "sheet":
        likely = [field for field in with_role(fields, None) if field.distinct]
    if len(likely) < 2:
        return likely
    if any(field.repeats and ranks.get(field, _GUESS) < _KIND for field in likely):
        likely = [field for field in likely if field.repeats]
    top = min(ranks.get(field, _GUESS) for field in likely)
    likely = [field for field in likely if ranks.get(field, _GUESS) == top]
    if top >= _NAMES_CLASSES:
        likely = [field for field in likely if field.is_categorical] or likely
        likely = [field for field in likely if not _numbers_the_samples_of(field, likely)]
    elif top == _FINDING:
        likely = [field for field in likely if "diagnos" in plain(field.heading)] or likely
    first = min(likely, key=lambda field: (field.is_numeric, field.role == "group"))
    return [first] + [
        f for f in likely if f is not first and not (f.lies_within(first) and first.lies_within(f))
    ]


def _rank(field: Field, fields: list[Field]) -> int | None:
    heading = plain(field.heading)
    if field.role == "label":
        return _STATED
    if field.role not in (None, "kind", "y", "group") or all(map(_A_REPEAT.fullmatch, field.distinct)):
        return None
    if re.fullmatch(TRAITS, heading) or (field.role is None and is_trait(field)):
        return None if field.is_numeric else _TRAIT
    if re.fullmatch(FINDINGS, heading) or field.role == "y":
        return _FINDING
    if heading == "species":
        return _SPECIES
    if field.role == "group":  # In a clinical table it is the arm of the study.
        units = with_role(fields, "subject", "sample") + [f for f in fields if plain(f.heading) == "id"]
        is_arm = len(field.distinct) <= 10 and any(u.lies_within(field) and u.divides(field) for u in units)
        is_worded = names_classes(field.distinct) and not any(re.search(r"[/\d]", v) for v in field.distinct)
        return _NAMES_CLASSES if is_worded else _GUESS if is_arm else None
    if field.repeats and names_classes(field.distinct):
        return _NAMES_CLASSES
    if field.role == "kind":
        return _GUESS if _SPECIMEN_TYPE.fullmatch(heading) else _KIND
    return None if field.is_numeric else _GUESS


def _numbers_the_samples_of(field: Field, others: list[Field]) -> bool:
    """Whether it has codes such as K1 to K40, many of them to each value of another field."""
    coarser = (other for other in others if 3 * len(other.distinct) <= len(field.distinct))
    return all(re.search(r"\d", value) for value in field.distinct) and any(map(field.lies_within, coarser))


def _filled(field: Field, other: Field | None) -> Field:
    if other is None or not (other.known & ~field.known).any():
        return field
    cells = [a if known else b for a, b, known in zip(field.cells, other.cells, field.known, strict=True)]
    return replace(field, cells=cells, stored=None, origin=f"{field.origin}, and else {other.origin}")

"""What the folders that files stand in say of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from jaxraman.errors import InputError
from jaxraman.io.annotating.labels import are_sexes, is_date, names_classes
from jaxraman.io.block import tell
from jaxraman.io.options import option
from jaxraman.io.tables.fields import Field
from jaxraman.io.tables.headings import BATCHES, INSTRUMENTS, PERSONS, REPEATS, SESSIONS
from jaxraman.spectra.labels import is_placeholder, spelling

type Folder = tuple[str, ...]
# A role, a depth from 0, and the value that each folder has there.
type Level = tuple[str, int, dict[Folder, str | None]]

_LEVELS = {"label": "label", "group": "subject", "instrument": "instrument", "target": "amount", "skip": None}
_MAKERS = (
    "renishaw|horiba|witec|bruker|thermo|nicolet|perkin|agilent|jasco|shimadzu|metrohm|bwtek|wasatch|avantes|"
    "kaiser|mettler|anton|foss"
)
_TAG = r"[\W_]*(\d.*|[a-z]\d*|[ivx]+)"
_KINDS = {
    "split": r"(train(ing)?|test(ing)?|val(id(ation)?)?|hold.?out|calibration|label+ed)([\W_]?(set|data))?|"
    r"(fold|split)[\W_]*\d+",
    "instrument": rf"({INSTRUMENTS})({_TAG}|[\W_].+)|({_MAKERS}).*",
    "person": rf"({PERSONS})(id|no)?(?!s$)({_TAG}|[\W_]+[a-z]{{1,3}}[\W_]*\d+)",
    "time": r"(day|tag|jour|d[ií]a|week|month|hour|d|t)[\W_]*\d+",
    "batch": rf"({BATCHES}|{SESSIONS}|site|lab|hospital|cent(er|re)|operator)(?!s$){_TAG}",
    "repeat": rf"(\w*rep(licate)?|{REPEATS}|map|cell|area|r)(?!s$)[\W_]*(\d.*|(?<=[\W_])[a-z]|(?-i:[A-Z]))",
    "code": r"(pt?|id)[\W_]*\d+",
    "sample": rf"(sample|specimen|isolate|colony|probe)(?!s$){_TAG}|s[\W_]*\d+",
    "number": r"\d+",
}
# These may be classes, if no other level is.
_DOUBTFUL = ("time", "code", "sample", "number")


def folder_fields(files: Sequence[str], given: str | None) -> list[Field]:
    """A field for each level of folders that means something; `given` is the user's word on what."""
    # Accents are spelled alike, whichever system composed them.
    own = {file: tuple(unicodedata.normalize("NFC", file).split("/")[:-1]) for file in dict.fromkeys(files)}
    folders = list(dict.fromkeys(own.values()))
    levels = _guessed(folders, Counter(own.values())) if given is None else _given(folders, given)
    fields = []
    for role, depth, values in levels:
        if example := next(filter(None, values.values()), None):
            origin = f"the folders at level {depth + 1}, such as {example!r}"
            column = np.array([values.get(own[file]) for file in files], object)
            fields.append(Field.of(column, role, origin, source="folders"))
    return fields


def _given(folders: list[Folder], given: str) -> list[Level]:
    words = [] if given == "none" else [word.strip().lower() for word in given.split("/")]
    if not set(words) <= set(_LEVELS):
        raise InputError(
            f"{option('folders')} must be 'none', or {', '.join(_LEVELS)} joined by '/', not {given!r}."
        )

    def value(folder: Folder, word: str) -> str | None:
        pairs = list(zip(folder, words, strict=False))
        depth = max((i for i, (_, each) in enumerate(pairs) if each == word), default=None)
        if depth is None or (word == "label" and any(is_placeholder(part) for part, _ in pairs)):
            return None
        if word == "group" and _kind(folder[depth]) in ("person", "code"):
            return folder[depth]
        # rep1 of one species is not rep1 of another.
        kept = ("label", "target", "group") if word == "group" else (word,)
        return "/".join(part for part, each in pairs[: depth + 1] if each in kept)

    levels: list[Level] = []
    for word in dict.fromkeys(words):
        values = {folder: value(folder, word) for folder in folders}
        if word == "group" and "label" in words[: words.index(word)] and not all(map(_is_pool, folders)):
            values = _tied(
                {f: v for f, v in values.items() if not _is_pool(f)}, list(filter(_is_pool, folders))
            )
        if role := _LEVELS[word]:
            levels.append((role, words.index(word), values))
    return levels


def _guessed(folders: list[Folder], sizes: Counter[Folder]) -> list[Level]:
    pools = list(filter(_is_pool, folders))
    is_all_pool = len(pools) == len(folders)
    named, pools = (folders, []) if is_all_pool else ([f for f in folders if not _is_pool(f)], pools)
    depths = range(max(map(len, named)))
    names = [{f[depth] for f in named if len(f) > depth} for depth in depths]
    kinds = [_level_kind(names[depth], names[depth - 1] if depth else set()) for depth in depths]
    top = None if is_all_pool else _class_level(named, sizes, names, kinds)

    def at(depth: int, value: Callable[[Folder], str] | None = None) -> dict[Folder, str | None]:
        return {f: value(f) if value else f[depth] for f in named if len(f) > depth}

    levels: list[Level] = [] if top is None else [("label", top, at(top))]
    # A patient is one person under every class, day and split, at whatever depth.
    persons: dict[Folder, str | None] = {}
    shallowest = 0
    for depth in (depth for depth in reversed(depths) if depth != top):
        own = {
            f: p for f, p in at(depth).items() if _kind(p) == "person" or kinds[depth] == _kind(p) == "code"
        }
        own = {folder: _without_session(name or "") for folder, name in own.items()}
        persons, shallowest = persons | own, depth if own else shallowest
    if persons:
        unseen = {f: _without_session(part) for f in pools for part in f if _kind(part) in ("person", "code")}
        levels.append(("subject", shallowest, _one_spelling(persons | unseen)))
    for depth, kind in enumerate(kinds):
        if kind == "instrument":
            levels.append(
                ("instrument", depth, at(depth) | {f: p for f in pools for p in f if p in names[depth]})
            )
        elif depth != top and kind not in ("split", "trait", "person", "code"):
            is_below = top is not None and depth > top
            if not is_below and len(names[depth]) == 1 and depth != depths[-1]:
                continue
            values = at(depth)
            if is_below:  # rep1 of one species is not rep1 of another, but Ann may well be Ann.
                by_class = at(depth, lambda f, depth=depth: f"{f[top]}/{f[depth]}")  # type: ignore[misc]
                recurs = len(set(by_class.values())) > len(names[depth])
                values = values if kind is None and recurs else by_class
            is_count = kind == "repeat" or (kind == "number" and depth - 1 not in (top, -1))
            role = "repeat" if is_count else "replicate" if kind in ("time", "batch") else "group"
            levels.append((role, depth, _tied(values, pools)))
    return levels


def _class_level(
    folders: list[Folder], sizes: Counter[Folder], names: list[set[str]], kinds: list[str | None]
) -> int | None:
    """The depth of the folders that are the classes."""
    real = [depth for depth, kind in enumerate(kinds) if kind != "split"]
    counts = [sum(sizes[f] for f in folders if len(f) > depth) for depth in range(len(kinds))]
    # A stray subfolder is no level of classes.
    real = [depth for depth in real if 2 * counts[depth] > counts[real[0]]]

    def recurs(depth: int, under: int) -> bool:
        return len({(f[under], f[depth]) for f in folders if len(f) > depth}) > len(names[depth])

    worded = [depth for depth in real if kinds[depth] is None]
    varied = [depth for depth in worded if len(names[depth]) > 1]
    doubtful = [depth for depth in real if kinds[depth] in (*_DOUBTFUL, "trait") and len(names[depth]) > 1]
    if not varied:
        if doubtful and (not worded or kinds[doubtful[0]] in ("number", "trait")):
            if kinds[doubtful[0]] == "time":
                tell(f"The days were read as classes; {option('folders', 'group')} makes them groups.")
            return doubtful[0]
        lone = [depth for depth in real if kinds[depth] in ("number", "sample") and len(names[depth]) == 1]
        return next(reversed(worded or lone), None)
    first = varied[0]
    telling = [depth for depth in varied if names_classes(names[depth])]
    numbered = [depth for depth in doubtful if depth < first and kinds[depth] in ("number", "sample")]
    if numbered and first not in telling and not recurs(first, numbered[0]):
        return numbered[0]
    crossed = [depth for depth in varied[1:] if recurs(depth, first)]
    if first not in telling and crossed:
        if better := [depth for depth in crossed if depth in telling]:
            return better[0]
        other = "/".join(["skip"] * first + ["group"] + ["skip"] * (crossed[0] - first - 1) + ["label"])
        tell(
            f"The classes are the folders such as {min(names[first])!r}; if they are those such as "
            f"{min(names[crossed[0]])!r}, set {option('folders', other)}."
        )
    return first


@lru_cache(2**14)
def _kind(name: str) -> str | None:
    if is_date(name):
        return "batch"
    return next(
        (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, name, re.IGNORECASE)), None
    )


def _level_kind(names: set[str], above: set[str]) -> str | None:
    """What nearly all the names of a level are. Among "control", "day3" and "day7", each is a class."""
    if len(above) == 1 and re.fullmatch(rf"({INSTRUMENTS})s?", min(above), re.IGNORECASE):
        return "instrument"
    if are_sexes(names):
        return "trait"
    if all(is_placeholder(name) or re.fullmatch(rf"(?i)({INSTRUMENTS})s?", name) for name in names):
        return "split"
    kind, count = Counter(map(_kind, sorted(names))).most_common(1)[0]
    return kind if count >= 0.8 * len(names) else None


def _without_session(person: str) -> str:
    """patient7_day2 is patient7."""
    return re.sub(rf"(?i)(?<=\d)[\W_]*(({SESSIONS}|{REPEATS})[\W_]*\d+|\d{{4}}-\d\d-\d\d)$", "", person)


def _is_pool(folder: Folder) -> bool:
    return any(map(is_placeholder, folder))


def _tied(groups: dict[Folder, str | None], pools: list[Folder]) -> dict[Folder, str | None]:
    """`groups`, and those of the unlabelled folders that are named as one of them.

    unlabelled/day3 may belong to the day3 of any class, so all of those become one group.
    """
    by_name: dict[str, set[str]] = {}
    for group in filter(None, groups.values()):
        by_name.setdefault(spelling(group.rpartition("/")[2]), set()).add(group)
    renamed: dict[str | None, str] = {}
    tied: dict[Folder, str | None] = {}
    for pool in pools:
        if name := next((spelling(part) for part in pool if spelling(part) in by_name), None):
            first = min(by_name[name])
            tied[pool] = first if len(by_name[name]) == 1 else first.rpartition("/")[2]
            renamed |= dict.fromkeys(by_name[name], tied[pool] or "")
    return {folder: renamed.get(group, group) for folder, group in groups.items()} | tied


def _one_spelling(persons: dict[Folder, str | None]) -> dict[Folder, str | None]:
    """patient07 is Patient_7."""
    first: dict[str, str | None] = {}
    return {
        f: first.setdefault(re.sub(r"(?<!\d)0+(?=\d)", "", spelling(p or "")), p) for f, p in persons.items()
    }

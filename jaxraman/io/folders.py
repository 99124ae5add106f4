"""Labels and groups from the folders that files stand in."""

import re
import unicodedata
from collections.abc import Sequence

from jaxraman.errors import InputError
from jaxraman.io.options import option

_POOL = re.compile(r"_?(un_?label+ed|unknowns?)", re.IGNORECASE)
_SPLIT = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|label+ed", re.IGNORECASE)
_PERSON = r"patient|subject|donor|participant|animal|mouse|pt?"
_INDIVIDUAL = re.compile(rf"({_PERSON})[\W_]*\d+", re.IGNORECASE)
_NUMBERED = re.compile(
    rf"({_PERSON}|\w*rep(licate)?|r|run|s|sample|batch|day|plate|culture|map|spot)?[\W_]*\d+", re.IGNORECASE
)


def folder_parts(files: Sequence[str]) -> list[list[str]]:
    """The folders above each relative path, spelled alike whichever system composed their accents."""
    return [unicodedata.normalize("NFC", file).split("/")[:-1] for file in files]


def folder_levels(given: str | None, parts: list[list[str]], several_folders: bool) -> list[str]:
    """What each level of folders means: "label", "group" or "skip"."""
    if given is not None:
        levels = [] if given == "none" else [level.strip().lower() for level in given.split("/")]
        if not set(levels) <= {"label", "group", "skip"}:
            raise InputError(
                f"{option('folders')} must be 'none', or label, group and skip joined by '/', not {given!r}."
            )
        return levels
    depth = 0
    nested = [each for each in parts if each and not _POOL.fullmatch(each[0])]
    # A level that only wraps or splits the data is not the class, unless replicates are all it holds.
    while nested and all(len(each) > depth + 1 for each in nested):
        here, below = {each[depth] for each in nested}, {each[depth + 1] for each in nested}
        wraps = len(here) == 1 or (several_folders and not depth)
        if not all(map(_SPLIT.fullmatch, here)) and not (wraps and not all(map(_NUMBERED.fullmatch, below))):
            break
        depth += 1
    return ["skip"] * depth + ["label", "group"]


def folder_label(parts: list[str], levels: list[str]) -> str | None:
    """The class of a file in these folders; None in a folder named "unlabelled" or "unknown"."""
    pairs = list(zip(parts, levels, strict=False))
    if any(_POOL.fullmatch(part) for part, _ in pairs):
        return None
    return "/".join(part for part, level in pairs if level == "label") or None


def folder_group(parts: list[str], levels: list[str]) -> str | None:
    """The group of a file in these folders.

    It is the whole path, since rep1 of one species is not rep1 of another. A numbered patient keeps one
    group under every class, since tumour/patient3 and normal/patient3 may well be one person.
    """
    deepest = max((i for i, level in enumerate(levels[: len(parts)]) if level == "group"), default=None)
    if deepest is None:
        return None
    return parts[deepest] if _INDIVIDUAL.fullmatch(parts[deepest]) else "/".join(parts[: deepest + 1])

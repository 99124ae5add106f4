"""Which of a table's rows or columns of numbers are spectra, whichever way round it lies.

The others are further axes, the stages that led to a result, or the same result in another form.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import ReadError, listed
from jaxraman.io.axes import is_axis, is_index
from jaxraman.io.axis_like import is_axis_like
from jaxraman.io.block import tell
from jaxraman.io.options import option
from jaxraman.io.tables.headings import axis_rank

type Line = Callable[[int], NDArray[Any]]

_MOST_AXES = 4
_MOST_STAGES = 16
_MOST_COMPARED = 6
_FEWEST_POINTS = 32
_BLANK = (
    r"dark|white|ref(erence)?|back ?ground|bkg|bgd?|blank|baseline|fluorescence|"
    "dunkel|referenz|hintergrund"
)
_RAW = r"raw|sample|scope|light|measured|original|uncorrected|roh(daten)?"
_FILLERS = re.compile(
    r"\b(raman|ccd|counts?|cts|data|intensit\w+|signal|current|values?|a u|au|y)\b|spe[ck]tr\w+"
)
_MEAN = re.compile(r"(?i)\W*(mean|average|avg|median|mittelwert|moyenne)(?![a-z])")
# The first that fits a heading, once its numbers, unit and fillers are gone.
_STAGES = {
    "aside": r"std( ?dev)?|sd|stdev|sigma|err(or)?|uncertainty|noise|residuals?|fit(ted)?|irradiance.*",
    "derived": r"smoothed|normali[sz]ed|\w* ?derivative",
    "absorbance": r"(.* )?(abs|absorban[cz]e?|absorption|extinction|od|log r|kubelka munk)( .*)?",
    "ratio": r"(.* )?(transmi\w+|trans|reflect\w+|refl|% ?(t|tr|r)|(t|tr|r) ?%)( .*)?",
    "corrected": rf"(.* )?(\w*(?<!un)corrected|corr|\w*subtracted|sub|processed|korrigiert|minus)( .*)?|"
    rf"result|final|net|diff(erence)?|({_RAW})? ?- ?({_BLANK})|s ?[- ] ?[db]",
    "blank": rf"({_BLANK})( ({_BLANK}))?",
    "raw": rf"{_RAW}|.* raw|raw .*",
    "intensity": r"",
}


def true_axis(headings: Sequence[str], line: Line) -> tuple[int, int]:
    """Which of the first lines is the axis, and how many of them are axes. Line 0 is known to be one."""
    count = 1
    while count < min(len(headings) - 1, _MOST_AXES) and _is_an_axis(headings[count], line(count)):
        count += 1
    ranks = {i: rank for i in range(count) if (rank := axis_rank(headings[i])) is not None}
    if len(ranks) == count:
        return min(ranks, key=ranks.__getitem__), count
    if count == 1 or is_axis_like(line(count)):  # Simulated spectra may all be as smooth.
        return 0, 1
    measured = [i for i in range(count) if not is_index(line(i))] or [0]
    # Raman shift and the reciprocal of the wavelength add up to a constant.
    pairs = permutations(measured, 2)
    shifts = [a for a, b in pairs if np.ptp(line(a) + 1e7 / line(b)) < 0.01 * np.ptp(line(a))]
    best = (shifts or measured)[0]
    tell(f"The table has {count} axes; the one from {line(best)[0]:g} to {line(best)[-1]:g} was used.")
    return best, count


def _is_an_axis(heading: str, values: NDArray[Any]) -> bool:
    if axis_rank(heading) is not None:
        return is_axis(values)
    return len(values) >= _FEWEST_POINTS and is_axis_like(values)


def results(headings: Sequence[str], line: Line, is_raman: bool) -> list[int]:
    """The lines that are spectra: all of them, unless they are stages or forms of one reading."""
    everything = list(range(len(headings)))
    if len(headings) < 2:
        return everything
    if kept := without_summaries(headings, line):
        return kept
    is_few = len(headings) <= _MOST_STAGES or all(map(_stage, headings))
    stages: list[str | None] = list(map(_stage, headings)) if is_few else [None]
    kept = _by_heading(headings, stages, line, is_raman) if is_few else None
    kept = kept or _absorbances(len(headings), line)
    if kept is None and 2 < len(headings) <= _MOST_COMPARED:
        may_be_stages = any(stages) or not any(map(str.strip, headings))
        kept = _by_arithmetic(np.array([line(i) for i in everything]), may_be_stages)
    # A reference beside several samples is one more sample.
    has_blank = "blank" in stages and (stages.count("raw") < 2 or _has_dark(headings))
    if kept is None and None not in stages and has_blank and len(set(headings)) == len(headings) < 6:
        there = listed(heading.strip() for heading in headings)
        raise ReadError(f"its {there} are stages of one reading; choose with {option('dataset')}.")
    if kept is None or kept == everything:
        return everything
    taken = listed(headings[i].strip() or f"number {i + 1}" for i in kept)
    tell(f"Of the stages or forms of one reading, {taken} was read; {option('dataset')} chooses another.")
    return kept


def without_summaries(headings: Sequence[str], line: Line) -> list[int] | None:
    """The replicates beside their own mean and spread, or the mean if it has only its spread beside it."""
    if not (means := [i for i, heading in enumerate(headings) if _MEAN.match(heading)]):
        return None
    others = [i for i, heading in enumerate(headings) if i not in means and _stage(heading) != "aside"]
    if others:
        some = np.nan_to_num([line(i)[:_FEWEST_POINTS] for i in others])
        centres = np.stack([some.mean(0), np.median(some, 0)])
        if not all(_is_close(np.nan_to_num(line(i)[:_FEWEST_POINTS]), centres).any() for i in means):
            return None
    kept = others or means
    if not (left_out := sorted(set(range(len(headings))) - set(kept))):
        return None
    named = listed(headings[i].strip() for i in left_out)
    tell(f"What sums up the spectra was not read as one: {named}; {option('dataset')} chooses it.")
    return kept


def _has_dark(headings: Sequence[str]) -> bool:
    return any(re.search("(?i)dark|dunkel", heading) for heading in headings)


def is_aside(heading: str) -> bool:
    """Whether a heading names what goes with a spectrum, such as its error or its background."""
    return _stage(heading) in ("aside", "blank")


@lru_cache(2**12)
def _stage(heading: str) -> str | None:
    if not re.search(r"[^\W\d]", heading):
        return None
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:100]).casefold()
    text = re.sub(r"[(\[](?!\W*(%|1/r|abs))[^)\]]*[)\]]", " ", text)
    text = " ".join(_FILLERS.sub(" ", re.sub(r"[^\w%-]|[\d_]", " ", text)).split())
    spellings = (text, text.replace("-", " "))
    return next((s for s, words in _STAGES.items() if any(re.fullmatch(words, t) for t in spellings)), None)


def _by_heading(
    headings: Sequence[str], stages: list[str | None], line: Line, is_raman: bool
) -> list[int] | None:
    # "Raw" and "Processed" over several spectra each are classes.
    are_classes = all(headings.count(heading) > 1 for heading in headings) and "absorbance" not in stages
    if are_classes or len(set(stages) - {None}) < 2:
        return None
    order = ("corrected", "absorbance", "ratio") if is_raman else ("absorbance", "ratio", "corrected")
    for wanted in (*order, "intensity", *(["raw"] if "blank" not in stages else [])):
        # Software fills with zeros the forms that it has not worked out.
        own = [i for i, stage in enumerate(stages) if stage == wanted and len(np.unique(line(i))) > 1]
        if not own:
            continue
        if wanted in ("absorbance", "ratio"):  # Beside spectra of its own size, ABS is a plastic.
            size = np.nanmedian(np.abs(line(own[0])))
            others = [i for i, stage in enumerate(stages) if stage in (None, "raw")]
            sizes = [np.nanmedian(np.abs(line(i))) for i in others]
            if not _has_dark(headings) and any(size / 3 < s < 3 * size for s in sizes):
                return None
        return own if stages.count(None) <= (2 if wanted in order else 0) else None
    return None


def _is_close(first: NDArray[Any], second: NDArray[Any]) -> Any:
    """Along the last dimension, whether `second` is `first` but for rounding."""
    return np.abs(first - second).max(-1) < 2e-3 * np.ptp(first, axis=-1)


def _absorbances(count: int, line: Line) -> list[int] | None:
    """The absorbances, where each has its own transmittance beside it, or as far on as there are pairs."""

    def is_pair(absorbance: int, ratio: int) -> bool:
        first, second = line(absorbance), line(ratio)
        known = np.isfinite(first + second)
        share = 10.0 ** -first[known]
        return len(share) >= _FEWEST_POINTS and _is_close(second[known], np.outer([1, 100], share)).any()

    if count % 2 or abs(line(0)[len(line(0)) // 2]) > 200:  # Counts are neither.
        return None
    every = range(count)
    for halves in ((every[::2], every[1::2]), (every[: count // 2], every[count // 2 :])):
        for absorbances, ratios in (halves, halves[::-1]):
            if all(map(is_pair, absorbances, ratios)):
                return list(absorbances)
    return None


def _by_arithmetic(lines: NDArray[Any], may_be_stages: bool) -> list[int] | None:
    """The line that is worked out from others: a ratio to a reference, or a reading less its background."""
    lines = lines[:, np.isfinite(lines).all(0)]
    if lines.shape[1] < _FEWEST_POINTS:
        return None
    some = lines[:, :: lines.shape[1] // 16]
    darks = np.vstack([some, np.zeros_like(some[0])])[:, None, None]
    ratios = ((some[:, None] - darks) / (some - darks)).reshape(-1, some.shape[1])
    ratios = ratios[np.ptp(ratios, axis=1) > 0]
    sizes = np.abs(some).mean(1)
    for forms in (-np.log10(ratios), np.vstack([ratios, 100 * ratios])) if np.ptp(some, axis=1).all() else ():
        # A reference is as much the ratio of the other two, and is told by its size.
        if found := [i for i in np.argsort(sizes).tolist() if _is_close(some[i], forms).any()]:
            return found[:1]
    # A sum of two samples is a mixture. A background is flatter or smoother than what is left without it.
    spreads = np.stack([np.ptp(lines, axis=1), np.diff(lines, 2).std(1)], 1)
    for raw, dark, result in permutations(range(len(lines)), 3) if may_be_stages else ():
        if (2 * spreads[dark] < spreads[result]).any() and _is_close(some[result], some[raw] - some[dark]):
            return [result]
    return None

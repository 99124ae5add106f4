"""What the headings of columns, header rows and arrays mean."""

import re
import unicodedata
from functools import lru_cache

_UNIT = r"(in)?(rel)?(cm1?|1cm|nm|[uμ]m|ev)?"
# From the axis most wanted to the least, for files that hold several.
_AXES = (
    r"(raman)?(shifts?|verschiebung)|(rel(ative)?|delta|δ)(wavenumbers?|cm1)",
    r"wave(n(umber|um|o)s?)?|wn|wellenzahl|freq(uency|uencies)?|(rel)?(cm1|1cm)",
    r"wavelengths?|wellenlänge|lambda|wl|nm",
    r"abs(olute)?(wavenumbers?|cm1)",
    r"(x|spectral)?axis|energy",
    r"(pixels?|channel)(no|number|index)?",
)
_ID = r"s?(id|no|nr|num|number|nummer|name|code|key|identifier)?"
PERSONS = (
    "patient(?:en|e)?|paciente|paziente|pat|subject|subj|sujet|donor|participant|volunteer|proband|individual|"
    "person|case|animal|mouse|rat"
)
BATCHES = "batch|culture|plate|lot|charge|experiment|exp|bio(logical)?rep(licate)?"
_REPLICATES = "(?:tech(?:nical)?)?rep(?:licate|lica|likat|eat|etition)?|wiederholung"
REPEATS = f"{_REPLICATES}|spot|scan|run|acquisition"
SESSIONS = "day|date|datum|week|visit|session|timepoint"
INSTRUMENTS = "instrument|device|spectrometer|spektrometer|gerät"
FINDINGS = (
    r"\w*diagnos\w*|diagnóstico|dx|disease(state|status)?|(health|clinical)?status|outcome|pathology|"
    r"histology|condition|phenotype|befund|cancer|tumou?r|malignan(t|cy)"
)
# What is noted of a patient or a measurement, and is seldom what is to be predicted.
TRAITS = (
    r"sexe?|sexo|gender|geschlecht|age(group|years)?|alter|bmi|smok\w*|ethnicity|race|hospital|cent(er|re)|"
    r"lab(oratory)?|technician|analyst|split|(sub)?set|fold|laser|objective|grating|technique|mode|"
    r"substrate|medium|buffer|fasting|"
    r"(scan|measurement|spectrum|spectra|acquisition|instrument|detector|blood|tube)(type|mode)"
)
# Where two headings compete for one part, the earlier wins.
_ROLES = {
    "label": r"(class|true)?labels?|class(e|es|name|id)?|targets?|klasse|clase|[eé]tiquette|etiqueta",
    "kind": rf"species|strain|category|variety|genus|{FINDINGS}|(?!file|data)\w*(type|class|label)",
    "group": rf"(study|treatment)?(group|groupe|gruppe|grupo){_ID}",
    "subject": rf"({PERSONS}){_ID}|pid|mrn",
    "sample": rf"(sample|specimen|isolate|biopsy|probe|proben|[eé]chantillon|muestra|campione){_ID}",
    "replicate": rf"({BATCHES}|{_REPLICATES}){_ID}",
    "instrument": rf"({INSTRUMENTS}){_ID}",
    "name": r"names?|(file|spectrum|measurement|datei)s?(name|path|id)?s?|path|id",
    "x": r"(pos(ition)?|map)?x(pos(ition)?)?([uμm]m)?|coordinates?1?",
    "y": r"(pos(ition)?|map)?y(pos(ition)?)?([uμm]m)?",
    "z": r"(pos(ition)?)?z(pos(ition)?)?([uμm]m)?|depth([uμm]m)?|coordinate\d+",
    "time": r"(elapsed)?times?(s|sec|ms|min|h)?",
    "unit": r"axisunit",
    "aside": r"date(time)?|timestamp|comments?|notes?|remarks?|operator|user|index|unnamed\d*|units?",
}
_ANY_AXIS = re.compile("|".join(rf"(?P<r{rank}>({axis}){_UNIT}\d*)" for rank, axis in enumerate(_AXES)))
_ANY_ROLE = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _ROLES.items()))
# `write` puts this before the name of each target.
TARGET_MARK = "target: "
_WITH_UNIT = re.compile(
    r"(.*\S)\s*(?:\[([^][]*)\]|\(([^()]*)\))|(.+?)(?:, | / | in )(.+)|"
    r"(.+)[ _/](%|[mµμun]M|pp[mb]|[mµμun]?g/[md]?[lL])"
)
_INTENSITY = r"intens\w*|(ccd)?(counts?|cts)|abs(orbance)?|transmi\w*|reflect\w*|signal|values?|spectra|data"


def plain(heading: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading[:200]).casefold())


@lru_cache(2**16)
def axis_rank(heading: str) -> int | None:
    """Where a heading stands among the names of an axis, lower being better; None if it is not one."""
    match = _ANY_AXIS.fullmatch(plain(heading))
    return int(str(match.lastgroup)[1:]) if match else None


@lru_cache(2**16)
def role(heading: str) -> str | None:
    """What a heading says about each spectrum: one of the keys of `_ROLES`, "amount" or None."""
    if heading.startswith(TARGET_MARK):
        return "amount"
    match = _ANY_ROLE.fullmatch(plain(heading))
    return match.lastgroup if match else None


def names_intensity(heading: str) -> bool:
    return bool(re.fullmatch(rf"(raman)?({_INTENSITY})(au|counts)?", plain(heading)))


def name_and_unit(heading: str) -> tuple[str, str | None]:
    """The parts of a heading such as "glucose (mM)", "glucose [mM]" or "glucose, mM"."""
    heading = heading.removeprefix(TARGET_MARK).strip()
    if not (match := _WITH_UNIT.fullmatch(heading[:200])):
        return heading, None
    name, unit = (part.strip() for part in match.groups() if part is not None)
    return name, unit or None


def with_unit(name: str, unit: str | None) -> str:
    """A heading from which `name_and_unit` gives both back."""
    return name if not unit and name_and_unit(name) == (name, None) else f"{name} [{unit or ''}]"

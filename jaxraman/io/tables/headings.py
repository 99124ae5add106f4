"""What the headings of columns, header rows and arrays mean."""

import re
import unicodedata
from functools import lru_cache

_UNIT = r"(in)?(rel)?(cm1?|1cm|nm|[uμ]m|ev)?"
# From the axis most wanted to the least, for files that hold several.
_AXES = (
    r"(raman)?shifts?",
    r"wave(n(umber|um|o)s?)?|wn|wellenzahl|freq(uency|uencies)?|(rel)?(cm1|1cm)",
    r"wavelengths?|wellenlänge|lambda|wl|nm",
    r"(x|spectral)?axis|energy",
    r"pixels?|channel",
)
_ID = r"s?(id|no|nr|num|number|name)?"
# Where two headings compete for one part, the earlier wins.
_ROLES = {
    "label": r"(class)?labels?|class(es|name|id)?|targets?",
    "kind": r"species|strain|category|diagnosis|condition|variety|genus|(?!file|data)\w*(type|class|label)",
    "group": rf"group{_ID}",
    "subject": rf"(patient|subject|donor|participant|animal|mouse){_ID}",
    "sample": rf"(sample|specimen){_ID}",
    "replicate": rf"(bio(logical)?)?(replicate|rep|batch|culture){_ID}",
    "name": r"names?|(file|spectrum|measurement)s?(name|path|id)?s?|path|id",
    "x": r"(pos(ition)?)?x(pos(ition)?)?([uμm]m)?|coordinates?1?",
    "y": r"(pos(ition)?)?y(pos(ition)?)?([uμm]m)?",
    "z": r"(pos(ition)?)?z(pos(ition)?)?([uμm]m)?|depth([uμm]m)?|coordinate\d+",
    "time": r"times?",
    "unit": r"axisunit",
    "aside": r"date(time)?|timestamp|comments?|notes?|remarks?|operator|user|index|unnamed\d*|units?",
}
_INTENSITY = r"intens\w*|(ccd)?(counts?|cts)|abs(orbance)?|transmi\w*|reflect\w*|signal|values?|spectra|data"


def plain(heading: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading[:200]).casefold())


@lru_cache(2**16)
def axis_rank(heading: str) -> int | None:
    """Where a heading stands among the names of an axis, lower being better; None if it is not one."""
    name = plain(heading)
    return next((i for i, axis in enumerate(_AXES) if re.fullmatch(rf"({axis}){_UNIT}\d*", name)), None)


@lru_cache(2**16)
def role(heading: str) -> str | None:
    """What a heading says about each spectrum: one of the keys of `_ROLES`, or None."""
    name = plain(heading)
    return next((found for found, pattern in _ROLES.items() if re.fullmatch(pattern, name)), None)


def names_intensity(heading: str) -> bool:
    return bool(re.fullmatch(rf"(raman)?({_INTENSITY})(au|counts)?", plain(heading)))

"""The headers of Orange's tables: a row of types and one of roles under the names, or marks before them."""

import re

from jaxraman.io.tables.headings import role

_TYPES = {"continuous", "c", "discrete", "d", "string", "s", "text", "time", "t"}
_FLAGS = {
    "class": "c",
    "meta": "m",
    "ignore": "i",
    "weight": "i",
    "w": "i",
    "c": "c",
    "m": "m",
    "i": "i",
    "": "",
}
_MARKED = re.compile(r"(?=[^#])([cmi]?)[CDTS]?#(?=.)")


def orange_header(top: list[list[str]]) -> tuple[int, dict[int, str]]:
    """How many rows under the first of these are Orange's own, and the roles that it gives some columns."""
    if len(top) > 2 and _are_types(top[1]):
        words = [cell.strip().partition(" ")[0] for cell in top[2]]
        # A row that gives no role is empty, and already gone.
        has_flags = all(word in _FLAGS or "=" in word for word in words)
        count, flags = 1 + has_flags, [_FLAGS.get(word, "") for word in words if has_flags]
    else:
        count, flags = (
            0,
            [mark[1] if (mark := _MARKED.match(cell)) else "" for row in top[:1] for cell in row],
        )
    roles = {}
    for column, flag in enumerate(flags[: len(top[0])] if top else ()):
        if flag == "c":
            roles[column] = "label"
        elif flag == "i" or (flag and "c" in flags and role(unmarked(top[0][column])) == "label"):
            roles[column] = "aside"
    return count, roles


def unmarked(heading: str) -> str:
    """The name in a heading such as "cD#species"."""
    return heading[mark.end() :] if (mark := _MARKED.match(heading)) else heading


def _are_types(cells: list[str]) -> bool:
    """A discrete column may list its values instead. A few c's alone could be the names of spectra."""
    words = [cell.strip() for cell in cells if cell.strip()]
    is_typed = "continuous" in words or words.count("c") > max(0.8 * len(words), 8)
    return is_typed and 2 * sum(word not in _TYPES for word in words) < len(words)

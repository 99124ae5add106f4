"""``jaxraman inspect``."""

from typing import TYPE_CHECKING, Any

import jaxraman as jr
from jaxraman.cli.printing import counted, say, say_table
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import describe, say_rows
from jaxraman.errors import listed

if TYPE_CHECKING:
    from jaxraman.spectra import Spectra


def inspect(data: Data, reading: Reading) -> None:
    """Show the axis, classes, groups and suspect spectra."""
    spectra = reading.read(data)
    names: Any = spectra.names
    say(f"Read {describe(spectra)}.")
    say(f"Names: {listed(names, 3)}.")
    if spectra.coordinates is not None:
        say(f"Positions: {counted(spectra.coordinates.shape[1], 'coordinate', 'coordinates')} a spectrum.")
    _say_classes_and_groups(spectra)
    suspects = {kind: rows for kind, rows in jr.io.suspects(spectra).items() if len(rows)}
    say("Suspect spectra:" if suspects else "No suspect spectra.")
    say_table([kind, f"{len(rows):,}", listed(names[rows], 3)] for kind, rows in suspects.items())


def _say_classes_and_groups(spectra: "Spectra") -> None:
    from jaxraman.spectra.labels import encode_labels

    nothing = [-1] * len(spectra)
    (classes, codes), (groups, units) = (
        encode_labels(nothing if values is None else values) for values in (spectra.labels, spectra.groups)
    )
    if len(groups):
        say(f"Groups: {listed(groups)}.")
    if not len(classes):
        if spectra.targets is None:
            say("No labels. See --labels, --label-column, --folders and --target.")
        return
    rows = []
    for code, name in [*enumerate(classes), (-1, "(unlabelled)")]:
        if len(own := units[codes == code]):
            spread = len(set(own[own >= 0].tolist()))
            rows.append([name, counted(len(own)), counted(spread, "group", "groups") if spread else ""])
    say("Classes:")
    say_rows(rows)

"""The DATA argument and the options of `jaxraman.read`, defined once for every command."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jaxraman as jr
from jaxraman.cli.printing import counted, say
from jaxraman.errors import listed

if TYPE_CHECKING:
    from jaxraman.spectra import Spectra

Data = Annotated[list[str], Argument(metavar="DATA", help="Files, folder trees or globs of spectra.")]
Text = str | None
_PARTS = (
    ("labels", "class", "classes"),
    ("groups", "group", "groups"),
    ("instruments", "instrument", "instruments"),
)


@dataclass(frozen=True)
class Reading:
    """How to read DATA. A command with a parameter ``reading: Reading`` gets these as its last options."""

    labels: Annotated[
        Text, Option(metavar="FILE", help="A sheet of names with labels, groups or amounts.")
    ] = None
    folders: Annotated[
        Text, Option(metavar="LEVELS", help="What folder levels mean, such as label/group; or none.")
    ] = None
    layout: Annotated[Text, Option(metavar="rows|columns|long", help="Where a table has its spectra.")] = None
    label_column: Annotated[
        Text, Option(metavar="NAME", help="The labels' heading, or position from 1; or none.")
    ] = None
    group_column: Annotated[Text, Option(metavar="NAME", help="The same for groups.")] = None
    target: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column of measured amounts; repeat it for several.")
    ] = None
    dataset: Annotated[Text, Option(metavar="NAME", help="The worksheet, array or block to read.")] = None
    axis: Annotated[
        Text, Option(metavar="FILE|FIRST:LAST", help="The axis, for spectra saved without one.")
    ] = None
    unit: Annotated[Text, Option(metavar="TEXT", help="The unit of the axis, such as cm-1 or nm.")] = None
    laser: Annotated[
        float | None, Option(metavar="NM", help="The laser line, to turn nanometres into Raman shift.")
    ] = None
    raman_shift: Annotated[
        bool, Option("--raman-shift", help="The same, by the laser line that each file records.")
    ] = False
    delimiter: Annotated[Text, Option(metavar="CHAR", help="Between cells; or tab or space.")] = None
    decimal: Annotated[Text, Option(metavar="CHAR", help="The decimal mark.")] = None
    encoding: Annotated[Text, Option(metavar="NAME", help="The text encoding, such as shift_jis.")] = None

    def read(self, data: Sequence[str]) -> "Spectra":
        """The spectra in `data`, having printed what they are taken to be, and on what grounds."""
        options = asdict(self)
        spectra = jr.read(data, targets=options.pop("target"), **options)
        for line in _decisions(spectra):
            say(line)
        return spectra

    def inputs(self, data: Sequence[str]) -> list[Path]:
        """Every file that `read` may open."""
        sides = [Path(side).expanduser() for side in (self.labels, self.axis) if side is not None]
        return [*jr.io.source_files(data), *sides]


def _decisions(spectra: "Spectra") -> Iterator[str]:
    from jaxraman.spectra.labels import as_text

    for part, one, many in _PARTS:
        if (values := getattr(spectra, part)) is None:
            continue
        counts = Counter(as_text(values).tolist())
        without = f"; {counted(count)} without" if (count := counts.pop(None, 0)) else ""
        each = (
            "" if part == "groups" else f": {listed((f'{v} ({n:,})' for v, n in sorted(counts.items())), 12)}"
        )
        what = f"{counted(len(counts), one, many)}{each}{without}"
        yield f"{part.capitalize()} from {spectra.origins[part]}. {what}."
    if spectra.targets is not None:
        units = spectra.targets.attrs.get("units", {})
        spans = (
            f"{name} ({each.min():g} to {each.max():g}{f' {units[name]}' if name in units else ''}, "
            f"for {counted(int(each.count()))})"
            for name, each in spectra.targets.items()
        )
        yield f"Targets from {spectra.origins['targets']}: {listed(spans, 12)}."
    if spectra.groups is None and spectra.origins.keys() & {"labels", "targets"}:
        yield "No groups. If several spectra come from one sample, see --group-column and --folders."


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as typer should see it: with the fields of `Reading` in place of its `reading`."""
    own = dict(inspect.signature(command).parameters)
    if own.pop("reading", None) is None:
        return command
    shared = inspect.signature(Reading).parameters
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own.values(), *shared.values())]

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        reading = Reading(**{name: given.pop(name) for name in shared})
        command(reading=reading, **given)

    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread

"""Options that several commands share."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option


def ending_in(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """An option's callback that refuses a file name which would belie the file's contents."""

    def check(path: Path | None) -> Path | None:
        if path is not None and path.suffix.lower() not in suffixes:
            raise BadParameter(f"the name must end in {' or '.join(suffixes)}.")
        return path and path.expanduser()

    return check


def output_option(metavar: str, help: str, *suffixes: str) -> Any:
    """``-o``, for a file with one of `suffixes`."""
    return Option(
        "-o", "--output", metavar=metavar, help=help, callback=ending_in(*suffixes) if suffixes else None
    )


Model = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Table = Annotated[Path, output_option("OUT.csv", "The table to write.", ".csv")]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result on one machine.")
]
Steps = Annotated[
    int | None, Option(min=1, metavar="N", help="Training steps of each network, in place of its default.")
]
Devices = Annotated[
    str | None, Option(metavar="N|all", help="How many of JAX's devices to use; one if not given.")
]
Report = Annotated[
    Path | None,
    Option(
        metavar="FILE.html", help="Also write a self-contained report.", callback=ending_in(".html", ".htm")
    ),
]
STEPS_HELP = "A recipe (raman, scdc, endotoxin, gnne), none, or steps such as 'Crop(400, 1800), ArPLS, SNV'."
Preprocessing = Annotated[str | None, Option(metavar="STEPS", help=f"{STEPS_HELP}  [default: raman]")]


def device_choice(devices: str | None) -> int | str | None:
    """The text of ``--devices`` as an estimator takes it."""
    return int(devices) if devices is not None and devices.isdecimal() else devices


def command_line(context: Context) -> str:
    """What to type to run this command again."""
    return shlex.join(["jaxraman", *context.obj])

"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result on one machine.")
]
Steps = Annotated[
    int | None, Option(min=1, metavar="N", help="Training steps of each network, in place of its default.")
]
Devices = Annotated[
    str | None, Option(metavar="N|all", help="How many of JAX's devices to use; one if not given.")
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a self-contained HTML report.")]


def device_choice(devices: str | None) -> int | str | None:
    """The text of ``--devices`` as an estimator takes it."""
    return int(devices) if devices is not None and devices.isdecimal() else devices

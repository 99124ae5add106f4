"""``jaxraman adapt``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import jaxraman as jr
from jaxraman.cli.options import Model, output_option
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import describe, matched_to, say_written
from jaxraman.errors import InputError


def adapt(
    model: Model,
    data: Data,
    output: Annotated[Path, output_option("MODEL", "The new model file to write.")],
    reading: Reading,
) -> None:
    """Move a model to another instrument.

    DATA is about ten known samples measured there, with their labels or with the model's targets.
    """
    check_outputs([output], [model, *reading.inputs(data)])
    fitted = jr.load(model)
    if not hasattr(fitted, "adapt"):
        raise InputError(
            f"Only a model from jaxraman fit can be adapted, and {model} is a {type(fitted).__name__}."
        )
    standards = replace(reading, target=reading.target or getattr(fitted, "target_names_", None)).read(data)
    say(f"Read {describe(standards)}.")
    moved = fitted.adapt(matched_to(fitted, standards))
    say(moved.summary_)
    jr.save(moved, output)
    say_written(output)

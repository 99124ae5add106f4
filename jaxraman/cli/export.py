"""``jaxraman export``."""

from pathlib import Path
from typing import Annotated

import jaxraman as jr
from jaxraman.cli.options import Model, output_option
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import say
from jaxraman.cli.results import say_written


def export(
    model: Model,
    output: Annotated[Path, output_option("FILE", "The file to write, such as model.jaxexport.")],
) -> None:
    """Write a saved model as a program that needs only JAX."""
    check_outputs([output], [model])
    fitted = jr.load(model)
    jr.export(fitted, output)
    first, last = (fitted[0], fitted[-1]) if hasattr(fitted, "named_steps") else (fitted, fitted)
    span = (
        ""
        if first.axis_ is None
        else f", ascending from {first.axis_[0]:g} to {first.axis_[-1]:g} {first.unit_}"
    )
    say(f"It takes float32 spectra of {first.n_features_in_:,} points on the model's axis{span}.")
    if (columns := getattr(last, "classes_", getattr(last, "target_names_", None))) is not None:
        say(f"Its columns are {', '.join(map(str, columns))}.")
    say_written(output)

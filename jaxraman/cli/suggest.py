"""``jaxraman suggest``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import jaxraman as jr
from jaxraman.cli.options import Model, output_option
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import say, say_table
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import matched_to, result_table, say_written
from jaxraman.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from jaxraman.spectra import Spectra


def suggest(
    model: Model,
    data: Data,
    reading: Reading,
    output: Annotated[Path | None, output_option("OUT.csv", "Also write them as a table.", ".csv")] = None,
    count: Annotated[int, Option("-n", "--count", min=1, metavar="N", help="How many.")] = 20,
) -> None:
    """List the unlabelled spectra most worth labelling next."""
    check_outputs([output], [model, *reading.inputs(data)])
    fitted = jr.load(model)
    table = suggestions(fitted, matched_to(fitted, reading.read(data)), count)
    if not len(table):
        raise InputError(
            "Every spectrum has a label already; if those are not labels, see --folders and --label-column."
        )
    say("Most worth labelling next, the most useful first:")
    say_suggestions(table)
    if output is not None:
        jr.io.write_table(table, output)
        say_written(output)


def suggestions(model: Any, spectra: "Spectra", count: int) -> "pd.DataFrame":
    """Up to `count` unlabelled spectra, with the model's guess at each."""
    chosen = spectra[jr.suggest(model, spectra, count)]
    guesses = jr.identify(model, chosen)[["best_guess", "confidence"]].round(6) if len(chosen) else {}
    return result_table(chosen, guesses, with_labels=False)


def say_suggestions(table: "pd.DataFrame") -> None:
    """Print the result of `suggestions`."""
    say_table([row.name, f"perhaps {row.best_guess} ({row.confidence:.0%})"] for row in table.itertuples())

"""``jaxraman preprocess``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jaxraman as jr
from jaxraman._runtime.atomic import atomic_write
from jaxraman.cli.options import Preprocessing, ending_in, output_option
from jaxraman.cli.outputs import check_outputs, check_outside
from jaxraman.cli.printing import say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import describe, say_written
from jaxraman.cli.steps import DropSuspects, chosen_preprocessing, files_named_in, without_suspects


def preprocess(
    data: Data,
    output: Annotated[
        Path, output_option("OUT", "A .csv, .npz or .parquet file.", ".csv", ".npz", ".parquet")
    ],
    reading: Reading,
    preprocessing: Preprocessing = None,
    drop_suspects: DropSuspects = False,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE.png",
            help="Also draw class means, before and after.",
            callback=ending_in(".png", ".svg", ".pdf"),
        ),
    ] = None,
) -> None:
    """Despike, remove baselines and scale, into one file."""
    check_outputs([output, plot], [*reading.inputs(data), *files_named_in(preprocessing)])
    check_outside(output, data)
    spectra = reading.read(data)
    say(f"Read {describe(spectra)}.")
    spectra = without_suspects(spectra) if drop_suspects else spectra
    recipe = chosen_preprocessing(preprocessing, spectra.shape[1], reading)
    cleaned = recipe.fit_transform(spectra)
    say(f"Steps: {', '.join(map(repr, recipe.get_params()['steps'])) or 'none'}.")
    jr.write(cleaned, output)
    if plot is not None:
        with atomic_write(plot) as stream:
            figure = jr.report.plot_preprocessing(spectra, cleaned)[0].figure
            figure.savefig(stream, format=plot.suffix[1:].lower(), dpi=150)  # type: ignore[union-attr]
    say_written(output, plot)

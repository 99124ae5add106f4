"""``jaxraman preprocess``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jaxraman as jr
from jaxraman._runtime.atomic import atomic_write
from jaxraman.cli.options import Preprocessing, ending_in, output_option
from jaxraman.cli.outputs import check_outside
from jaxraman.cli.printing import say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import say_written
from jaxraman.cli.steps import DropSuspects, chosen_preprocessing, read_for_steps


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
    check_outside(output, data)
    spectra = read_for_steps(data, reading, preprocessing, drop_suspects, [output, plot])
    recipe = chosen_preprocessing(preprocessing, spectra.shape[1], reading)
    cleaned = recipe.fit_transform(spectra)
    say(f"Steps: {', '.join(map(repr, recipe.get_params()['steps'])) or 'none'}.")
    jr.write(cleaned, output)
    if plot is not None:
        with atomic_write(plot) as stream:
            figure = jr.report.plot_preprocessing(spectra, cleaned)[0].figure
            figure.savefig(stream, format=plot.suffix[1:].lower(), dpi=150)  # type: ignore[union-attr]
    say_written(output, plot)

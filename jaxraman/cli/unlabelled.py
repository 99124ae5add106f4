"""``jaxraman cluster`` and ``jaxraman embed``, which need no labels."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import jaxraman as jr
from jaxraman.cli.options import (
    Devices,
    Preprocessing,
    Report,
    Seed,
    Steps,
    Table,
    command_line,
    device_choice,
)
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import embedding_columns, result_table, resumable, say_counts, say_written
from jaxraman.cli.steps import DropSuspects, chosen_preprocessing, read_for_steps

if TYPE_CHECKING:
    from jaxraman.spectra import Spectra

Save = Annotated[Path | None, Option(metavar="MODEL", help="Also save the model, for jaxraman predict.")]


def cluster(
    context: Context,
    data: Data,
    clusters: Annotated[
        int, Option("-k", "--clusters", min=1, metavar="K", help="How many clusters to find.")
    ],
    output: Table,
    reading: Reading,
    save: Save = None,
    report: Report = None,
    preprocessing: Preprocessing = None,
    drop_suspects: DropSuspects = False,
    steps: Steps = None,
    devices: Devices = None,
    seed: Seed = 0,
) -> None:
    """Sort spectra into K clusters, without labels."""
    spectra = read_for_steps(data, reading, preprocessing, drop_suspects, [output, save, report])
    recipe = chosen_preprocessing(preprocessing, spectra.shape[1], reading)
    model = jr.SCDCClustering(
        clusters, preprocessing=recipe, steps=steps, devices=device_choice(devices), random_state=seed
    )
    found = _fit(model, model.fit_predict, spectra, output, save)
    table = result_table(spectra, {"cluster": found})
    jr.io.write_table(table, output)
    say_counts(table["cluster"], "cluster ")
    if report is not None:
        jr.report.cluster_report(model, spectra, report, command=command_line(context))
    say_written(output, save, report)


def embed(
    context: Context,
    data: Data,
    output: Table,
    reading: Reading,
    dimensions: Annotated[int, Option(min=1, metavar="N", help="Coordinates a spectrum.")] = 2,
    save: Save = None,
    report: Report = None,
    preprocessing: Preprocessing = None,
    drop_suspects: DropSuspects = False,
    steps: Steps = None,
    devices: Devices = None,
    seed: Seed = 0,
) -> None:
    """Map spectra to a few dimensions, like beside like."""
    spectra = read_for_steps(data, reading, preprocessing, drop_suspects, [output, save, report])
    recipe = chosen_preprocessing(preprocessing, spectra.shape[1], reading)
    model = jr.GNNE(
        dimensions, preprocessing=recipe, steps=steps, devices=device_choice(devices), random_state=seed
    )
    points = _fit(model, model.fit_transform, spectra, output, save)
    jr.io.write_table(result_table(spectra, embedding_columns(points)), output)
    if report is not None:
        jr.report.embed_report(model, spectra, report, command=command_line(context))
    say_written(output, save, report)


def _fit(
    model: Any,
    fit: Callable[["Spectra"], Any],
    spectra: "Spectra",
    output: Path,
    save: Path | None,
) -> Any:
    with resumable(output):
        found = fit(spectra)
    if save is not None:
        jr.save(model, save)
    return found

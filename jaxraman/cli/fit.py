"""``jaxraman fit``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Context, Option

import jaxraman as jr
from jaxraman.cli.options import (
    STEPS_HELP,
    Devices,
    Report,
    Seed,
    Steps,
    command_line,
    device_choice,
    ending_in,
    output_option,
)
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import note, say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import describe, resumable, rounded, say_validation, say_written
from jaxraman.cli.steps import chosen_preprocessing
from jaxraman.cli.suggest import say_suggestions, suggestions
from jaxraman.errors import InputError, listed

_SUGGESTED = 5
HeldOut = Annotated[
    Path | None,
    Option(metavar="FILE.csv", help="Also write the held-out predictions.", callback=ending_in(".csv")),
]


class Method(StrEnum):
    AUTO = "auto"
    SCDC = "scdc"
    RAMANNET = "ramannet"


def fit(
    context: Context,
    data: Data,
    output: Annotated[Path, output_option("MODEL", "The model file to write, such as model.jaxraman.")],
    reading: Reading,
    method: Annotated[Method, Option(help="auto blends both networks and a linear model.")] = Method.AUTO,
    folds: Annotated[int, Option(min=0, metavar="N", help="Folds of the printed score; 0 skips it.")] = 5,
    repeats: Annotated[int, Option(min=1, metavar="N", help="How many times to deal the folds.")] = 1,
    held_out: HeldOut = None,
    report: Report = None,
    preprocessing: Annotated[str, Option(metavar="STEPS", help=f"{STEPS_HELP} auto chooses.")] = "auto",
    steps: Steps = None,
    devices: Devices = None,
    seed: Seed = 0,
) -> None:
    """Train and score a model of classes, on few or all labels; or of amounts, with --target."""
    if folds == 1:
        raise BadParameter("it takes 2 or more, or 0 for no score.", param_hint="'--folds'")
    if held_out and not folds:
        raise BadParameter("with --folds 0 nothing is held out.", param_hint="'--held-out'")
    check_outputs([output, held_out, report], reading.inputs(data))
    spectra = reading.read(data)
    say(f"Read {describe(spectra)}.")
    if is_amounts := spectra.targets is not None and (bool(reading.target) or spectra.labels is None):
        model = _regressor(method, preprocessing, steps, devices, seed)
    else:
        model = jr.AutoClassifier(steps=steps, devices=device_choice(devices), random_state=seed)
        if method != Method.AUTO:
            model.set_params(models=(method.value,))
        if preprocessing != "auto":
            model.set_params(preprocessing=chosen_preprocessing(preprocessing, spectra.shape[1]))
    from jaxraman.features.prepared import Prepared

    with resumable(output):
        say(model.fit(prepared := Prepared(spectra)).summary_)
        validation = _validated(model, prepared, folds, repeats, seed) if folds else None
        jr.save(model, output)
    if held_out and validation:
        jr.io.write_table(rounded(validation.predictions), held_out)
    if is_amounts:
        _say_suspects(validation)
    elif len(worth_labelling := suggestions(model, spectra, _SUGGESTED)):
        say("Most worth labelling next (jaxraman suggest lists more):")
        say_suggestions(worth_labelling)
    if report is not None:
        jr.report.fit_report(model, spectra, report, validation, command=command_line(context))
    say_written(output, held_out if validation else None, report)


def _regressor(method: Method, preprocessing: str, steps: int | None, devices: str | None, seed: int) -> Any:
    if method != Method.AUTO or preprocessing != "auto":
        raise InputError(
            "--method and --preprocessing are for classes; for amounts both are chosen by the fit. "
            "To crop or clean the spectra first, use jaxraman preprocess."
        )
    if steps or devices:
        note("--steps and --devices were not used, as a model of amounts trains no network.")
    say("These are amounts, not classes, so a regressor is fitted.")
    return jr.AutoRegressor(random_state=seed)


def _say_suspects(validation: Any) -> None:
    if validation and len(suspects := validation.suspects()):
        names = (f"{row.sample} ({row.target})" for row in suspects.itertuples())
        say(f"Predicted far worse than the rest, so check their reference values: {listed(names)}.")


def _validated(model: Any, spectra: Any, folds: int, repeats: int, seed: int) -> Any:
    try:
        validation = jr.validate(model, spectra, folds, seed, repeats)
    except jr.evaluation.UntestableError as error:
        say(str(error))
        return None
    say_validation(validation)
    return validation

"""``jaxraman fit``."""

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
from jaxraman.cli.printing import note, say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import resumable, rounded, say_validation, say_written
from jaxraman.cli.steps import DropSuspects, chosen_preprocessing, read_for_steps
from jaxraman.cli.suggest import say_suggestions, suggestions
from jaxraman.errors import InputError, listed

_SUGGESTED = 5
_METHOD_HELP = "auto chooses; or scdc, ramannet, pls-da, pls or another method that compare can name."
HeldOut = Annotated[
    Path | None,
    Option(metavar="FILE.csv", help="Also write the held-out predictions.", callback=ending_in(".csv")),
]


def fit(
    context: Context,
    data: Data,
    output: Annotated[Path, output_option("MODEL", "The model file to write, such as model.jaxraman.")],
    reading: Reading,
    method: Annotated[str, Option(metavar="NAME", help=_METHOD_HELP)] = "auto",
    folds: Annotated[int, Option(min=0, metavar="N", help="Folds of the printed score; 0 skips it.")] = 5,
    repeats: Annotated[int, Option(min=1, metavar="N", help="How many times to deal the folds.")] = 1,
    held_out: HeldOut = None,
    report: Report = None,
    preprocessing: Annotated[str, Option(metavar="STEPS", help=f"{STEPS_HELP} auto chooses.")] = "auto",
    drop_suspects: DropSuspects = False,
    steps: Steps = None,
    devices: Devices = None,
    seed: Seed = 0,
) -> None:
    """Train and score a model of classes, on few or all labels; or of amounts, with --target."""
    if folds == 1:
        raise BadParameter("it takes 2 or more, or 0 for no score.", param_hint="'--folds'")
    if held_out and not folds:
        raise BadParameter("with --folds 0 nothing is held out.", param_hint="'--held-out'")
    spectra = read_for_steps(data, reading, preprocessing, drop_suspects, [output, held_out, report])
    if is_amounts := spectra.targets is not None and (bool(reading.target) or spectra.labels is None):
        say("These are amounts, not classes, so a regressor is fitted.")
    model = _unfitted(method.strip().lower(), is_amounts, seed)
    takes = model.get_params(deep=False)
    if preprocessing != "auto" and "preprocessing" not in takes:
        raise InputError(
            f"{type(model).__name__} chooses its own preprocessing; to crop or clean the spectra first, "
            "use jaxraman preprocess."
        )
    if preprocessing != "auto" or (not is_amounts and takes["preprocessing"] is None):
        text = None if preprocessing == "auto" else preprocessing
        model.set_params(preprocessing=chosen_preprocessing(text, spectra.shape[1], reading))
    given = {"steps": steps, "devices": device_choice(devices)}
    model.set_params(**{name: value for name, value in given.items() if name in takes and value is not None})
    from jaxraman.features.prepared import Prepared

    with resumable(output):
        model.fit(prepared := Prepared(spectra))
        say(getattr(model, "summary_", f"Fitted {method}."))
        if (steps or devices) and not any(
            hasattr(m, "history_") for m in getattr(model, "members_", [model])
        ):
            note("--steps and --devices are for networks, and the model has none; see --method.")
        validation = _validated(model, prepared, folds, repeats, seed) if folds else None
        jr.save(model, output)
    if held_out and validation:
        jr.io.write_table(rounded(validation.predictions), held_out)
    if is_amounts:
        _say_suspects(validation)
    elif isinstance(model, jr.AutoClassifier) and len(
        worth_labelling := suggestions(model, spectra, _SUGGESTED)
    ):
        say("Most worth labelling next (jaxraman suggest lists more):")
        say_suggestions(worth_labelling)
    if report is not None:
        jr.report.fit_report(model, spectra, report, validation, command=command_line(context))
    say_written(output, held_out if validation else None, report)


def _unfitted(method: str, is_amounts: bool, seed: int) -> Any:
    """A method that `AutoClassifier` can blend is fitted in one, which calibrates it and finds unknowns."""
    from jaxraman.auto.candidates import MODELS

    if method in MODELS and not is_amounts:
        return jr.AutoClassifier(models=(method,), random_state=seed)
    if method == "auto":
        return (jr.AutoRegressor if is_amounts else jr.AutoClassifier)(random_state=seed)
    from jaxraman.evaluation.catalogue import CATALOGUE

    task = "regress" if is_amounts else "classify"
    entries = {name.removesuffix("-regressor"): each for name, each in CATALOGUE.items() if each.task == task}
    if (entry := entries.get(method.removesuffix("-regressor"))) is None:
        kind = "amounts" if is_amounts else "classes"
        raise InputError(f"For {kind}, --method takes {', '.join(entries)}; not {method!r}.")
    return entry.make(random_state=seed)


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

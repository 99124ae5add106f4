"""``jaxraman predict``."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import jaxraman as jr
from jaxraman.cli.options import Model, Report, Table, command_line
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import counted, note, say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import (
    describe,
    embedding_columns,
    matched_to,
    result_table,
    rounded,
    say_cells,
    say_counts,
    say_validation,
    say_written,
)
from jaxraman.errors import InputError, ReadError, listed

if TYPE_CHECKING:
    from jaxraman.spectra import Spectra


@dataclass(frozen=True)
class _Request:
    """What was asked of `predict`."""

    model: Any
    spectra: "Spectra"
    output: Path
    report: Path | None
    coverage: float | None
    per_group: bool
    false_alarms: float | None
    command: str


def predict(
    context: Context,
    model: Model,
    data: Data,
    output: Table,
    reading: Reading,
    coverage: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add sets that hold the true class this often; for amounts, 0.9."),
    ] = None,
    per_group: Annotated[bool, Option("--per-group", help="One answer a sample or patient.")] = False,
    false_alarms: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Of known classes, how much may be called unknown; about 0.01 if not given."
        ),
    ] = None,
    report: Report = None,
) -> None:
    """Identify or quantify spectra with a saved model.

    Those unlike its training spectra are unknown, or get no amount. If they have labels or amounts, the model
    is scored on them. A model saved by cluster or embed gives that table.
    """
    check_outputs([output, report], [model, *reading.inputs(data)])
    fitted = jr.load(model)
    spectra = _read(fitted, data, reading)
    say(f"Read {describe(spectra)}.")
    asked = output, report, coverage, per_group, false_alarms, command_line(context)
    request = _Request(fitted, matched_to(fitted, spectra), *asked)
    if false_alarms is not None and not hasattr(fitted, "predict_proba"):
        raise InputError(f"--false-alarms needs a classifier, which {model} is not.")
    from jaxraman._runtime.blocks import largest_chunks

    # Fitting has left these programs in the cache. A lone spectrum's are quicker to make, and a paper's
    # network takes longer to run on the padding than to compile.
    with largest_chunks() if len(spectra) > 1 and hasattr(fitted, "adapt") else nullcontext():
        if hasattr(fitted, "predict_proba"):
            _identify(request)
        elif hasattr(fitted, "target_names_"):
            _quantify(request)
        elif coverage is not None or per_group:
            raise InputError(
                f"--coverage and --per-group need a classifier or regressor, which {model} is not."
            )
        else:
            _place(request, model)
    say_written(output, report)


def _read(model: Any, data: list[str], reading: Reading) -> "Spectra":
    """The spectra, with the amounts of a regressor's targets if they have them all."""
    if hasattr(model, "target_names_") and not reading.target:
        with suppress(ReadError):
            return replace(reading, target=model.target_names_).read(data)
    return reading.read(data)


def _identify(request: _Request) -> None:
    from jaxraman.evaluation.external import score_answers

    model, spectra = request.model, request.spectra
    identify = partial(jr.identify, model, spectra, request.coverage, false_alarms=request.false_alarms)
    samples = identify(groups=_samples(spectra)) if request.per_group else None
    answers = identify()
    table = result_table(spectra, answers, with_labels=False) if samples is None else samples
    jr.io.write_table(rounded(table), request.output)
    say_counts(table["label"])
    if "reason" in table and len(reasons := table["reason"][table["reason"] != ""]):
        say("Why unknown:")
        say_counts(reasons)
    if validation := score_answers(model.classes_, answers, spectra):
        say_validation(validation)
    if request.report:
        jr.report.predict_report(model, spectra, request.report, answers, samples, command=request.command)


def _quantify(request: _Request) -> None:
    from jaxraman.evaluation.amount_results import COVERAGE
    from jaxraman.evaluation.external import amount_cells, score_amounts

    model, spectra = request.model, request.spectra
    coverage = COVERAGE if request.coverage is None else request.coverage
    samples = jr.quantify(model, spectra, coverage, _samples(spectra)) if request.per_group else None
    answers = jr.quantify(model, spectra, coverage)
    table = result_table(spectra, answers, with_labels=False) if samples is None else samples
    jr.io.write_table(rounded(table), request.output)
    if cells := amount_cells(model, answers, coverage):
        say_cells(cells)
    if count := int((answers["novelty"] > 1).sum()):
        say(
            f"Outside what the model has seen, and given no amount: {count:,} of {counted(len(answers))}. "
            "For another instrument, see jaxraman adapt."
        )
    if validation := score_amounts(model, answers, spectra, coverage):
        say_validation(validation)
    if request.report:
        write = jr.report.predict_report
        write(model, spectra, request.report, answers, samples, coverage=coverage, command=request.command)


def _place(request: _Request, path: Path) -> None:
    model, spectra = request.model, request.spectra
    if is_clusterer := hasattr(model, "predict"):
        table = result_table(spectra, {"cluster": model.predict(spectra)})
        say_counts(table["cluster"], "cluster ")
    elif isinstance(points := model.transform(spectra), jr.Spectra):
        raise InputError(f"{path} holds only preprocessing, so it has nothing to predict with.")
    else:
        table = result_table(spectra, embedding_columns(points))
    jr.io.write_table(table, request.output)
    if request.report:
        write = jr.report.cluster_report if is_clusterer else jr.report.embed_report
        write(model, spectra, request.report, command=request.command)


def _samples(spectra: "Spectra") -> Any:
    from jaxraman.spectra.samples import sample_names

    if spectra.groups is None:
        raise InputError(
            "--per-group needs groups, and none were read; name their column with --group-column, "
            "or give --folders group if each folder is a sample."
        )
    names = sample_names(spectra)
    if split := dict.fromkeys(
        name for name, group in zip(names, spectra.groups, strict=True) if str(name) != str(group)
    ):
        note(f"A group in several folders, or with several labels, gets an answer for each: {listed(split)}.")
    return names

"""``jaxraman predict``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import jaxraman as jr
from jaxraman.cli.options import Model, Table
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import say
from jaxraman.cli.reading import Data, Reading
from jaxraman.cli.results import (
    describe,
    embedding_columns,
    matched_to,
    result_table,
    say_counts,
    say_written,
)
from jaxraman.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from jaxraman.spectra import Spectra


def predict(
    model: Model,
    data: Data,
    output: Table,
    reading: Reading,
    coverage: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add sets that hold the true class this often, such as 0.9."),
    ] = None,
    per_group: Annotated[bool, Option("--per-group", help="One answer a sample or patient.")] = False,
) -> None:
    """Identify spectra with a saved model.

    Those unlike its training spectra are unknown. A model saved by cluster or embed gives that table.
    """
    check_outputs([output], [model, *reading.inputs(data)])
    fitted = jr.load(model)
    spectra = reading.read(data)
    say(f"Read {describe(spectra)}.")
    spectra = matched_to(fitted, spectra)
    from jaxraman._runtime.blocks import (
        largest_chunks,  # loads JAX, which a refused output path need not wait for
    )

    # These are the programs that fitting has left in the cache.
    with largest_chunks():
        table = _answers(fitted, model, spectra, coverage, per_group)
    jr.io.write_table(table, output)
    if "confidence" in table:
        say_counts(table["label"])
    elif "cluster" in table:
        say_counts(table["cluster"], "cluster ")
    say_written(output)


def _answers(
    fitted: Any, path: Path, spectra: "Spectra", coverage: float | None, per_group: bool
) -> "pd.DataFrame":
    if hasattr(fitted, "predict_proba"):
        return _identified(fitted, spectra, coverage, per_group)
    if coverage is not None or per_group:
        raise InputError(f"--coverage and --per-group need a classifier, and {path} is not one.")
    if hasattr(fitted, "predict"):
        return result_table(spectra, {"cluster": fitted.predict(spectra)})
    if isinstance(points := fitted.transform(spectra), jr.Spectra):
        raise InputError(f"{path} holds only preprocessing, so it has nothing to predict with.")
    return result_table(spectra, embedding_columns(points))


def _identified(model: Any, spectra: "Spectra", coverage: float | None, per_group: bool) -> "pd.DataFrame":
    if per_group and spectra.groups is None:
        raise InputError(
            "--per-group needs groups, and none were read; name their column with --group-column, "
            "or give --folders group if each folder is a sample."
        )
    answers = jr.identify(model, spectra, coverage, spectra.groups if per_group else None)
    answers = answers.round({name: 6 for name in answers if name.startswith(("confidence", "novelty", "p_"))})
    return answers if per_group else result_table(spectra, answers, with_labels=False)

"""What several commands print and write about spectra and models."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jaxraman as jr
from jaxraman.cli.printing import counted, note, say, say_table
from jaxraman.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from jaxraman.spectra import Spectra

_MOST_ROWS_SHOWN = 40


def describe(spectra: "Spectra") -> str:
    """Such as "60 spectra of 600 points, 600 to 1800 cm-1"."""
    span = (
        "with no axis"
        if spectra.unit == "index"
        else f"{spectra.axis[0]:g} to {spectra.axis[-1]:g} {spectra.unit}"
    )
    return f"{counted(len(spectra))} of {spectra.shape[1]:,} points, {span}"


def say_rows(rows: list[list[Any]]) -> None:
    """Print a table, or the start of a long one."""
    say_table(rows[:_MOST_ROWS_SHOWN])
    if len(rows) > _MOST_ROWS_SHOWN:
        say(f"  and {len(rows) - _MOST_ROWS_SHOWN:,} more")


def say_counts(column: "pd.Series", prefix: str = "") -> None:
    """Print how often each value occurs, the commonest first."""
    say_rows([[f"{prefix}{value}", f"{count:,}"] for value, count in column.value_counts().items()])


def say_scores(validation: Any) -> None:
    """Print held-out scores beside the baseline's, under the sentences that say how they were got."""
    say(validation.protocol)
    rows = [["jaxraman", validation.score]]
    if getattr(validation, "baseline_probabilities", None) is not None:
        rows.append(["logistic regression", validation.baseline])
    if getattr(validation, "baseline_predicted", None) is not None:
        rows.append(["tuned PLS", validation.baseline])
    say_table(rows)


def say_validation(validation: Any) -> None:
    """Print the scores and each class's or target's, by spectrum and then, if that differs, by sample."""
    levels = [validation]
    if (samples := validation.by_sample) is not None and len(samples.rows) < len(validation.rows):
        levels.append(samples)
    for level in levels:
        say_scores(level)
        say_cells(level.cells())


def say_cells(cells: list[dict[str, str]]) -> None:
    """Print rows of cells under their headings."""
    say_table([list(cells[0]), *(list(row.values()) for row in cells)])


def say_written(*paths: Path | None) -> None:
    say(f"Wrote {', '.join(str(path) for path in paths if path is not None)}.")


def result_table(spectra: "Spectra", results: Any, with_labels: bool = True) -> "pd.DataFrame":
    """A row a spectrum: its name, the columns of `results`, then its label, group and position if known."""
    import pandas as pd

    from jaxraman.io.merging import as_text

    known: dict[str, Any] = {"group": spectra.groups}
    if with_labels and spectra.labels is not None:
        known = {"label": as_text(spectra.labels), **known}
    if spectra.coordinates is not None:
        known |= zip("xyz", spectra.coordinates.T, strict=False)
    columns = {"name": spectra.names, **results, **known}
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


def rounded(table: "pd.DataFrame") -> "pd.DataFrame":
    """`table` with its probabilities and novelty to six places, and its predicted amounts to six figures."""
    targets = [name for name in table if f"{name}_low" in table and f"{name}_high" in table]
    amounts = [f"{name}{end}" for name in targets for end in ("", "_low", "_high")]
    table = table.assign(**{name: [float(f"{each:.6g}") for each in table[name]] for name in amounts})
    return table.round({name: 6 for name in table if str(name).startswith(("confidence", "novelty", "p_"))})


def embedding_columns(points: Any) -> dict[str, Any]:
    """``(spectra, dimensions)`` coordinates under the headings dimension_1, dimension_2 and so on."""
    return {f"dimension_{index}": column for index, column in enumerate(points.T, 1)}


def matched_to(model: Any, spectra: "Spectra") -> "Spectra":
    """`spectra` on the model's axis, point for point, if either of the two has no axis of its own."""
    first = model[0] if hasattr(model, "named_steps") else model
    if first.axis_ is None or "index" not in (spectra.unit, first.unit_):
        return spectra
    if spectra.shape[1] != len(first.axis_):
        raise InputError(
            f"The spectra have {spectra.shape[1]} points and the model takes {len(first.axis_)}; "
            "without an axis on both sides they cannot be resampled (see --axis)."
        )
    if spectra.unit == "index" != first.unit_:
        note(
            f"The spectra have no axis, so they were taken to run from {first.axis_[0]:g} to "
            f"{first.axis_[-1]:g} {first.unit_}, as the model's do."
        )
    return spectra.replace(axis=first.axis_, unit=first.unit_)


@contextmanager
def resumable(output: Path) -> Iterator[None]:
    """Let the fits in this block keep checkpoints beside `output`, until the block has ended well."""
    target = output.resolve()
    folder = target.with_name(f".{target.name[:100]}.checkpoints")
    if folder.is_dir():
        note("An earlier run was cut short; this one resumes from it if the data and options are the same.")
    with jr.training.checkpointing(folder):
        yield
    shutil.rmtree(folder, ignore_errors=True)  # what runs with other options left there

"""Writing spectra and tables of results."""

import csv
from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.atomic import atomic_write
from jaxraman._runtime.blocks import row_blocks
from jaxraman._runtime.threads import workers
from jaxraman.errors import InputError
from jaxraman.io.axes import default_unit
from jaxraman.io.escaping import escape, literal
from jaxraman.io.sources import PathLike
from jaxraman.io.tables.headings import TARGET_MARK, with_unit
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import UNLABELLED, as_text, is_labelled, missing_marks

if TYPE_CHECKING:
    import pandas as pd

_VALUES_A_TASK = 2**17
_TASKS_IN_MEMORY = 64


def write(spectra: Spectra, path: PathLike) -> None:
    """Save spectra so that `read` gives them back whole. An existing file is replaced only on success.

    Args:
        spectra: what to save.
        path: ends in ".csv" or ".parquet" for a spectrum a row, where labels become text, or in ".npz".
    """
    writer = _WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_WRITERS)}.")
    with atomic_write(path) as stream:
        writer(spectra, stream)


def write_table(frame: "pd.DataFrame", path: PathLike) -> None:
    """Save a table of results, without its index, as CSV in which text such as "=1+1" stays text."""

    def safe(cell: Any) -> Any:
        return escape(cell) if isinstance(cell, str) else cell

    table = frame.rename(columns=safe)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "fiubmM":
            cells = table.iloc[:, position].astype(object)
            if any(escape(text) != text for text in {cell for cell in cells if isinstance(cell, str)}):
                table.isetitem(position, cells.map(safe))
    with atomic_write(path) as stream:
        # With these line ends, a cell that holds either character is quoted.
        table.to_csv(stream, index=False, lineterminator="\r\n", errors="backslashreplace")


def _described(spectra: Spectra) -> dict[str, NDArray[Any]]:
    """The columns that precede the intensities. There is always a name, so the layout is never in doubt."""
    empty = np.full(len(spectra), None)
    columns = {"name": empty if spectra.names is None else as_text(spectra.names)}
    for heading, values in (
        ("label", spectra.labels),
        ("group", spectra.groups),
        ("instrument", spectra.instruments),
    ):
        if values is not None:
            columns[heading] = as_text(values)
    columns |= {TARGET_MARK + heading: values for heading, values in _targets(spectra).items()}
    if spectra.coordinates is not None:
        for index, values in enumerate(spectra.coordinates.T):
            columns["xyz"[index] if index < 3 else f"coordinate{index + 1}"] = values
    if spectra.unit != default_unit(spectra.axis):
        columns["axis_unit"] = np.full(len(spectra), spectra.unit, object)
    return columns


def _targets(spectra: Spectra) -> dict[str, NDArray[np.float64]]:
    if spectra.targets is None:
        return {}
    units = spectra.targets.attrs.get("units", {})
    return {with_unit(str(name), units.get(name)): each.to_numpy() for name, each in spectra.targets.items()}


def _as_cells(values: NDArray[Any], is_name: bool) -> list[Any]:
    """A column for CSV, in which a class called "NA" is marked so that it is not read as none."""
    if values.dtype != object:
        return ["" if value != value else value for value in values.tolist()]
    marks = set() if is_name else missing_marks(set(values) - {None})
    return [text and (literal(text) if text in marks else escape(text)) for text in values]


def _write_csv(spectra: Spectra, stream: BinaryIO) -> None:
    columns = _described(spectra)
    as_line = csv.writer(SimpleNamespace(write=lambda line: line.encode(errors="backslashreplace"))).writerow
    stream.write(as_line([*columns, *spectra.axis.tolist()]))
    described = [_as_cells(values, heading == "name") for heading, values in columns.items()]
    for *cells, numbers in zip(*described, _lines_of_numbers(spectra.intensity), strict=True):
        start = as_line([*cells, ""])
        stream.write(start.removesuffix(b"\r\n") + numbers + b"\r\n")


def _lines_of_numbers(intensity: NDArray[Any]) -> Iterator[bytes]:
    """Each row, in the fewest digits that give its values back."""
    import pyarrow as arrow
    from pyarrow import compute

    def lines(rows: NDArray[Any]) -> list[bytes]:
        values = arrow.array(rows.astype(np.float64 if rows.itemsize > 4 else np.float32, order="C").ravel())
        cells = arrow.ListArray.from_arrays(range(0, rows.size + 1, rows.shape[1]), values.cast("string"))
        return compute.binary_join(cells, ",").cast("binary").to_pylist()

    tasks = list(row_blocks(intensity, _VALUES_A_TASK))
    with workers(len(tasks)) as each:
        for batch in batched(tasks, _TASKS_IN_MEMORY):
            yield from chain.from_iterable(each(lines, batch))


def _write_parquet(spectra: Spectra, stream: BinaryIO) -> None:
    import pyarrow as arrow
    from pyarrow import parquet

    described = _described(spectra)
    columns = {
        name: arrow.array(each, arrow.string() if each.dtype == object else None)
        for name, each in described.items()
    }
    intensity = spectra.intensity.astype(np.result_type(spectra.intensity, np.float32), copy=False)
    columns |= zip(map(repr, spectra.axis.tolist()), intensity.T, strict=True)
    parquet.write_table(arrow.table(columns), stream, use_dictionary=list(described))


def _write_npz(spectra: Spectra, stream: BinaryIO) -> None:
    arrays: dict[str, Any] = {"intensity": spectra.intensity, "axis": spectra.axis, "unit": spectra.unit}
    for name in ("label", "group", "name", "instrument"):
        if (values := getattr(spectra, f"{name}s")) is not None:
            arrays[name] = _without_objects(values)
    if spectra.labels is not None:  # Its presence tells the reader that the text "-1" is a class here.
        arrays["labelled"] = is_labelled(spectra.labels)
    if spectra.coordinates is not None:
        arrays["coordinates"] = spectra.coordinates
    if targets := _targets(spectra):
        arrays |= {"target": np.column_stack(list(targets.values())), "target_names": np.array(list(targets))}
    np.savez(stream, allow_pickle=False, **arrays)


def _without_objects(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype != object:
        return values
    texts = as_text(values)
    if any(isinstance(value, str) for value in values):
        return np.array([text or "" for text in texts], str)
    return np.array([value if text else UNLABELLED for value, text in zip(values, texts, strict=True)])


_WRITERS = {".csv": _write_csv, ".npz": _write_npz, ".parquet": _write_parquet}

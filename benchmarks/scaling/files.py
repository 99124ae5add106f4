"""The readers and writers."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import jaxraman as jr
from benchmarks import table
from benchmarks.scaling.sample import Sample
from benchmarks.scaling.watching import Work
from benchmarks.timing import fastest

_TEXT_VALUES, _SLOW_VALUES = 10**8, 2 * 10**6
_ARRAY_VALUES = 2**28


def _written(spectra: jr.Spectra, path: Path) -> None:
    jr.write(spectra, path)


def _columns(spectra: jr.Spectra, path: Path) -> None:
    heading = ",".join(["shift", *(f"s{index}" for index in range(len(spectra)))])
    np.savetxt(path, np.vstack([spectra.axis, spectra.intensity]).T, "%.7g", ",", header=heading, comments="")


def _long(spectra: jr.Spectra, path: Path) -> None:
    """A map as WiRE exports it."""
    with path.open("w") as file:
        file.write("#X\t\t#Y\t\t#Wave\t\t#Intensity\n")
        for index, row in enumerate(spectra.intensity):
            file.write(_lines(spectra.axis, row, f"{index % 50:.6f}\t{index // 50:.6f}\t"))


def _folder(spectra: jr.Spectra, path: Path) -> None:
    for index, (label, row) in enumerate(zip(spectra.labels, spectra.intensity, strict=True)):
        (path / f"class{label}").mkdir(parents=True, exist_ok=True)
        (path / f"class{label}" / f"{index}.txt").write_text(_lines(spectra.axis, row))


def _jcamp(spectra: jr.Spectra, path: Path) -> None:
    path.mkdir()
    axis = spectra.axis
    heading = (
        "##TITLE=simulated\n##JCAMP-DX=4.24\n##DATA TYPE=RAMAN SPECTRUM\n##XUNITS=1/CM\n"
        f"##FIRSTX={axis[0]}\n##LASTX={axis[-1]}\n##NPOINTS={len(axis)}\n##XYDATA=(X++(Y..Y))\n"
    )
    for index, row in enumerate(spectra.intensity.round().astype(int)):
        lines = [
            " ".join([f"{axis[first]:.4f}", *map(str, row[first : first + 10].tolist())])
            for first in range(0, len(axis), 10)
        ]
        (path / f"{index}.jdx").write_text(heading + "\n".join(lines) + "\n##END=\n")


def _lines(axis: Any, row: Any, start: str = "") -> str:
    return "".join(f"{start}{x:.6f}\t{y:.6f}\n" for x, y in zip(axis.tolist(), row.tolist(), strict=True))


def _excel(spectra: jr.Spectra, path: Path) -> None:
    import pandas as pd

    pd.DataFrame(spectra.intensity, columns=spectra.axis).to_excel(path, index_label="name")


def _matlab(spectra: jr.Spectra, path: Path) -> None:
    from scipy.io import savemat

    savemat(path, {"intensity": spectra.intensity, "axis": spectra.axis})


def _hdf5(spectra: jr.Spectra, path: Path) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file["intensity"], file["axis"] = spectra.intensity, spectra.axis


# The file's name, what makes it, and the most values that people keep in that form.
_FORMS: dict[str, tuple[str, Callable[[jr.Spectra, Path], None], float]] = {
    "CSV in rows": ("rows.csv", _written, _TEXT_VALUES),
    "CSV in columns": ("columns.csv", _columns, _TEXT_VALUES),
    "a map as long text": ("long.txt", _long, 4 * 10**7),
    "a folder of text": ("texts", _folder, _TEXT_VALUES),
    "a folder of JCAMP-DX": ("jcamp", _jcamp, 4 * 10**7),
    "Excel": ("rows.xlsx", _excel, _SLOW_VALUES),
    "Parquet": ("rows.parquet", _written, _ARRAY_VALUES),
    "MATLAB": ("arrays.mat", _matlab, _ARRAY_VALUES),
    "HDF5": ("arrays.h5", _hdf5, math.inf),
    ".npz": ("arrays.npz", _written, math.inf),
}


def _make(form: str, sample: Sample) -> None:
    name, make, _ = _FORMS[form]
    make(sample.spectra(), sample.folder / name)


def _read(form: str, sample: Sample) -> Callable[[], Any]:
    return partial(jr.read, sample.folder / _FORMS[form][0])


def _read_array(sample: Sample) -> Callable[[], Any]:
    return partial(jr.read, sample.array(), axis=sample.folder / "axis.npy")


def _write(form: str, sample: Sample) -> Callable[[], Any]:
    return partial(jr.write, sample.spectra(), sample.folder / _FORMS[form][0])


WORKS = {
    **{f"read {form}": Work(partial(_read, form), partial(_make, form), _FORMS[form][2]) for form in _FORMS},
    "read .npy": Work(_read_array),
    **{
        f"write {form}": Work(partial(_write, form), most_values=most)
        for form, (_, make, most) in _FORMS.items()
        if make is _written
    },
}


def instrument_rows(folder: Path) -> Iterator[tuple[str, ...]]:
    """For each reader, the slowest of the files in `folder` that it reads."""
    from jaxraman.io.formats import reader_for

    times: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if reader := reader_for(path):
            with suppress(jr.JaxramanError), warnings.catch_warnings(action="ignore"):
                (seconds,) = fastest([partial(jr.read, path)], 5)
                times[reader].append((seconds, path.stat().st_size))
    for reader, own in sorted(times.items()):
        yield reader, str(len(own)), table.duration(max(own)[0]), f"{max(own)[1] / 1e3:,.0f} kB"

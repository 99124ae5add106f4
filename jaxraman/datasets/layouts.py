"""Parsers for the published files. Checksums fix their layouts, so nothing is detected here."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.spectra import Spectra

# In the order of Bacteria-ID's class numbers.
_STRAINS = (
    "C. albicans", "C. glabrata", "K. aerogenes", "E. coli 1", "E. coli 2", "E. faecium", "E. faecalis 1",
    "E. faecalis 2", "E. cloacae", "K. pneumoniae 1", "K. pneumoniae 2", "P. mirabilis", "P. aeruginosa 1",
    "P. aeruginosa 2", "MSSA 1", "MSSA 3", "MRSA 1 (isogenic)", "MRSA 2", "MSSA 2", "S. enterica",
    "S. epidermidis", "S. lugdunensis", "S. marcescens", "S. pneumoniae 2", "S. pneumoniae 1", "S. sanguinis",
    "Group A Strep.", "Group B Strep.", "Group C Strep.", "Group G Strep.",
)  # fmt: skip
_MEASURED_TWICE = {"Suspected": range(16, 22)}  # every other serum subject has three spectra


def bacteria_id(intensity: Path, classes: Path, axis: Path) -> Spectra:
    """NumPy files, all of floats; the axis descends."""
    labels = np.array(_STRAINS)[np.load(classes).astype(int)]
    return Spectra(np.load(intensity, mmap_mode="r"), np.load(axis), labels)


def marine_pathogens(path: Path) -> Spectra:
    """No header; a row is a spectrum on an even axis, then its strain from 0."""
    table = np.loadtxt(path, delimiter=",", encoding="utf-8-sig")
    labels = [f"SX-{int(strain) + 1}" for strain in table[:, -1]]
    return Spectra(table[:, :-1], np.linspace(600, 1800, table.shape[1] - 1), labels)


def numbered_samples(path: Path) -> Spectra:
    """Coffee and olive oil: header rows of sample numbers, class codes and class names."""
    spectra, (samples, _, labels) = _columns(path, 3)
    return spectra.replace(labels=labels, groups=samples)


def fresh_meat(path: Path) -> Spectra:
    """A header of names such as FreshPork_SupplierA_Sample1_RunB."""
    spectra, (names,) = _columns(path, 1)
    return spectra.replace(
        labels=[name.split("_")[0].removeprefix("Fresh") for name in names],
        groups=[name.rsplit("_", 1)[0] for name in names],
    )


def fruit_purees(path: Path) -> Spectra:
    """A header of class names."""
    spectra, (labels,) = _columns(path, 1)
    return spectra.replace(labels=labels)


def covid_serum(covid: Path, suspected: Path, healthy: Path, axis: Path) -> Spectra:
    """A file a class and a column a spectrum, with each subject's columns side by side."""
    paths = {"COVID-19": covid, "Suspected": suspected, "Healthy": healthy}
    tables = {label: np.loadtxt(path).T for label, path in paths.items()}
    labels, groups = [], []
    for label, table in tables.items():
        subjects = np.arange(1, len(table) + 1)
        repeats = np.where(np.isin(subjects, _MEASURED_TWICE.get(label, ())), 2, 3)
        labels += [label] * len(table)
        groups += [f"{label}_{subject:02}" for subject in np.repeat(subjects, repeats)[: len(table)]]
    return Spectra(np.vstack(list(tables.values())), np.loadtxt(axis), labels, groups)


def _columns(path: Path, n_header_rows: int) -> tuple[Spectra, NDArray[Any]]:
    """A CSV file with the axis in its first column and a spectrum in each other, and its header cells."""
    header = np.loadtxt(path, str, delimiter=",", max_rows=n_header_rows, ndmin=2, encoding="utf-8")
    table = np.loadtxt(path, delimiter=",", skiprows=n_header_rows, encoding="utf-8")
    return Spectra(table[:, 1:].T, table[:, 0]), np.strings.strip(header[:, 1:])

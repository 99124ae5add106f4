"""The data sets named on the command line, read and preprocessed once."""

from collections.abc import Sequence
from pathlib import Path

from sklearn.model_selection import StratifiedGroupKFold

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.evaluation import Holdout
from jaxraman.spectra.labels import encode_labels, is_labelled

DataSet = jr.Spectra | Holdout


def load(source: str) -> jr.Spectra:
    """The labelled spectra of a file, a folder or a public name, such as "coffee" or "bacteria_id:test"."""
    name, _, split = source.partition(":")
    public = name in jr.datasets.NAMES and not Path(source).exists()
    spectra = jr.datasets.load(name, split or None) if public else jr.read(source)
    if spectra.labels is None or not is_labelled(spectra.labels).any():
        raise InputError(f"{source} has no labels, and the experiments are scored against labels.")
    return spectra


def named(sources: Sequence[str]) -> dict[str, str]:
    """Each source by its name in the tables: its stem, unless another has the same."""
    stems = [Path(source).stem for source in sources]
    return {
        stem if stem and stems.count(stem) == 1 else source: source
        for stem, source in zip(stems, sources, strict=True)
    }


def preprocess(spectra: jr.Spectra, recipe: str) -> jr.Spectra:
    """The named recipes treat each spectrum alone, so applying one before the split leaks nothing."""
    return spectra if recipe == "none" else jr.preprocessing.recipe(recipe).fit_transform(spectra)


def labelled(spectra: jr.Spectra) -> jr.Spectra:
    """The spectra that have a class."""
    return spectra[is_labelled(spectra.labels)]


def one_split(data: DataSet, folds: int) -> tuple[jr.Spectra, jr.Spectra]:
    """Training and test spectra for a figure: the fixed split, or one fold that keeps each group whole."""
    if isinstance(data, Holdout):
        return data.train, data.test
    spectra = labelled(data)
    units = jr.io.duplicate_ids(spectra.intensity) if spectra.groups is None else spectra.groups.astype(str)
    splitter = StratifiedGroupKFold(min(folds, len(set(units))), shuffle=True, random_state=0)
    train, test = next(splitter.split(spectra.intensity, encode_labels(spectra.labels)[1], units))
    return spectra[train], spectra[test]

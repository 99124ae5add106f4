"""The data sets named on the command line, read and preprocessed once."""

import jaxraman as jr
from jaxraman.errors import InputError
from jaxraman.evaluation import Holdout, thin_labels
from jaxraman.evaluation.problems import loaded
from jaxraman.spectra.folds import make_folds
from jaxraman.spectra.labels import encode_labels, is_labelled

DataSet = jr.Spectra | Holdout


def load(source: str) -> jr.Spectra:
    """The labelled spectra of a file, a folder or a public name, such as "coffee" or "bacteria_id:test"."""
    spectra = loaded(source)
    if spectra.labels is None or not is_labelled(spectra.labels).any():
        raise InputError(f"{source} has no labels, and the experiments are scored against labels.")
    return spectra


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
    splits = make_folds(spectra.intensity, encode_labels(spectra.labels)[1], spectra.groups, folds).splits
    if not splits:
        raise InputError("No spectra can be held out, because fewer than two classes have two samples each.")
    return spectra[splits[0][0]], spectra[splits[0][1]]


def random_split(spectra: jr.Spectra, test_share: float) -> Holdout:
    """A random share of each class to test on, whatever the groups: the papers' protocol, which flatters."""
    spectra = spectra.replace(groups=None)
    trained = is_labelled(thin_labels(spectra.labels, 1 - test_share, 0)) | ~is_labelled(spectra.labels)
    return Holdout(spectra[trained], spectra[~trained])

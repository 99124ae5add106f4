"""Which spectra may be pooled into one answer."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxraman.spectra.container import Spectra
from jaxraman.spectra.folds import group_units, words_of
from jaxraman.spectra.labels import is_labelled


def sample_names(spectra: Spectra) -> NDArray[Any]:
    """The groups of `spectra`, split where one lies in several folders of its name or has several labels.

    Folds keep cancer/patient1 with healthy/patient1, who may be one person; an average of them is neither.

    >>> names = ["a/p1/x.txt", "b/p1/x.txt", "b/p2/x.txt"]
    >>> list(sample_names(Spectra([[0], [1], [2]], [9], groups=["p1", "p1", "p2"], names=names)))
    ['a/p1', 'b/p1', 'p2']
    """
    samples = np.array(spectra.groups, object)
    named = np.flatnonzero(group_units(samples, np.arange(len(samples)))[1])

    def split(parts: list[Any]) -> None:
        kinds = pd.Series(parts, dtype=object).groupby(pd.factorize(samples[named])[0]).transform("nunique")
        samples[named] = [
            part if count > 1 and part is not None else whole
            for whole, part, count in zip(samples[named], parts, kinds, strict=True)
        ]

    if spectra.names is not None:
        split([_folder(str(spectra.names[row]), str(samples[row])) for row in named])
    if spectra.labels is not None:
        known = is_labelled(spectra.labels)
        split([f"{spectra.labels[row]}/{samples[row]}" if known[row] else None for row in named])
    return samples


def _folder(name: str, group: str) -> str | None:
    """The path in `name` down to the folder that is called as `group` is."""
    folders, wanted = name.split("/")[:-1], words_of(group.rpartition("/")[2])
    depth = next((depth for depth, folder in enumerate(folders, 1) if words_of(folder) == wanted), 0)
    return "/".join(folders[:depth]) or None

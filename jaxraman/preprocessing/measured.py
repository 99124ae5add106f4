"""Spectra that are a step's settings: a blank, a standard, a reference or an interferent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxraman.spectra import Spectra
from jaxraman.spectra.columns import axis_in_headings


class Measured(dict[str, Any]):
    """One spectrum's "intensity", "axis" and "unit": plain data, which a model file can hold."""

    def __repr__(self) -> str:
        return f"<spectrum of {self['axis'][0]:g}-{self['axis'][-1]:g} {self['unit']}>"


def as_setting(given: Any) -> Any:
    """Spectra that carry an axis as their `Measured` median, which has no spikes; anything else as it is."""
    if type(given) is dict and given.keys() == {"intensity", "axis", "unit"}:  # from a model file
        return Measured(given)
    if (axis := axis_in_headings(getattr(given, "columns", getattr(given, "index", None)))) is not None:
        given = Spectra(given, axis)
    if isinstance(given, Spectra) and len(given):
        return Measured(
            intensity=np.median(given.intensity, 0).astype(float), axis=given.axis, unit=given.unit
        )
    return given


def as_named_settings(given: Any) -> Any:
    """The same for a dict of spectra by name, or for `Spectra`, whose labels or names tell them apart."""
    if isinstance(given, Spectra):
        known = (names for names in (given.labels, given.names, np.arange(len(given))) if names is not None)
        names = next(known).astype(str)
        given = {name: given[names == name] for name in dict.fromkeys(names.tolist())}
    if isinstance(given, list | tuple) and any(isinstance(each, Spectra) for each in given):
        given = dict(enumerate(given))
    if not isinstance(given, Mapping):
        return given
    named = {name: as_setting(each) for name, each in given.items()}
    # scikit-learn's `clone` wants the very object back.
    return given if all(named[name] is given[name] for name in named) else named

"""Spectra with their axis, their labels and their folds, and the checks on an estimator's input."""

from jaxraman.spectra.container import Spectra, check_covers, has_axis, interpolate

__all__ = ["Spectra", "check_covers", "has_axis", "interpolate"]

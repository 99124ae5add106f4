"""Simulated spectra, and public data sets by name."""

from jaxraman.datasets.simulated_bacteria import class_bands, simulate
from jaxraman.datasets.simulated_mixtures import simulate_mixtures

__all__ = ["class_bands", "simulate", "simulate_mixtures"]

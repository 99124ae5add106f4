"""Preprocessing steps: scikit-learn transformers that run batched and compiled, in bounded memory."""

from jaxraman.preprocessing.axis import Crop, Resample
from jaxraman.preprocessing.blank import SubtractBlank
from jaxraman.preprocessing.calibrate import Calibrate
from jaxraman.preprocessing.despike import Despike
from jaxraman.preprocessing.gaussian_lorentzian import GaussianLorentzian
from jaxraman.preprocessing.polynomial import EMSC, Polynomial
from jaxraman.preprocessing.recipes import RECIPES, Recipe, recipe
from jaxraman.preprocessing.scaling import SNV, MeanNorm, MinMax, PeakNorm, VectorNorm
from jaxraman.preprocessing.smoothing import SavitzkyGolay
from jaxraman.preprocessing.whittaker import AirPLS, ArPLS, AsLS

__all__ = [
    "EMSC",
    "RECIPES",
    "SNV",
    "AirPLS",
    "ArPLS",
    "AsLS",
    "Calibrate",
    "Crop",
    "Despike",
    "GaussianLorentzian",
    "MeanNorm",
    "MinMax",
    "PeakNorm",
    "Polynomial",
    "Recipe",
    "Resample",
    "SavitzkyGolay",
    "SubtractBlank",
    "VectorNorm",
    "recipe",
]

"""The estimators and preprocessing steps, through the library."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import jaxraman as jr
from benchmarks.scaling.sample import CLASSES, Sample
from benchmarks.scaling.watching import Work

_ESTIMATORS: dict[str, Callable[[], Any]] = {
    "LinearClassifier": lambda: jr.LinearClassifier(),
    "SCDC": lambda: jr.SCDC(random_state=0),
    "SCDCClustering": lambda: jr.SCDCClustering(CLASSES, random_state=0),
    "RamanNet": lambda: jr.RamanNet(random_state=0),
    "GNNE": lambda: jr.GNNE(random_state=0),
    "NeuralClassifier": lambda: jr.NeuralClassifier(random_state=0),
    "NeuralClusterer": lambda: jr.NeuralClusterer(n_clusters=CLASSES, random_state=0),
    "AutoClassifier": lambda: jr.AutoClassifier(random_state=0),
}
_STEPS: dict[str, tuple[Any, ...]] = {
    "Crop": (600, 1600),
    "Resample": (512,),
    "PeakNorm": (1004,),
    "GaussianLorentzian": (((600, 640), (1700, 1800)),),
    "recipe": ("raman",),
} | dict.fromkeys(
    (
        *("Despike", "SavitzkyGolay", "SNV", "MinMax", "MeanNorm", "VectorNorm", "EMSC", "Polynomial"),
        *("AsLS", "ArPLS", "AirPLS"),
    ),
    (),
)


def _fit(name: str, sample: Sample) -> Callable[[], Any]:
    return partial(_ESTIMATORS[name]().fit, sample.spectra())


def _process(name: str, sample: Sample) -> Callable[[], Any]:
    return partial(getattr(jr.preprocessing, name)(*_STEPS[name]).fit_transform, sample.spectra())


def _predict(sample: Sample) -> Callable[[], Any]:
    return partial(jr.load(sample.model()).predict, sample.spectra())


def _predict_one(sample: Sample) -> Callable[[], Any]:
    return partial(jr.load(sample.model()).predict, sample.spectra()[0])


def _identify(sample: Sample) -> Callable[[], Any]:
    return partial(jr.identify, jr.load(sample.model()), sample.spectra(), coverage=0.9)


def _suggest(sample: Sample) -> Callable[[], Any]:
    return partial(jr.suggest, jr.load(sample.model()), sample.spectra(), y=np.full(sample.count, -1))


ESTIMATORS = {f"{name} fit": Work(partial(_fit, name)) for name in _ESTIMATORS}
LOADED = {
    "AutoClassifier predict": Work(_predict, Sample.model),
    "AutoClassifier predict, one spectrum": Work(_predict_one, Sample.model),
    "jr.identify": Work(_identify, Sample.model),
    "jr.suggest": Work(_suggest, Sample.model),
}
STEPS = {name: Work(partial(_process, name)) for name in _STEPS}

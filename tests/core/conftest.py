import numpy as np
import pytest

import jaxraman as jr


def easy_spectra(classes=3, each=20, points=64, seed=0):
    """Simulated: one band a class on a shared one, in four groups a class."""
    rng = np.random.default_rng(seed)
    axis = np.linspace(600, 1800, points)
    codes = np.repeat(np.arange(classes), each)
    centres = np.linspace(800, 1600, classes)[codes, None]
    intensity = np.exp(-(((axis - centres) / 70) ** 2)) + 2 * np.exp(-(((axis - 1100) / 90) ** 2))
    intensity += rng.normal(0, 0.05, intensity.shape)
    labels = np.array([f"class {code}" for code in codes], dtype=object)
    return jr.Spectra(intensity, axis, labels, groups=4 * codes + np.arange(len(codes)) % 4)


@pytest.fixture(scope="session")
def make_easy():
    return easy_spectra


@pytest.fixture(scope="session")
def easy():
    return easy_spectra()


# Every fit of 50 steps or more shares one compilation.
QUICK = {
    "SCDC": lambda **changes: jr.SCDC(**{"steps": 100, "random_state": 0} | changes),
    "RamanNet": lambda **changes: jr.RamanNet(**{"steps": 100, "random_state": 0} | changes),
    "SCDCClustering": lambda **changes: jr.SCDCClustering(3, **{"steps": 100, "random_state": 0} | changes),
    "GNNE": lambda **changes: jr.GNNE(**{"steps": 100, "random_state": 0} | changes),
    "AutoClassifier": lambda **changes: jr.AutoClassifier(**{"steps": 50, "random_state": 0} | changes),
    "LinearClassifier": jr.LinearClassifier,
}


@pytest.fixture(scope="session", params=QUICK)
def quick(request):
    """Makes each public estimator in turn, set to train briefly."""
    return QUICK[request.param]


@pytest.fixture(scope="session")
def fitted(quick, easy):
    return quick().fit(easy)


@pytest.fixture(scope="session")
def answers():
    """The numbers behind a model's answers."""

    def of(model, X):
        name = next(name for name in ("predict_proba", "transform", "embed") if hasattr(model, name))
        return getattr(model, name)(X)

    return of

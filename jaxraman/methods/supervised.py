"""SCDC's network trained on the labelled spectra alone."""

from jax import Array

from jaxraman.methods.labelled import Labelled
from jaxraman.methods.views import TwoViews
from jaxraman.training import TrainingSet


class SupervisedMethod(TwoViews, Labelled):
    """Cross-entropy on weak views of `labelled_batch` spectra: what unlabelled spectra must improve on."""

    # The noise that the contrasts need would only handicap this baseline.
    noise: float = 0.1

    def sample(self, key: Array, data: TrainingSet) -> tuple[Array, Array]:
        x, labels = super().sample(key, data)
        return self.split(x)[2], labels

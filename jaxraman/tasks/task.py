"""What estimators and sweeps ask of a task."""

from collections.abc import Callable
from typing import Any, ClassVar

from jax.tree_util import Partial
from numpy.typing import NDArray

from jaxraman import losses
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import Folds

#: A pytree that takes a model's outputs to its answers, in NumPy or JAX.
Head = Callable[[Any], Any]


class Task:
    """A kind of prediction. It holds no state: what it learns of the targets, the model keeps.

    Attributes:
        name: as a sweep's table has it.
        output: which of a network's `Outputs` the head takes.
        loss: of a network's logits and a batch of targets.
    """

    name: ClassVar[str]
    output: ClassVar[str] = "logits"
    loss: ClassVar[Callable[..., Any]] = staticmethod(losses.cross_entropy)

    def targets(self, model: Any, X: Any, y: Any, count: int) -> tuple[NDArray[Any] | None, dict[str, Any]]:
        """What `model` is to learn of `count` spectra, if anything, and its attributes, with `n_outputs_`."""
        return None, {"n_outputs_": 0}

    def head(self, model: Any) -> Head:
        """The last stage of the fitted model's predictor."""
        return Partial(unchanged)

    def decide(self, model: Any, answers: NDArray[Any]) -> NDArray[Any]:
        """What `predict` gives for the predictor's answers."""
        raise NotImplementedError

    def truth(self, spectra: Spectra) -> NDArray[Any]:
        """What answers are scored against, a row a spectrum."""
        raise NotImplementedError

    def known(self, truth: NDArray[Any]) -> NDArray[Any]:
        """Which rows of `truth` say anything."""
        raise NotImplementedError

    def folds(self, intensity: Any, truth: NDArray[Any], groups: Any, count: int = 5, seed: int = 0) -> Folds:
        """Up to `count` splits that let nothing of a test spectrum into training."""
        raise NotImplementedError

    def scores(self, model: Any, X: Any, truth: NDArray[Any], answers: Any = None) -> dict[str, float]:
        """Of anyone's estimator on the spectra that ``X()`` gives; or of ours, from its `answers`."""
        raise NotImplementedError


def unchanged[T](outputs: T) -> T:
    """The head of a model whose outputs are its answers."""
    return outputs

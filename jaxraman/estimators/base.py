"""The one base of every estimator: input and targets go in, and a `Predictor` comes out."""

from collections.abc import Callable
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from jaxraman.errors import InputError
from jaxraman.features.prepared import Prepared
from jaxraman.model.predictor import Predictor
from jaxraman.spectra.checking import SpectralEstimator
from jaxraman.tasks.task import Task

# Beside the estimator, not on it, so that models stay plain data for `clone`, `save` and joblib.
_BUILT: WeakKeyDictionary["Estimator", dict[str, Predictor]] = WeakKeyDictionary()


def _task_is(*names: str) -> Callable[["Estimator"], bool]:
    return lambda estimator: estimator.task.name in names


class Estimator(SpectralEstimator):
    """A scikit-learn face for a task. A subclass gives `task`, `_learn` and `_predictor`.

    `fit` takes `Prepared` spectra too, whose preprocessing and features it then shares with other fits.
    """

    task: ClassVar[Task]
    #: The attribute that a fit sets last, and only if it has succeeded.
    _result: ClassVar[str] = "weights_"

    n_outputs_: int

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the spectra `X`. Where labels or amounts are used, `y` defaults to those of `Spectra`."""
        prepared = Prepared.of(X)
        self._learn(prepared, self._begin(prepared, y))
        return self

    def predictor(self) -> Predictor:
        """The model as a pytree and a pure function of raw ``(spectra, points)`` intensities on `axis_`."""
        return self._built("answers", self._predictor)

    def preprocess(self, block: NDArray[Any]) -> NDArray[np.float32]:
        """Rows on the fitted axis, after this model's preprocessing; a blend's first, if it has several."""
        return self.predictor().steps[0].run(block).astype(np.float32, copy=False)

    @available_if(_task_is("classify"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """``(spectra, classes)`` probabilities; only `AutoClassifier` calibrates them."""
        return self._run(self.predictor(), X)

    @available_if(_task_is("classify", "cluster", "regress"))
    def predict(self, X: Any) -> NDArray[Any]:
        """Each spectrum's likeliest class, its cluster or its amounts."""
        return self.task.decide(self, self._run(self.predictor(), X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._result)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.task.name == "regress"
        return tags

    def _fit_to_score(self, X: Any, y: Any) -> Self:
        """`fit`, less anything that the answers do not need, for a model that is scored and dropped."""
        return self.fit(X, y)

    def _proba_to_score(self, part: Prepared) -> NDArray[Any]:
        """`predict_proba` of a subset of the spectra that `_fit_to_score` had another subset of."""
        return self.predict_proba(part.X)

    def _learn(self, prepared: Prepared, targets: Any) -> None:
        """Set the fitted attributes, from what `Task.targets` gives."""
        raise NotImplementedError

    def _predictor(self) -> Predictor:
        """Put the predictor together from the fitted attributes."""
        raise NotImplementedError

    def _begin(self, prepared: Prepared, y: Any) -> Any:
        """Forget any earlier fit, remember the axis, and give the task's targets."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        _BUILT.pop(self, None)
        intensity, axis = prepared.checked(getattr(self, "preprocessing", None))
        if len(intensity) < 2:
            raise InputError(
                f"{type(self).__name__} needs at least 2 spectra, but got n_samples={len(intensity)}."
            )
        targets, learnt = self.task.targets(self, prepared.X, y, len(intensity))
        self.__dict__.update(axis | learnt)
        return targets

    def _built(self, name: str, build: Callable[[], Predictor]) -> Predictor:
        built = _BUILT.setdefault(self, {})
        if name not in built:
            self._check_fitted()
            built[name] = build()
        return built[name]

    def _run(self, predictor: Predictor, X: Any) -> Any:
        """The predictor's answers for any input, checked and put on the model's axis; or for a traced one."""
        if isinstance(X, jax.core.Tracer):
            return predictor(X)
        # A step may drop or mend a value that is not finite, which else shows in the answers.
        shows_faults = not any(step.kernels for step in predictor.steps)
        parts = self._map_input(X.X if isinstance(X, Prepared) else X, predictor.run, shows_faults)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

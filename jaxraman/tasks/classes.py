"""Predicting a class."""

from typing import Any

import numpy as np
from jax.tree_util import Partial
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from jaxraman.errors import InputError
from jaxraman.spectra import Spectra, has_axis
from jaxraman.spectra.folds import Folds, make_folds
from jaxraman.spectra.labels import are_amounts, as_labels, encode_labels
from jaxraman.tasks.class_scores import classification_scores
from jaxraman.tasks.task import Head, Task


class Classes(Task):
    """Class indices, -1 for an unlabelled spectrum, to probabilities.

    If `signed`, labels that are all -1 or +1 are two classes, as they are where every spectrum has a label.
    """

    name = "classify"

    def __init__(self, signed: bool = False) -> None:
        self.signed = signed

    def targets(self, model: Any, X: Any, y: Any, count: int) -> tuple[NDArray[Any] | None, dict[str, Any]]:
        classes, codes = class_codes(X, y, count, self.signed)
        return codes, {"classes_": classes, "n_outputs_": len(classes)}

    def head(self, model: Any) -> Head:
        return Partial(softmax)

    def decide(self, model: Any, answers: NDArray[Any]) -> NDArray[Any]:
        return model.classes_[answers.argmax(axis=1)]

    def truth(self, spectra: Spectra) -> NDArray[Any]:
        if spectra.labels is None:
            raise InputError("The spectra have no labels, and methods are scored against labels.")
        return class_codes(spectra, None, len(spectra), signed=True)[1]

    def known(self, truth: NDArray[Any]) -> NDArray[Any]:
        return truth >= 0

    def folds(self, intensity: Any, truth: NDArray[Any], groups: Any, count: int = 5, seed: int = 0) -> Folds:
        return make_folds(intensity, truth, groups, count, seed)

    def scores(self, model: Any, X: Any, truth: NDArray[Any], answers: Any = None) -> dict[str, float]:
        if answers is not None:
            return classification_scores(truth, self.decide(model, answers), answers, model.classes_)
        if not hasattr(model, "predict_proba"):
            return classification_scores(truth, model.predict(X()))
        # An SVC, for one, may not predict its likeliest class.
        return classification_scores(truth, model.predict(X()), model.predict_proba(X()), model.classes_)


def softmax(logits: Any) -> Any:
    """Each row's probabilities, in NumPy or JAX."""
    odds = logits.__array_namespace__().exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def class_codes(X: Any, y: Any, count: int, signed: bool = False) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The classes and each row's index into them, from `y` or else from the labels that `X` carries.

    If `signed`, labels that are all -1 or +1 are two classes.
    """
    y = X.labels if y is None and has_axis(X) else y
    if y is None:
        # scikit-learn's checks look for its own words, which mean nothing to someone who gave files.
        cause = (
            "the spectra carry none"
            if has_axis(X)
            else "fit requires y to be passed, but the target y is None"
        )
        raise InputError(f"There are no labels: {cause}; label some spectra, or cluster them.")
    labels = as_labels(y)
    if labels.ndim == 1 and are_amounts(labels):
        raise InputError(
            "The labels are continuous numbers, not classes; fit amounts with AutoRegressor (--target), "
            "or give the classes names."
        )
    try:
        labels = labels if labels.ndim == 1 else column_or_1d(labels, warn=True)
        classes, codes = encode_labels(labels)
        if signed and labels.dtype.kind in "if" and set(labels) == {-1, 1}:
            classes, codes = np.unique(labels), (labels > 0).astype(np.int32)
        if classes.dtype.kind in "fc":
            check_classification_targets(np.tile(classes, 3))
    except ValueError as error:
        raise InputError(str(error)) from error
    if len(codes) != count:
        raise InputError(f"There are {count} spectra but {len(codes)} labels.")
    if not len(classes):
        raise InputError(
            "There are no labels: every spectrum is marked unlabelled; label some, or cluster them."
        )
    if len(classes) == 1:
        raise InputError(
            f"The labels name only one class, {classes.tolist()[0]!r}, and a classifier needs two "
            "(the number -1 marks an unlabelled spectrum)."
        )
    return classes, codes

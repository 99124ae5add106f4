"""Estimators that preprocess spectra and learn features before their own fit, and can share that work."""

from collections.abc import Callable, Hashable
from typing import Any, ClassVar

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from jaxraman._runtime.blocks import map_blocks
from jaxraman.errors import InputError
from jaxraman.estimators.sharing import Shared
from jaxraman.features import maps as features
from jaxraman.preprocessing.step import Step
from jaxraman.spectra import Spectra, has_axis
from jaxraman.spectra.checking import SpectralEstimator
from jaxraman.spectra.labels import as_labels, encode_labels

SAMPLE_ROWS = 4096


def sample_rows(count: int, most: int = SAMPLE_ROWS) -> NDArray[np.intp]:
    """All row numbers, or a fixed random choice of `most`, ascending."""
    return (
        np.sort(np.random.default_rng(0).choice(count, most, replace=False))
        if count > most
        else np.arange(count)
    )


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


class FeaturedEstimator(SpectralEstimator):
    """An estimator with `preprocessing` and `features` settings.

    Attributes:
        preprocessing_: the fitted step or recipe, or None.
        features_: the arrays of the learnt feature map.
    """

    preprocessing: Step | None
    features: str
    preprocessing_: Step | None
    features_: dict[str, NDArray[np.float32]]
    n_outputs_: int

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def preprocess(self, block: NDArray[Any]) -> NDArray[np.float32]:
        """Rows on the fitted axis, after this model's preprocessing."""
        block = block if self.preprocessing_ is None else self.preprocessing_.transform_block(block)
        return block.astype(np.float32, copy=False)

    def _front(self) -> tuple[Hashable, str]:
        """Equal for the estimators that make the same features of the same spectra."""
        return None if self.preprocessing is None else joblib.hash(clone(self.preprocessing)), self.features

    def _fit_features(self, X: Any, intensity: Any, shared: Shared) -> None:
        """Fit the preprocessing and feature map on a sample of the rows."""
        if not isinstance(self.preprocessing, Step | None):
            raise InputError(f"preprocessing takes a jaxraman step or recipe, not {self.preprocessing!r}.")

        def learn() -> tuple[Step | None, NDArray[Any] | None, features.FeatureLearner]:
            sample, step = np.asarray(intensity[sample_rows(len(intensity))]), None
            if self.preprocessing is not None:
                given = sample if self.axis_ is None else Spectra(sample, self.axis_, unit=str(self.unit_))
                step = clone(self.preprocessing).fit(given)
                sample = step.transform_block(sample)
            is_all = step is not None and len(sample) == len(intensity)
            return (
                step,
                sample.astype(np.float32, copy=False) if is_all else None,
                features.FeatureLearner(sample),
            )

        front = self._front()
        self.preprocessing_, preprocessed, learner = shared.once(X, front[0], learn)
        self.features_ = shared.once(X, front, lambda: learner.learn(self.features))
        if preprocessed is not None:
            shared.once(X, (front, "features"), lambda: features.apply(self.features_, preprocessed))

    def _featurise(self, intensity: Any) -> NDArray[np.float32]:
        joined = features.joined(self.features_)
        return np.concatenate(
            map_blocks(lambda block: features.apply(joined, self.preprocess(block)), intensity)
        )

    def _all_features(self, X: Any, intensity: Any, shared: Shared) -> NDArray[np.float32]:
        return shared.once(X, (self._front(), "features"), lambda: self._featurise(intensity))

    def _by_block(
        self, X: Any, function: Callable[[NDArray[np.float32]], Any], shows_faults: bool = False
    ) -> NDArray[np.float32]:
        self._check_fitted()
        shows_faults = shows_faults and self.preprocessing_ is None  # a step may drop or mend a bad value
        return np.concatenate(
            self._map_input(X, lambda block: function(self.preprocess(block)), shows_faults)
        )


class FeaturedClassifier(ClassifierMixin, FeaturedEstimator):
    """A classifier on learnt features.

    Attributes:
        classes_: the sorted class names.
    """

    #: Whether labels that are all -1 or +1 are two classes, as they are where every spectrum has a label.
    takes_signed_labels: ClassVar[bool] = False

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """``(spectra, classes)`` probabilities, uncalibrated; `AutoClassifier` calibrates them."""
        return softmax(self._by_block(X, self.block_logits), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each spectrum."""
        codes = self._by_block(X, self.block_logits).argmax(axis=1)
        return self.classes_[codes]

    def block_logits(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """``(spectra, classes)`` logits of rows that are already checked and preprocessed."""
        raise NotImplementedError

    def _labels(self, X: Any, y: Any, count: int) -> NDArray[np.int32]:
        self.classes_, codes = class_codes(X, y, count, self.takes_signed_labels)
        self.n_outputs_ = len(self.classes_)
        return codes

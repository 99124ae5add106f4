"""Raw spectra in, a calibrated blend of models out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import check_random_state

from jaxraman._runtime.blocks import sample_each, sample_rows
from jaxraman.auto import adapting, blending, drifting, novelty
from jaxraman.auto.candidates import Candidate, candidates, fit_and_hold_out, kinds_of, recipes, usual_kinds
from jaxraman.errors import InputError, listed
from jaxraman.estimators.base import Estimator
from jaxraman.estimators.holding_out import Plan
from jaxraman.features import drift, maps
from jaxraman.features.prepared import Prepared
from jaxraman.model.predictor import Blend, Predictor
from jaxraman.spectra import Spectra
from jaxraman.spectra.folds import group_units
from jaxraman.spectra.labels import as_labels, is_labelled
from jaxraman.tasks.classes import Classes

_LABELS_A_CLASS_TO_CHOOSE = 10
# Below either of these, a network seldom repays its time beside the kernels.
_LABELS_WORTH_A_NETWORK = 20_000
_ERROR_WORTH_A_NETWORK = 0.02
_DRIFT_ROWS = 512


@dataclass(repr=False, eq=False, kw_only=True)
class AutoClassifier(ClassifierMixin, Estimator):
    """Takes raw spectra with few or all labels, and blends preprocessing and models on held-out groups.

    Probabilities are calibrated on the same groups, for classes that are equally likely beforehand. With
    fewer than 10 labels in the typical class the shares are fixed, not chosen. `jaxraman.identify` adds
    unknown spectra and class sets.

    Args:
        models: any of "kernel", "self-training", "scdc", "ramannet" and "linear". "auto" takes the kernels,
            self-training if labels are few or spectra unlabelled, and RamanNet too if over 20,000 are
            labelled and the kernels make errors.
        preprocessing: "auto" to choose; or a recipe's name, a step, or None.
        steps: training steps of each network, in place of its default.
        devices: a count, "all" or a list of JAX devices to spread the networks over; None for one.
        random_state: the same integer gives the same model on the same machine.

    Attributes:
        classes_: the sorted class names.
        summary_: a sentence that says what was chosen, and how.
        members_: the fitted models of the blend.
        choices_: for each member, its model, recipe and share.
        class_means_: each class's mean training spectrum.
    """

    task = Classes()
    _result = "members_"

    models: str | Sequence[str] = "auto"
    preprocessing: Any = "auto"
    steps: int | None = None
    devices: Any = None
    random_state: Any = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`. `y` and `groups` default to those that `Spectra` carry."""
        whole = Prepared.of(X)
        self._learn_limits(whole, *self._blend(whole, y, groups))
        return self

    def assess(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """`predict_proba`, and each spectrum's novelty: 0 is typical, and above 1 is unlike the training."""
        probabilities, unseen, foreign = self.signs(X)
        return probabilities, novelty.combined(unseen, foreign)

    def signs(self, X: Any) -> list[NDArray[np.float64]]:
        """`predict_proba`, and novelty's two parts: signs of a new class, and of another material."""
        predictor = self.predictor()

        def of_block(block: NDArray[Any]) -> tuple[NDArray[Any], ...]:
            views = predictor.views(block)
            logits = predictor.model(*views)
            unseen, foreign = novelty.scores(self.limits_, novelty.signs(self.detector_, views[0], logits))
            return predictor.head(logits), unseen, np.where((block == block[:, :1]).all(axis=1), 2, foreign)

        return [np.concatenate(parts) for parts in zip(*self._map_input(X, of_block), strict=True)]

    def whitened(self, X: Any) -> NDArray[np.float32]:
        """The features, learnt with the labels, in which this model measures how alike two spectra are."""
        self._check_fitted()
        features = self.detector_["features"]
        return np.concatenate(self._map_input(X, lambda rows: maps.apply(features, self.preprocess(rows))))

    def drift(self, X: Any) -> drifting.Drift | None:
        """How the batch `X` has shifted, stretched, blurred and tilted; None if the model cannot tell."""
        if not hasattr(self, "class_means_"):
            return None
        X = X[sample_rows(len(X), _DRIFT_ROWS)] if isinstance(X, Spectra | np.ndarray) else X
        x = np.concatenate(list(self._input_blocks(X)))
        usual, needed = self.class_means_, self._needed_columns()
        if len(usual[0, needed]) < drifting.FEWEST_POINTS:
            return None

        def answer(rows: NDArray[Any]) -> NDArray[Any]:
            whole = x.copy()
            whole[:, needed] = rows
            return self.predictor().run(whole)

        axis, unit = (
            (np.arange(x.shape[1]), "points") if self.axis_ is None else (self.axis_, str(self.unit_))
        )
        size = drift.usual_shift(x.shape[1], self.axis_, self.unit_)
        return drifting.measure(x[:, needed], usual[:, needed], answer, axis[needed], unit, size)

    def adapt(self, standards: Any, y: Any = None) -> Self:
        """A new model for another instrument, on its axis, from a few known spectra measured there.

        Args:
            standards: about ten spectra, of as many of the classes as can be had.
            y: their labels, by default those that `Spectra` carry.
        """
        self._check_fitted()
        if not hasattr(self, "memory_"):
            raise InputError("This model's file keeps no training spectra to adapt; fit it again first.")
        x = (moved := clone(self))._fit_input(standards)
        known, one_hot = self._known(getattr(standards, "labels", None) if y is None else y, len(x))
        groups, units = getattr(standards, "groups", None), np.arange(len(one_hot))
        if groups is not None:
            units = np.unique(group_units(groups[known], units)[0], return_inverse=True)[1]
        carried = adapting.carry_over(self.memory_, moved, x[known], one_hot, units)
        joined: Any = carried.x
        if moved.axis_ is not None:
            joined = Spectra(joined, moved.axis_[slice(*carried.window)], unit=str(moved.unit_))
        whole, labels = Prepared(joined), self.classes_[carried.y.argmax(axis=1)]
        moved._learn_limits(whole, *moved._blend(whole, labels, carried.units, carried.weights))
        moved.summary_ += f" Adapted to {len(one_hot)} standards."
        return moved

    def _fit_to_score(self, X: Any, y: Any) -> Self:
        self.members_ = self._blend(Prepared.of(X), y, None)[0]
        return self

    def _proba_to_score(self, part: Prepared) -> NDArray[Any]:
        if any(member.preprocessing.learns for member in self.members_):
            return self.predict_proba(part.X)
        logits = [part.view(each.preprocessing).map(each.predictor().model) for each in self.members_]
        return self.predictor().head(np.tensordot(self.factors_, logits, 1))

    def _known(self, labels: Any, count: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Which of `count` standards have a label, and their one-hot classes."""
        labels = None if labels is None else as_labels(labels)
        if labels is None or len(labels) != count or not (known := is_labelled(labels)).any():
            raise InputError(f"The {count} standards need a label each.")
        one_hot = labels[known, None].astype(str) == self.classes_.astype(str)
        if len(strays := np.unique(labels[known][~one_hot.any(axis=1)].astype(str))):
            raise InputError(f"The model has no class {listed(strays)}; it has {listed(self.classes_)}.")
        return known, one_hot.astype(float)

    def _blend(
        self, whole: Prepared, y: Any, groups: Any, emphasis: Any = 1
    ) -> tuple[list[Any], Plan, NDArray[Any]]:
        """Fit and weigh the candidates; give those that are kept, the plan, and its held-out logits."""
        codes, seed = self._begin(whole, y), int(check_random_state(self.random_state).randint(2**30))
        plan = Plan.of(whole, whole.checked(self.preprocessing)[0], codes, groups, seed)
        is_plenty = np.median(np.bincount(codes[codes >= 0])) >= _LABELS_A_CLASS_TO_CHOOSE
        can_choose = bool(is_plenty and plan.testable.any())
        steps = recipes(self.preprocessing, self.n_features_in_)
        offered: list[Candidate] = []
        logits: list[NDArray[Any]] = []

        def offer(kinds: list[str]) -> blending.Blended:
            for kind in kinds:
                offered.extend(own := candidates(kind, steps, can_choose, seed, self.steps))
                logits.extend(fit_and_hold_out(own, plan, whole, codes, self.devices, emphasis))
            return blending.choose(offered, logits, plan, can_choose)

        is_open = isinstance(self.models, str) and self.models == "auto"
        blend = offer(usual_kinds(codes, can_choose) if is_open else kinds_of(self.models, can_choose))
        if is_open and (codes >= 0).sum() > _LABELS_WORTH_A_NETWORK and blend.error > _ERROR_WORTH_A_NETWORK:
            blend = offer(["ramannet"])

        kept = np.flatnonzero(blend.shares)
        self.choices_ = [(offered[i].kind, offered[i].recipe, float(blend.shares[i])) for i in kept]
        self.factors_, self.conformal_scores_ = blend.factors[kept].astype(np.float32), blend.conformal_scores
        self.summary_ = blending.summary(self.choices_, can_choose, plan)
        return [offered[i].model for i in kept], plan, blend.held_out

    def _learn_limits(self, whole: Prepared, members: list[Any], plan: Plan, held_out: NDArray[Any]) -> None:
        """Learn what is usual, for novelty and `drift`, and keep some spectra for `adapt`."""

        def seen_by(member: Any) -> NDArray[Any]:
            return whole.view(member.preprocessing).rows(plan.rows)

        codes = plan.codes
        if not plan.labelled.all():
            logits = [member.predictor().model(seen_by(member)) for member in members]
            codes = np.where(plan.labelled, codes, np.tensordot(self.factors_, logits, 1).argmax(axis=1))
        self.detector_, self.limits_ = novelty.learn_with_limits(seen_by(members[0]), codes, plan, held_out)

        intensity, one_hot = whole.checked(self.preprocessing)[0], np.eye(self.n_outputs_)
        each = max(adapting.MOST_REMEMBERED // self.n_outputs_, 2)
        rows, known = sample_each(codes, each), sample_each(plan.codes, each)
        x, classes = np.asarray(intensity[plan.rows[rows]], float), one_hot[codes[rows]]
        self.class_means_ = (classes.T @ x / classes.sum(axis=0)[:, None]).astype(np.float32)
        x, y = np.asarray(intensity[plan.rows[known]]), one_hot[codes[known]]
        self.memory_ = adapting.remember(self, x, y, plan.units[known], np.zeros(len(known), int))
        self.members_ = members

    def _predictor(self) -> Predictor:
        members = [member.predictor() for member in self.members_]
        steps = {choice[1]: member.steps[0] for choice, member in zip(self.choices_, members, strict=True)}
        views = tuple((list(steps).index(choice[1]),) for choice in self.choices_)
        blend = Blend(tuple(member.model for member in members), self.factors_, views)
        return Predictor(tuple(steps.values()), blend, self.task.head(self))

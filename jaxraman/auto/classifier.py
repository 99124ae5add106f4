"""Raw spectra in, a calibrated blend of models out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import check_random_state

from jaxraman._runtime.blocks import sample_rows
from jaxraman._runtime.threads import side_by_side
from jaxraman.auto import calibration, novelty
from jaxraman.auto.candidates import Candidate, build, candidates, fit_all, recipes
from jaxraman.errors import InputError
from jaxraman.estimators.base import Estimator
from jaxraman.features import maps as features
from jaxraman.features.prepared import Prepared
from jaxraman.model.predictor import Blend, Predictor
from jaxraman.preprocessing.step import Step
from jaxraman.spectra import Spectra, has_axis
from jaxraman.spectra.folds import Folds, make_folds
from jaxraman.tasks.classes import Classes
from jaxraman.training.devices import Devices

_INNER_FOLDS = 3
_LABELS_A_CLASS_TO_CHOOSE = 10
_MOST_LABELLED = 4096


@dataclass(repr=False, eq=False, kw_only=True)
class AutoClassifier(ClassifierMixin, Estimator):
    """Takes raw spectra with few or all labels, and blends preprocessing and models by inner validation.

    Probabilities are calibrated on the same validation, for classes that are equally likely beforehand.
    With fewer than 10 labels in the typical class it does not choose: it blends SCDC and the linear model,
    each after three recipes. `jaxraman.identify` adds unknown spectra and class sets.

    Args:
        models: any of "scdc", "ramannet" and "linear".
        preprocessing: "auto" to choose; or a recipe's name, a step, or None.
        steps: training steps of each network, in place of its default.
        devices: a count, "all" or a list of JAX devices to spread the fits over; None for one.
        random_state: the same integer gives the same model on the same machine.

    Attributes:
        classes_: the sorted class names.
        summary_: a sentence that says what was chosen, and how.
        members_: the fitted models of the blend.
        choices_: for each member, its model, recipe and share.
    """

    task = Classes()
    _result = "members_"

    models: Sequence[str] = ("scdc", "ramannet", "linear")
    preprocessing: Any = "auto"
    steps: int | None = None
    devices: Devices = None
    random_state: Any = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on the spectra `X`. `y` and `groups` default to those that `Spectra` carry."""
        whole = Prepared.of(X)
        codes, X, intensity = self._begin(whole, y), whole.X, whole.checked(self.preprocessing)[0]
        groups = X.groups if groups is None and has_axis(X) else groups
        if groups is not None and np.shape(groups) != codes.shape:
            raise InputError(f"There are {len(codes)} spectra, but groups has shape {np.shape(groups)}.")
        seed = int(check_random_state(self.random_state).randint(2**30))

        rows = _validation_rows(codes)
        sample, known = np.asarray(intensity[rows]), codes[rows]
        folds = make_folds(
            sample, known, None if groups is None else np.asarray(groups)[rows], _INNER_FOLDS, seed
        )
        by_group = groups is not None and bool(folds.splits)
        if groups is not None and not by_group:
            folds = make_folds(sample, known, None, _INNER_FOLDS, seed)
        typical = int(np.median(np.bincount(known[known >= 0])))
        can_choose = bool(folds.splits) and typical >= _LABELS_A_CLASS_TO_CHOOSE
        steps = recipes(self.preprocessing, self.n_features_in_)
        offered = candidates(self.models, list(steps), can_choose)
        prepared = {name: self._prepared(steps[name], sample) for name in {each.recipe for each in offered}}

        trials = self._trials(offered, prepared, known, folds, seed)
        share, factors = self._blend(offered, trials, prepared, known, folds, can_choose)
        kept = np.flatnonzero(share)
        self.choices_ = [(offered[i].model, offered[i].recipe, float(share[i])) for i in kept]
        self.factors_ = factors[kept].astype(np.float32)
        self.summary_ = _summary(self.choices_, can_choose, folds, by_group)

        members = [build(offered[i], steps[offered[i].recipe], seed + int(i), self.steps) for i in kept]
        fit_all([(member, whole, codes) for member in members], self.devices)
        self._learn_the_usual(members, [[trial[i] for i in kept] for trial in trials], prepared, known, folds)
        self.members_ = members
        return self

    def assess(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """`predict_proba`, and each spectrum's novelty: 0 is typical, and above 1 is unlike the training."""

        def assess_block(block: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
            views = self._views(block)
            probabilities = self._probabilities(self.members_, views)
            found = novelty.signs(self.detector_, views[self.choices_[0][1]], probabilities)
            score = novelty.score(self.limits_, found)
            return probabilities, np.where((block == block[:, :1]).all(axis=1), np.maximum(score, 2), score)

        probabilities, scores = zip(*self._map_input(X, assess_block), strict=True)
        return np.concatenate(probabilities), np.concatenate(scores)

    def whitened(self, X: Any) -> NDArray[np.float32]:
        """The features in which this model measures how alike two spectra are."""
        self._check_fitted()
        feature_map, preprocess = self.detector_["features"], self.predictor().steps[0].run
        return np.concatenate(
            self._map_input(X, lambda block: features.apply(feature_map, preprocess(block)))
        )

    def _predictor(self) -> Predictor:
        members = [member.predictor() for member in self.members_]
        steps = {choice[1]: member.steps[0] for choice, member in zip(self.choices_, members, strict=True)}
        views = tuple((list(steps).index(choice[1]),) for choice in self.choices_)
        blend = Blend(tuple(member.model for member in members), self.factors_, views)
        return Predictor(tuple(steps.values()), blend, self.task.head(self))

    def _prepared(self, step: Step, sample: NDArray[Any]) -> NDArray[np.float32]:
        given = sample if self.axis_ is None else Spectra(sample, self.axis_, unit=str(self.unit_))
        return clone(step).fit(given).transform_block(sample).astype(np.float32)

    def _views(self, block: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        """The block after each recipe in the blend."""
        users = {choice[1]: member for choice, member in zip(self.choices_, self.members_, strict=True)}
        return {name: member.predictor().views(block)[0] for name, member in users.items()}

    def _probabilities(self, members: Sequence[Estimator], views: dict[str, Any]) -> NDArray[np.float64]:
        parts = zip(members, self.choices_, self.factors_, strict=True)
        logits = sum(factor * member.predictor().model(views[choice[1]]) for member, choice, factor in parts)
        return softmax(np.asarray(logits, float), axis=1)

    def _trials(
        self, offered: list[Candidate], prepared: dict[str, Any], codes: NDArray[Any], folds: Folds, seed: int
    ) -> list[list[Estimator]]:
        """For each fold, every candidate fitted on its training rows."""
        trials, fits = [], []
        for train, _ in folds.splits:
            inputs = {name: Prepared(x[train]) for name, x in prepared.items()}
            trials.append([build(each, None, seed + i, self.steps) for i, each in enumerate(offered)])
            fits += [
                (m, inputs[each.recipe], codes[train]) for m, each in zip(trials[-1], offered, strict=True)
            ]
        fit_all(fits, self.devices)
        return trials

    def _blend(
        self,
        offered: list[Candidate],
        trials: list[list[Estimator]],
        prepared: dict[str, Any],
        codes: NDArray[Any],
        folds: Folds,
        can_choose: bool,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each candidate's share, and the factor on its logits that also calibrates the blend."""
        preference = np.array([each.preference for each in offered])
        share = preference / preference.sum()
        if not trials:
            return share, share
        tests = [test for _, test in folds.splits]
        rows = np.concatenate(tests)
        logits = np.concatenate(
            [
                [
                    model.predictor().model(prepared[each.recipe][test])
                    for model, each in zip(trial, offered, strict=True)
                ]
                for trial, test in zip(trials, tests, strict=True)
            ],
            axis=1,
        )
        factors = share
        if can_choose:
            scales, losses = np.array([calibration.temperature(own, codes[rows]) for own in logits]).T
            share = calibration.shares(losses, preference, len(np.unique(folds.units[rows])))
            factors = share * scales / (share @ scales)
        return share, factors * calibration.temperature(np.tensordot(factors, logits, 1), codes[rows])[0]

    def _learn_the_usual(
        self,
        members: list[Estimator],
        trials: list[list[Estimator]],
        prepared: dict[str, Any],
        codes: NDArray[Any],
        folds: Folds,
    ) -> None:
        """Fit the novelty detector, and set its limits and the conformal scores from held-out spectra."""
        x = prepared[self.choices_[0][1]]

        def probabilities(models: list[Estimator], rows: NDArray[Any]) -> NDArray[np.float64]:
            return self._probabilities(models, {name: view[rows] for name, view in prepared.items()})

        def detector(models: list[Estimator], rows: NDArray[Any]) -> novelty.Detector:
            guessed = np.where(codes[rows] >= 0, codes[rows], probabilities(models, rows).argmax(axis=1))
            feature_map = {name: models[0].features_[name] for name in ("mean", "whitening")}
            return novelty.learn(x[rows], feature_map, guessed)

        everything = np.arange(len(x))
        seen = [(members, everything), *zip(trials, (train for train, _ in folds.splits), strict=True)]
        self.detector_, *detectors = side_by_side([partial(detector, *pair) for pair in seen])
        signs, own = [], [np.zeros(0)]
        for trial, own_detector, (_, test) in zip(trials, detectors, folds.splits, strict=True):
            found = probabilities(trial, test)
            signs.append(novelty.signs(own_detector, x[test], found))
            own.append(found[np.arange(len(test)), codes[test]])
        self.conformal_scores_ = np.concatenate(own)
        usual = signs or [novelty.signs(self.detector_, x, probabilities(members, everything))]
        self.limits_ = novelty.limits(np.concatenate(usual), held_out=bool(signs))


def _validation_rows(codes: NDArray[Any]) -> NDArray[np.intp]:
    """The rows on which to choose: all of a usual set, and of a large one some thousands from each kind."""
    kinds = [np.flatnonzero(codes == code) for code in range(-1, codes.max() + 1)]
    a_class = (
        len(codes) if (codes >= 0).sum() <= _MOST_LABELLED else max(_MOST_LABELLED // len(kinds[1:]), 50)
    )
    chosen = [
        rows[sample_rows(len(rows), a_class if kind else _MOST_LABELLED)] for kind, rows in enumerate(kinds)
    ]
    return np.sort(np.concatenate(chosen))


def _summary(choices: Sequence[tuple[str, str, float]], chose: bool, folds: Folds, by_group: bool) -> str:
    ranked = sorted(choices, key=lambda choice: -choice[2])
    blend = ", ".join(f"{share:.0%} {model} after {name}" for model, name, share in ranked)
    split = f"{len(folds.splits)} inner folds by {'group' if by_group else 'spectrum'}"
    if chose:
        return f"Chosen and calibrated in {split}: {blend}."
    return f"Too few labels to choose, so a fixed blend: {blend}; " + (
        f"calibrated in {split}." if folds.splits else "not calibrated."
    )

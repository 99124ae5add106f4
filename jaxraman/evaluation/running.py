"""Fitting a batch and scoring each of its fits. A failure is recorded in place of that fit's scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import JaxramanError
from jaxraman.estimators.base import Estimator
from jaxraman.estimators.neural import fit_stacked
from jaxraman.evaluation.batches import Batch, Trial
from jaxraman.evaluation.budgets import thin_labels
from jaxraman.evaluation.neighbourhoods import trustworthiness
from jaxraman.evaluation.problems import WHOLE, Problem
from jaxraman.evaluation.stacked import stacked_scores
from jaxraman.evaluation.store import Scores
from jaxraman.features.prepared import Prepared
from jaxraman.tasks.clusters import clustering_scores

_MOST_ANSWERING = 32


@dataclass
class _Attempt:
    """A trial's estimator, what it is trained on and, if it was stacked, its scores."""

    trial: Trial
    estimator: Any
    X: Prepared
    y: NDArray[Any] | None
    scores: dict[str, float] | None = None

    def given(self, spectra: Any) -> Any:
        """`spectra` in the form that the estimator takes."""
        if isinstance(self.estimator, Estimator):
            return spectra
        spectra = Prepared.of(spectra).X
        # A copy, because some estimators overwrite their input, and every fit of the fold reads it.
        return spectra if self.trial.contender.takes_spectra else np.array(spectra)


def run_batch(batch: Batch, trials: Sequence[Trial], neighbours: int) -> list[Scores | str]:
    """The scores of some of a batch's trials or, for each that failed, why."""
    attempts = [_guarded(_prepare, batch.problem, trial) for trial in trials]
    ready = [attempt for attempt in attempts if isinstance(attempt, _Attempt)]
    errors: list[str | None] = [None] * len(ready)
    if trials[0].contender.stacks:
        errors = _fit_together(batch, ready)
        _score_together(batch, [attempt for attempt, error in zip(ready, errors, strict=True) if not error])
    reasons = iter(errors)
    return [
        attempt
        if isinstance(attempt, str)
        else next(reasons) or _guarded(_score, batch.problem, attempt, neighbours)
        for attempt in attempts
    ]


def _guarded(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except Exception as error:  # anyone's estimator may raise anything
        return _reason(error)


def _reason(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, JaxramanError) else f"{type(error).__name__}: {text}"


def _prepare(problem: Problem, trial: Trial) -> _Attempt:
    fold, truth = problem.fold(trial.fold), problem.truth
    estimator = trial.contender.make(trial.seed, int(truth.max()) + 1 if truth.ndim == 1 else 0)
    if trial.budget is None:
        return _Attempt(trial, estimator, fold.train, None)
    if truth.ndim == 1:
        y = thin_labels(fold.train_truth, trial.budget, [trial.seed, trial.fold])
    else:
        kept = thin_labels(np.where(fold.known, 0, -1), trial.budget, [trial.seed, trial.fold]) >= 0
        y = np.where(kept[:, None], fold.train_truth, np.nan)
    known = problem.task.known(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if trial.contender.uses_unlabelled:
        return _Attempt(trial, estimator, fold.train, y)
    return _Attempt(
        trial, estimator, fold.train.subset(known) if trial.has_own_rows else fold.labelled, y[known]
    )


def _fit_together(batch: Batch, attempts: Sequence[_Attempt]) -> list[str | None]:
    estimators, inputs, targets = ([getattr(a, part) for a in attempts] for part in ("estimator", "X", "y"))
    errors = _guarded(fit_stacked, estimators, inputs, targets, batch.devices, batch.stack)
    if not isinstance(errors, str):
        return [error and _reason(error) for error in errors]
    if len(attempts) <= 1:
        return [errors]
    # An unforeseen error stops a whole call, so halve it until the fits at fault stand alone.
    half = len(attempts) // 2
    return _fit_together(batch, attempts[:half]) + _fit_together(batch, attempts[half:])


def _score_together(batch: Batch, attempts: Sequence[_Attempt]) -> None:
    """Score in stacks the fits of one network on the same features. After a fault, `_score` takes each."""
    alike = defaultdict(list)
    for attempt in attempts:
        if attempt.y is not None:
            network = attempt.estimator.predictor().model.module
            alike[id(attempt.estimator.features_), network, attempt.trial.fold].append(attempt)
    for (*_, number), own in alike.items():
        # Even a lone fit, so that a resumed sweep rounds as an unbroken one does.
        if (stack := min(batch.stack, _MOST_ANSWERING)) > 1:
            models, fold = [attempt.estimator for attempt in own], batch.problem.fold(number)
            found = _guarded(
                list, stacked_scores(batch.problem.task, models, fold.test, fold.test_truth, stack)
            )
            for attempt, scores in zip(own, [] if isinstance(found, str) else found, strict=False):
                attempt.scores = scores


def _score(problem: Problem, attempt: _Attempt, neighbours: int) -> Scores:
    """Score one fit, after fitting it if it is of a kind that does not stack."""
    model, contender, fold = attempt.estimator, attempt.trial.contender, problem.fold(attempt.trial.fold)
    if contender.task == "embed":
        return _embed(problem, attempt, neighbours)
    if attempt.y is None:
        seen = model.labels_ if contender.stacks else model.fit_predict(attempt.given(attempt.X))
        found = seen[fold.known] if attempt.trial.fold == WHOLE else model.predict(attempt.given(fold.test))
        return [{"n_labelled": 0} | clustering_scores(fold.test_truth, found)]
    if not contender.stacks:
        model.fit(attempt.given(attempt.X), attempt.y)
    labelled = problem.task.known(attempt.y.reshape(-1, *problem.truth.shape[1:])).sum()
    scores = attempt.scores
    if scores is None:
        answers = model._run(model.predictor(), fold.test) if contender.stacks else None
        scores = problem.task.scores(model, lambda: attempt.given(fold.test), fold.test_truth, answers)
    return [{"n_labelled": int(labelled)} | scores]


def _embed(problem: Problem, attempt: _Attempt, neighbours: int) -> Scores:
    from sklearn.ensemble import RandomForestClassifier

    model, trial, fold = attempt.estimator, attempt.trial, problem.fold(attempt.trial.fold)
    place = model.transform if trial.contender.stacks else model.fit_transform
    spectra, points = np.asarray(fold.train.X), np.asarray(place(attempt.given(attempt.X)))
    codes, splits = problem.truth, dict(enumerate(problem.splits))
    if trial.fold != WHOLE:
        spectra = np.concatenate([spectra, np.asarray(fold.test)])
        points = np.concatenate([points, model.transform(attempt.given(fold.test))])
        codes = np.concatenate([fold.train_truth, fold.test_truth])
        splits = {trial.fold: (np.arange(len(fold.train)), np.arange(len(fold.train), len(codes)))}
    scores = []
    for number, (train, test) in splits.items():
        known = train[codes[train] >= 0]
        forest = RandomForestClassifier(random_state=trial.seed).fit(points[known], codes[known])
        kept = trustworthiness(spectra, points, min(neighbours, (len(points) - 1) // 2), test)
        scores.append(
            {"fold": number, "n_labelled": len(known), "trustworthiness": kept}
            | problem.task.scores(forest, points[test].copy, codes[test])
        )
    return scores

"""Fitting a batch and scoring each of its fits. A failure is recorded in place of that fit's scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.errors import JaxramanError
from jaxraman.estimators.featured import FeaturedClassifier
from jaxraman.estimators.neural import fit_stacked
from jaxraman.estimators.sharing import Shared
from jaxraman.evaluation.batches import Batch, Trial
from jaxraman.evaluation.budgets import thin_labels
from jaxraman.evaluation.metrics import classification_scores, clustering_scores
from jaxraman.evaluation.neighbourhoods import trustworthiness
from jaxraman.evaluation.problems import WHOLE, Problem
from jaxraman.evaluation.store import Scores


@dataclass
class _Attempt:
    """A trial's estimator, with what it is trained on."""

    trial: Trial
    estimator: Any
    X: Any
    y: NDArray[Any] | None

    def given(self, spectra: Any) -> Any:
        """`spectra` in the form that the estimator takes."""
        # A copy, because some estimators overwrite their input, and every fit of the fold reads it.
        return spectra if self.trial.contender.takes_spectra else np.array(spectra)


def run_batch(batch: Batch, trials: Sequence[Trial], neighbours: int) -> list[Scores | str]:
    """The scores of some of a batch's trials or, for each that failed, why."""
    problem = batch.problem
    shared = Shared() if trials[0].has_own_rows else problem.shared
    attempts = [_guarded(_prepare, problem, trial) for trial in trials]
    ready = [attempt for attempt in attempts if isinstance(attempt, _Attempt)]
    errors = iter(_fit_together(batch, ready, shared) if trials[0].contender.stacks else [None] * len(ready))
    return [
        attempt
        if isinstance(attempt, str)
        else next(errors) or _guarded(_score, problem, attempt, shared, neighbours)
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
    fold = problem.fold(trial.fold)
    estimator = trial.contender.make(trial.seed, int(problem.codes.max()) + 1)
    if trial.budget is None:
        return _Attempt(trial, estimator, fold.train, None)
    labels = thin_labels(fold.train_codes, trial.budget, [trial.seed, trial.fold])
    if trial.contender.uses_unlabelled:
        return _Attempt(trial, estimator, fold.train, labels)
    known = labels >= 0
    return _Attempt(
        trial, estimator, fold.train[known] if trial.has_own_rows else fold.labelled, labels[known]
    )


def _fit_together(batch: Batch, attempts: Sequence[_Attempt], shared: Shared) -> list[str | None]:
    estimators, inputs, targets = ([getattr(a, part) for a in attempts] for part in ("estimator", "X", "y"))
    errors = _guarded(fit_stacked, estimators, inputs, targets, batch.devices, batch.stack, shared)
    if not isinstance(errors, str):
        return [error and _reason(error) for error in errors]
    if len(attempts) <= 1:
        return [errors]
    # An unforeseen error stops a whole call, so halve it until the fits at fault stand alone.
    half = len(attempts) // 2
    return _fit_together(batch, attempts[:half], shared) + _fit_together(batch, attempts[half:], shared)


def _score(problem: Problem, attempt: _Attempt, shared: Shared, neighbours: int) -> Scores:
    """Score one fit, after fitting it if it is of a kind that does not stack."""
    task = attempt.trial.contender.task
    if task == "embed":
        return _embed(problem, attempt, neighbours)
    return [_cluster(problem, attempt) if task == "cluster" else _classify(problem, attempt, shared)]


def _classify(problem: Problem, attempt: _Attempt, shared: Shared) -> dict[str, Any]:
    model, fold = attempt.estimator, problem.fold(attempt.trial.fold)
    if hasattr(model, "fit_shared"):
        model.fit_shared(attempt.X, attempt.y, shared)
    elif not attempt.trial.contender.stacks:
        model.fit(attempt.given(attempt.X), attempt.y)
    labelled = int(np.sum(np.asarray(attempt.y) >= 0))
    return {"n_labelled": labelled} | _tested(model, lambda: attempt.given(fold.test), fold.test_codes)


def _tested(model: Any, test: Callable[[], Any], truth: NDArray[Any]) -> dict[str, float]:
    if not hasattr(model, "predict_proba"):
        return classification_scores(truth, model.predict(test()))
    chances = model.predict_proba(test())
    # Ours predict their likeliest class, which spares a second pass; an SVC, for one, may not.
    ours = isinstance(model, FeaturedClassifier)
    predicted = model.classes_[chances.argmax(axis=1)] if ours else model.predict(test())
    return classification_scores(truth, predicted, chances, model.classes_)


def _cluster(problem: Problem, attempt: _Attempt) -> dict[str, Any]:
    model, trial, fold = attempt.estimator, attempt.trial, problem.fold(attempt.trial.fold)
    seen = model.labels_ if trial.contender.stacks else model.fit_predict(attempt.given(attempt.X))
    found = seen[problem.codes >= 0] if trial.fold == WHOLE else model.predict(attempt.given(fold.test))
    return {"n_labelled": 0} | clustering_scores(fold.test_codes, found)


def _embed(problem: Problem, attempt: _Attempt, neighbours: int) -> Scores:
    from sklearn.ensemble import RandomForestClassifier

    model, trial, fold = attempt.estimator, attempt.trial, problem.fold(attempt.trial.fold)
    place = model.transform if trial.contender.stacks else model.fit_transform
    spectra, points = np.asarray(fold.train), np.asarray(place(attempt.given(attempt.X)))
    codes, splits = problem.codes, dict(enumerate(problem.splits))
    if trial.fold != WHOLE:
        spectra = np.concatenate([spectra, np.asarray(fold.test)])
        points = np.concatenate([points, model.transform(attempt.given(fold.test))])
        codes = np.concatenate([fold.train_codes, fold.test_codes])
        splits = {trial.fold: (np.arange(len(fold.train)), np.arange(len(fold.train), len(codes)))}
    scores = []
    for number, (train, test) in splits.items():
        known = train[codes[train] >= 0]
        forest = RandomForestClassifier(random_state=trial.seed).fit(points[known], codes[known])
        kept = trustworthiness(spectra, points, min(neighbours, (len(points) - 1) // 2), test)
        scores.append(
            {"fold": number, "n_labelled": len(known), "trustworthiness": kept}
            | _tested(forest, points[test].copy, codes[test])
        )
    return scores

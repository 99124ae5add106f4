"""Bayesian search over a method's settings, with Optuna proposing a stack of trials at a time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from jaxraman._runtime.extras import require
from jaxraman.errors import InputError, TrainingError
from jaxraman.evaluation.contenders import describe, named_methods
from jaxraman.evaluation.ranking import cost, leaderboard
from jaxraman.evaluation.sweep import Sweep


class Search(NamedTuple):
    """What `search` found.

    Attributes:
        best: the settings with the best mean score. That score flatters them: test them on other spectra.
        results: every fit, as `compare` gives them, with the number of its "trial".
    """

    best: dict[str, Any]
    results: pd.DataFrame


def search(
    method: Any,
    data: Any,
    space: Mapping[str, Any],
    *,
    trials: int = 32,
    at_once: int = 8,
    metric: str | None = None,
    random_state: int = 0,
    **options: Any,
) -> Search:
    """Look for the settings that score best, on average over the data sets and budgets.

    Args:
        method: a name in `CATALOGUE`, or a scikit-learn estimator.
        data: as for `compare`.
        space: for each setting, a list of choices, ``(low, high)`` or ``(low, high, "log")``.
            Whole-number bounds give whole numbers.
        trials: how many settings to try.
        at_once: trials that are proposed together and stacked; each round learns from those before it.
        metric: as for `leaderboard`.
        random_state: seeds the proposals. With `store`, the same search continues after a kill.
        options: any other arguments of `compare`, except `grid`.
    """
    optuna = require("optuna", "search", "Bayesian search")
    named = named_methods(method)
    if len(named) != 1 or not space or min(trials, at_once) < 1:
        raise InputError("A search takes one method, at least one setting to vary, and at least one trial.")
    distributions = {name: _distribution(optuna.distributions, name, span) for name, span in space.items()}
    sweep = Sweep(data, **options)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=random_state, n_startup_trials=at_once, constant_liar=True)
    study = optuna.create_study(sampler=sampler, direction="minimize")
    optuna.logging.set_verbosity(verbosity)

    def settings(trial: Any) -> dict[str, Any]:
        return {k: space[k][v] if isinstance(space[k], list) else v for k, v in trial.params.items()}

    tables: list[pd.DataFrame] = []
    for first in range(0, trials, at_once):
        asked = [study.ask(distributions) for _ in range(min(at_once, trials - first))]
        points = [{name: [value] for name, value in settings(trial).items()} for trial in asked]
        table = sweep.run(named, dict.fromkeys(named, points))
        for trial in asked:
            rows = table[table["settings"] == describe(settings(trial))]
            score = float("nan") if (rows["error"] != "").any() else _mean_cost(leaderboard(rows, metric))
            if pd.isna(score):
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
            else:
                study.tell(trial, score)
            if not any(rows["settings"].iloc[0] == earlier["settings"].iloc[0] for earlier in tables):
                tables.append(rows.assign(trial=trial.number).reindex(columns=["trial", *rows.columns]))
    results = pd.concat(tables, ignore_index=True)
    if all(trial.value is None for trial in study.trials):
        raise TrainingError(f"No trial of the search gave a score. {results['error'].max()}".strip())
    return Search(settings(study.best_trial), results)


def _mean_cost(board: pd.DataFrame) -> float:
    return pd.Series(map(cost, board["metric"], board["mean"])).mean()


def _distribution(kinds: Any, name: str, span: Any) -> Any:
    try:
        if isinstance(span, list):  # Optuna holds only plain values, so it chooses a position
            return kinds.CategoricalDistribution(range(len(span)))
        low, high, *scale = span
        if scale not in ([], ["log"]):
            raise ValueError("only 'log' may follow the bounds")
        kind = kinds.IntDistribution if isinstance(low + high, int) else kinds.FloatDistribution
        return kind(low, high, log=bool(scale))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The space of {name} must be a list of choices, (low, high) or (low, high, 'log'), not {span!r}."
        ) from error

"""`compare`: methods x data sets x label budgets x folds x seeds x settings, as one table."""

import contextlib
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import jax
import pandas as pd

from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.evaluation.batches import Batch, Trial, make_batches
from jaxraman.evaluation.budgets import Budget, budget_name
from jaxraman.evaluation.contenders import Contender, as_list, make_contenders
from jaxraman.evaluation.problems import WHOLE, Problem, loaded, make_problems, named_data
from jaxraman.evaluation.running import run_batch
from jaxraman.evaluation.store import Scores, Store, fingerprint, fit_key
from jaxraman.preprocessing import recipe
from jaxraman.tasks.amounts import Amounts
from jaxraman.tasks.classes import Classes
from jaxraman.tasks.task import Task
from jaxraman.training import checkpointing
from jaxraman.training.devices import Devices, resolve
from jaxraman.training.distributed import exchange

_PROTOCOLS = ("auto", "refit", "whole")
_SCORED_AS: dict[str, Task] = dict.fromkeys(["classify", "cluster", "embed"], Classes()) | {
    "regress": Amounts()
}


def compare(
    methods: Any,
    data: Any,
    *,
    budgets: Budget | Sequence[Budget] = "all",
    folds: int = 5,
    seeds: int | Sequence[int] = 1,
    grid: Mapping[str, Any] | None = None,
    preprocessing: Any = None,
    dimensions: int | Sequence[int] | None = None,
    protocol: str = "auto",
    n_neighbors: int = 15,
    devices: Devices = "all",
    stack: int | None = None,
    store: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Fit and score every method on the same splits of every data set, with alike fits stacked.

    Args:
        methods: a name in `CATALOGUE` or a scikit-learn estimator; a list of them; or a dict of them by name.
        data: `Spectra`, a path, a public data set's name or a `Holdout`; a list; or a dict by name.
        budgets: the labels to train on: a count a class (5; of amounts, in all), a share ("10%"), or "all".
        folds: how many, at most. Groups and exact copies stay whole, and test spectra are never seen.
        seeds: a count, or the seeds. Each draws the labels and replaces every `random_state`.
        grid: for each method's name, its settings and the values to try; or a list of such dicts.
        preprocessing: a recipe's name or any transformer, fitted on each fold's training spectra.
        dimensions: the sizes to try for each embedding.
        protocol: for clusterers and embedders. "refit" fits inside each fold and places its test spectra;
            "whole" fits once to every spectrum; "auto" refits if every method of the task can.
        n_neighbors: for trustworthiness.
        devices: to spread the fits over: "all", a count, or a list of JAX devices.
        stack: fits on each device at once; by default, as many as pay and fit in memory.
        store: a folder that keeps scores as they come, so that the same call continues after a kill.
        progress: called with the number of fits that are done, and the total, after each batch.

    Returns:
        A row for each fit and test fold. A fit that failed has NaN scores, and the reason under "error".
    """
    sweep = Sweep(
        data,
        budgets,
        folds,
        seeds,
        preprocessing,
        dimensions,
        protocol,
        n_neighbors,
        devices,
        stack,
        store,
        progress,
    )
    return sweep.run(methods, grid)


@dataclass
class Sweep:
    """Data sets and a protocol, against which methods can be run again and again. See `compare`."""

    data: Any
    budgets: Any = "all"
    folds: int = 5
    seeds: Any = 1
    preprocessing: Any = None
    dimensions: Any = None
    protocol: str = "auto"
    n_neighbors: int = 15
    devices: Devices = "all"
    stack: int | None = None
    store: str | os.PathLike[str] | None = None
    progress: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        if self.protocol not in _PROTOCOLS:
            raise InputError(f"protocol takes {', '.join(map(repr, _PROTOCOLS))}, not {self.protocol!r}.")
        self._budgets = list(dict.fromkeys(map(budget_name, as_list(self.budgets))))
        if not self._budgets:
            raise InputError("budgets needs at least one, such as 'all'.")
        if isinstance(self.seeds, Integral):
            self._seeds = list(range(*_whole_numbers("seeds", self.seeds)))
        else:
            self._seeds = _whole_numbers("seeds", self.seeds, least=0)
        self._sizes = [None] if self.dimensions is None else _whole_numbers("dimensions", self.dimensions)
        _whole_numbers("n_neighbors", [self.n_neighbors])
        _whole_numbers("stack", [1 if self.stack is None else self.stack])
        step = recipe(self.preprocessing) if isinstance(self.preprocessing, str) else self.preprocessing
        if step is not None and not hasattr(step, "fit_transform"):
            raise InputError(f"preprocessing takes a recipe's name or a transformer, not {step!r}.")
        self._step_digest = fingerprint(step)
        if not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise InputError(f"folds must be a whole number, 2 or more, not {self.folds!r}.")
        data = {name: loaded(source) for name, source in named_data(self.data).items()}
        self._problems: Callable[[Task], list[Problem]] = functools.cache(
            lambda task: make_problems(data, task, self.folds, step)
        )

    def run(self, methods: Any, grid: Mapping[str, Any] | None) -> pd.DataFrame:
        """The table of these methods. Under `jax.distributed` each process runs a share, and gets it all."""
        contenders = make_contenders(methods, grid, self._sizes)
        whole, devices = self._fitted_whole(contenders), resolve(self.devices)
        plan = {
            problem: list(self._trials(problem, [c for c in contenders if _SCORED_AS[c.task] is task], whole))
            for task in dict.fromkeys(_SCORED_AS[contender.task] for contender in contenders)
            for problem in self._problems(task)
        }
        batches = [batch for entry in plan.items() for batch in make_batches(*entry, devices, self.stack)]
        outline = fit_key([(batch.problem.name, len(batch.trials), batch.stack) for batch in batches])
        if len(set(exchange(outline))) > 1:
            raise InputError("The processes were given different sweeps; start each with the same arguments.")

        processes = jax.process_count()
        shares = exchange(self._run_share(batches[jax.process_index() :: processes]))
        results = {
            (batch.problem, trial): result
            for number, batch in enumerate(batches)
            for trial, result in zip(
                batch.trials, shares[number % processes][number // processes], strict=True
            )
        }
        if failures := [result for result in results.values() if isinstance(result, str)]:
            message = f"{len(failures)} of {len(results)} fits failed; the first said: {failures[0]}"
            warnings.warn(message, JaxramanWarning, stacklevel=3)
        fits = [(problem, trial) for problem, trials in plan.items() for trial in trials]
        return _table([row for fit in fits for row in _rows(*fit, results[fit])])

    def _fitted_whole(self, contenders: Sequence[Contender]) -> set[str]:
        """The tasks whose methods are fitted to every spectrum. All of a task share one protocol."""
        bound = [contender for contender in contenders if not contender.generalises]
        if self.protocol == "refit" and bound:
            raise InputError(f"{bound[0].name} cannot place new spectra, so it needs protocol 'whole'.")
        return {"cluster", "embed"} if self.protocol == "whole" else {contender.task for contender in bound}

    def _trials(self, problem: Problem, contenders: Sequence[Contender], whole: set[str]) -> Iterator[Trial]:
        for contender in contenders:
            budgets: list[Any] = self._budgets if contender.task in ("classify", "regress") else [None]
            folds = [WHOLE] if contender.task in whole else range(len(problem.splits))
            yield from itertools.starmap(Trial, itertools.product([contender], budgets, self._seeds, folds))

    def _run_share(self, batches: Sequence[Batch]) -> list[list[Scores | str]]:
        store = None if self.store is None else Store(self.store)
        results: list[list[Scores | str]] = []
        done, total = 0, sum(len(batch.trials) for batch in batches)
        for batch, following in itertools.zip_longest(batches, batches[1:]):
            results.append(
                self._resume(batch, store) if store else run_batch(batch, batch.trials, self.n_neighbors)
            )
            if following and following.problem is not batch.problem:
                batch.problem.release()
            done += len(batch.trials)
            if self.progress:
                self.progress(done, total)
        return results

    def _resume(self, batch: Batch, store: Store) -> list[Scores | str]:
        """A batch's results, running only the fits that the store lacks. Failures are not kept."""
        keys = [self._key(batch, trial) for trial in batch.trials]
        missing = {
            key: trial for key, trial in zip(keys, batch.trials, strict=True) if key not in store.finished
        }
        fresh = {}
        if missing:
            long = (
                checkpointing(store.folder / fit_key(keys)[:32]) if batch.trials[0].contender.stacks else None
            )
            with long or contextlib.nullcontext():
                fresh = dict(
                    zip(missing, run_batch(batch, list(missing.values()), self.n_neighbors), strict=True)
                )
                store.add({key: result for key, result in fresh.items() if not isinstance(result, str)})
        return [fresh.get(key) or store.finished[key] for key in keys]

    def _key(self, batch: Batch, trial: Trial) -> str:
        contender = trial.contender
        method = contender.fingerprint, contender.description, contender.uses_unlabelled
        # Rounding differs between layouts and kinds of device.
        layout = batch.stack, len(batch.devices), batch.devices[0].device_kind
        return fit_key(batch.problem.digest, self._step_digest, method, trial[1:], self.n_neighbors, layout)


def _whole_numbers(name: str, given: Any, least: int = 1) -> list[Any]:
    values = as_list(given)
    if not values or not all(isinstance(value, Integral) and least <= int(value) < 2**32 for value in values):
        raise InputError(f"{name} takes whole numbers, {least} or more, not {given!r}.")
    return list(dict.fromkeys(map(int, values)))


def _rows(problem: Problem, trial: Trial, result: Scores | str) -> Iterator[dict[str, Any]]:
    contender = trial.contender
    for scores in [{"error": result}] if isinstance(result, str) else result:
        fold = int(scores.get("fold", trial.fold))
        yield {
            "task": contender.task,
            "data": problem.name,
            "budget": trial.budget or "",
            "dimensions": contender.dimensions or pd.NA,
            "protocol": "whole" if trial.fold == WHOLE else "refit",
            "method": contender.name,
            "settings": contender.description,
            "seed": trial.seed,
            "fold": pd.NA if fold == WHOLE else fold,
            **problem.sizes[fold],
            "n_labelled": pd.NA,
            "error": "",
            **{name: value for name, value in scores.items() if name != "fold"},
            **{f"param_{name}": value for name, value in contender.settings.items()},
        }


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows).astype(dict.fromkeys(["dimensions", "fold", "n_labelled"], "Int64"))
    return table[sorted(table.columns, key=lambda name: (name == "error", name.startswith("param_")))]

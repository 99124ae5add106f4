"""AutoRegressor beside a chemometrician's models, on new samples and on new instruments."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold

import jaxraman as jr
from experiments.command import Run, execute, make_parser
from jaxraman.errors import InputError
from jaxraman.evaluation import regression_scores
from jaxraman.evaluation.problems import loaded, named_data

Sets = dict[str, jr.Spectra]

STANDARDS = 10
_RIVALS = {"pls": jr.TunedPLS, "ridge": jr.TunedRidge}


def new_samples(run: Run, sets: Sets) -> None:
    """Out-of-fold errors, on the sets from one instrument."""
    rows = []
    for name, spectra in sets.items():
        if spectra.instruments is not None:
            continue
        y, samples = _amounts(spectra), _samples(spectra)
        rivals = {rival: np.empty_like(y) for rival in run.chosen(_RIVALS)}
        ours = np.empty((4, *y.shape))
        folds = GroupKFold(min(run.options.folds, samples.max() + 1), shuffle=True, random_state=0)
        for train, test in folds.split(y, groups=samples):
            ours[:, test] = _answers(
                jr.AutoRegressor(random_state=0).fit(spectra[train], y[train]), spectra[test]
            )
            for rival, found in rivals.items():
                found[test] = _RIVALS[rival]().fit(spectra[train], y[train]).predict(spectra[test])
        errors = {rival: _error(y, found) for rival, found in rivals.items()}
        rows.append({"data": name, **_scores(y, ours), **errors})
    _write(run, "new-samples", rows)


def new_instruments(run: Run, sets: Sets) -> None:
    """Each instrument by a fit to the others: as it is, and after ten standards measured there."""
    plain, moved = [], []
    for name, spectra in sets.items():
        if spectra.instruments is None:
            continue
        y = _amounts(spectra)
        ours, adapted = np.empty((2, 4, *y.shape))
        pls, corrected, refitted = np.empty((3, *y.shape))
        for train, standards, test in _instrument_splits(spectra):
            model = jr.AutoRegressor(random_state=0).fit(spectra[train], y[train])
            ours[:, test] = _answers(model, spectra[test])
            adapted[:, test] = _answers(model.adapt(spectra[standards], y[standards]), spectra[test])
            rival = jr.TunedPLS().fit(spectra[train], y[train])
            pls[test], seen = rival.predict(spectra[test]), rival.predict(spectra[standards])
            for target in range(y.shape[1]):
                line = LinearRegression().fit(seen[:, [target]], y[standards, target])
                corrected[test, target] = line.predict(pls[test][:, [target]])
            both = np.concatenate([train, standards])
            refitted[test] = jr.TunedPLS().fit(spectra[both], y[both]).predict(spectra[test])
        plain.append({"data": name, **_scores(y, ours), "pls": _error(y, pls)})
        errors = {"pls_slope_and_bias": _error(y, corrected), "pls_refitted": _error(y, refitted)}
        moved.append({"data": name, **_scores(y, adapted), **errors})
    _write(run, "new-instruments", plain)
    _write(run, "adapted", moved)


def _instrument_splits(spectra: jr.Spectra) -> Iterator[tuple[NDArray[np.intp], ...]]:
    """Rows to train on, standards and rows to test, whose samples are in neither of the others."""
    samples = _samples(spectra)
    order = np.random.default_rng(0).permutation(samples.max() + 1)[samples]
    for instrument in pd.unique(spectra.instruments):
        is_new = spectra.instruments == instrument
        for is_tested in (order % 2 == 0, order % 2 == 1):
            is_standard = np.isin(order, np.unique(order[is_new & ~is_tested])[:STANDARDS])
            yield tuple(map(np.flatnonzero, (~is_new & ~is_tested, is_new & is_standard, is_new & is_tested)))


def _amounts(spectra: Any) -> NDArray[np.float64]:
    return spectra.targets.to_numpy(float)


def _samples(spectra: jr.Spectra) -> NDArray[np.intp]:
    groups = np.arange(len(spectra)) if spectra.groups is None else spectra.groups
    return np.unique(groups, return_inverse=True)[1]


def _answers(model: jr.AutoRegressor, spectra: jr.Spectra) -> NDArray[np.float64]:
    amounts, low, high, novelty = model.assess_interval(spectra)
    return np.stack(np.broadcast_arrays(amounts, low, high, novelty[:, None]))


def _error(y: NDArray[Any], predicted: NDArray[Any]) -> float:
    return regression_scores(y, predicted)["relative_rmse"]


def _scores(y: NDArray[Any], answers: NDArray[Any]) -> dict[str, float]:
    amounts, low, high, novelty = answers
    inside = np.mean((low <= y) & (y <= high))
    return {"error": _error(y, amounts), "coverage": inside, "outside": np.mean(novelty > 1)}


def _write(run: Run, name: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        mean = {"data": "mean", **pd.DataFrame(rows).mean(numeric_only=True)}
        run.output.table(name, pd.DataFrame([*rows, mean]))


def _read(options: argparse.Namespace) -> Sets:
    sets = {name: loaded(source) for name, source in named_data(options.data).items()}
    for name, spectra in sets.items():
        if spectra.targets is None or spectra.targets.isna().any(axis=None):
            raise InputError(f"{name} needs every amount of every spectrum.")
    return sets


PARTS = {"new-samples": new_samples, "new-instruments": new_instruments}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser("amounts", __doc__, PARTS, _RIVALS, folds=5, recipe="none")
    parser.add_argument("data", nargs="+", metavar="DATA", help="files of spectra with amounts")
    execute(parser, arguments, _read, PARTS)


if __name__ == "__main__":
    main()

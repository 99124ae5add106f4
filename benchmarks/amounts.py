"""`AutoRegressor` against scikit-learn's grid search over PLS and pretreatments, on sets of amounts."""

import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, GroupShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale

import jaxraman as jr
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.timing import await_turn, compilations, covered, timed

MOST_COMPONENTS, FOLDS = 15, 5


class Amounts(NamedTuple):
    """Three quarters of a set's groups to fit on, and the rest to test on."""

    spectra: Any
    y: NDArray[Any]
    test: Any
    test_y: NDArray[Any]

    @classmethod
    def of(cls, intensity: Any, axis: Any, target: Any, group: Any = None, **_: Any) -> "Amounts":
        groups = np.arange(len(target)) if group is None else group
        train, test = next(GroupShuffleSplit(1, test_size=0.25, random_state=0).split(target, groups=groups))
        spectra = jr.Spectra(intensity, axis, groups=groups)
        return cls(spectra[train], target[train], spectra[test], target[test])

    def error(self, predicted: NDArray[Any]) -> float:
        """The RMSE, in each target's standard deviations, averaged over the targets."""
        return np.mean(np.sqrt(np.mean((predicted - self.test_y) ** 2, axis=0)) / self.y.std(axis=0))


def measure(options: Options) -> Row:
    """Fitting and predicting on every set. Ours has first fitted the smallest, to compile."""
    found = _sets(options)
    with compilations() as first:
        _ours(min(found, key=lambda each: len(each.y)))
    _search(min(found, key=lambda each: each.y.size))  # which starts its processes
    await_turn()
    with compilations() as later:
        ours, our_errors = timed(lambda: [each.error(_ours(each)) for each in found])
    theirs, their_errors = timed(lambda: [each.error(_search(each)) for each in found])
    return {
        "work": f"AutoRegressor on {len(found)} {'sets' if options.data else 'simulated set'}, compiled once",
        "peer": "GridSearchCV over PLS and pretreatments",
        "targets": {"cpu": 5},
        "ours_seconds": ours,
        "peer_seconds": theirs,
        "compile_seconds": covered(first),
        "note": f"error {np.mean(our_errors):.1%} and {np.mean(their_errors):.1%} of a standard deviation; "
        f"{covered(later):.1f} s of further compiling included",
    }


def _sets(options: Options) -> list[Amounts]:
    found = []
    for path in sorted(options.data.rglob("*.npz")) if options.data else ():
        with np.load(path) as arrays:
            if {"intensity", "axis", "target"} <= set(arrays) and "instrument" not in arrays:
                found.append(Amounts.of(**arrays))
    if options.data and not found:
        raise ValueError(f"{options.data} has no .npz set with a target")
    return found or [_simulated()]


def _simulated() -> Amounts:
    pure, rng = jr.datasets.simulate(3, 1, 800, separation=4, spike_rate=0), np.random.default_rng(0)
    amounts = rng.random((160, 3))
    return Amounts.of(rng.poisson(amounts @ pure.intensity.clip(0)).astype(np.float32), pure.axis, amounts)


def _ours(data: Amounts) -> NDArray[Any]:
    return jr.AutoRegressor(random_state=0).fit(data.spectra, data.y).assess(data.test)[0]


def _search(data: Amounts) -> NDArray[Any]:
    """A search for each target, as `AutoRegressor` blends for each, on every core."""
    snv = FunctionTransformer(partial(scale, axis=1))
    derivatives = [
        FunctionTransformer(partial(savgol_filter, window_length=15, polyorder=2, deriv=order))
        for order in (1, 2)
    ]
    grid = {
        "pretreatment": ["passthrough", snv, *derivatives, *(make_pipeline(snv, d) for d in derivatives)],
        "pls__n_components": range(1, MOST_COMPONENTS + 1),
    }
    model = Pipeline([("pretreatment", "passthrough"), ("pls", PLSRegression(scale=False))])
    search = GridSearchCV(model, grid, scoring="neg_mean_squared_error", cv=GroupKFold(FOLDS), n_jobs=-1)
    x, test_x = (spectra.intensity.astype(float) for spectra in (data.spectra, data.test))
    with warnings.catch_warnings(action="ignore"):
        return np.column_stack(
            [search.fit(x, y, groups=data.spectra.groups).predict(test_x) for y in data.y.T]
        )

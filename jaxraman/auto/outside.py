"""Spectra outside what a model of amounts has seen: how far outside, and what can still be said of them.

Both are plain dicts of arrays, with pure functions that take NumPy or `jax.numpy`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.auto.instruments import on_other_instruments
from jaxraman.methods.kernel_blending import dealt
from jaxraman.methods.kernel_ridge import principal_axes
from jaxraman.methods.kernel_views import Arrays, View, bin_width, fitting, learn_view, viewed

_COMPONENTS = 20
# No spectrum is outside unless it lies this many times as far as the typical held-out one.
_LEAST_RATIO = 2.0
_FEWEST_SPECTRA = 5

_FALLBACK_COMPONENTS = 128
_SIMULATED = 200
_SIMULATED_WEIGHT = 0.05
# Instruments differ most where the bands are, so a difference does more harm than noise of its size would.
CAUTION = 10.0
_CAUTIONS = CAUTION * np.array([0.3, 1, 3, 10, 100])


def learn_detectors(
    x: NDArray[Any], units: NDArray[Any], instruments: NDArray[Any], by_scale: bool, sources: Any = None
) -> list[list[Arrays]]:
    """For each instrument, the usual spread of its spectra's shape and, if `by_scale`, of their size too.

    Where the rows have several `sources`, each source's held-out spectra are within the limits.
    """
    binning = bin_width(x.shape[1])
    views = fitting([View(snv=True, width=width * binning, order=1) for width in (10, 50)], x.shape[1])
    views += [View(width=binning, by_noise=True)] * (by_scale or not views)
    sources = np.zeros(len(x)) if sources is None else sources
    each = [instruments == one for one in np.unique(instruments)]
    if min(own.sum() for own in each) < _FEWEST_SPECTRA:
        each = [np.ones(len(x), bool)]
    return [[_detector(view, x[own], units[own], sources[own]) for view in views] for own in each]


def novelty(detectors: list[list[Arrays]], x: Any, xp: Any) -> Any:
    """``(n, 2)``: 0 for a typical spectrum of one of the instruments, and above 1 for one outside them all.

    The second counts only what no training spectra varied in, so a merely stronger sample scores low.
    """

    def score(one: Arrays) -> Any:
        distances = _log_distances(one, viewed(one["view"], x, xp), xp)
        return (distances - one["typical"][None]) / one["margin"][None]

    nearest = xp.stack([xp.stack([score(one) for one in own]).max(axis=0) for own in detectors]).min(axis=0)
    # Not finite is what float32 makes of a spectrum that is very far away.
    return xp.clip(xp.nan_to_num(nearest, nan=100.0), 0, 100)


def _detector(view: View, x: NDArray[Any], units: NDArray[Any], sources: NDArray[Any]) -> Arrays:
    learnt, z = learn_view(view, x)
    learnt["scale"] = learnt["scale"] if learnt["scale"].any() else np.array(1e3, np.float32)
    variances, axes = principal_axes(z)
    # Every held-out row lies in the span of all the rows, where the folds' fits are small.
    scores = z @ axes[:, : max(np.count_nonzero(variances), 1)]
    kept = max(min(_COMPONENTS, len(z) // 4, scores.shape[1] // 2), 1)
    distances = np.zeros((len(z), 2))
    for held in dealt(units if len(np.unique(units)) > 1 else np.arange(len(z))):
        distances[held] = _log_distances(_spread(np.delete(scores, held, axis=0), kept), scores[held], np)
    quantiles = np.array(
        [np.quantile(distances[sources == s], [0.5, 0.9, 0.97], axis=0) for s in np.unique(sources)]
    )
    middle, high, highest = quantiles.transpose(1, 0, 2)
    limit = np.max([highest, middle + 2.5 * (high - middle), middle + np.log(_LEAST_RATIO)], axis=(0, 1))
    found = _spread(z, kept, (variances, axes)) | {
        "typical": middle.max(axis=0),
        "margin": limit - middle.max(axis=0),
    }
    return {"view": learnt} | {name: np.array(value, np.float32) for name, value in found.items()}


def _spread(z: NDArray[Any], kept: int, principal: Any = None) -> Arrays:
    variances, axes = principal or principal_axes(z - z.mean(axis=0))
    variances = np.maximum(variances[:kept] / len(z), 1e-8)
    return {"centre": z.mean(axis=0), "axes": axes[:, :kept], "variances": variances}


def _log_distances(spread: Arrays, z: Any, xp: Any) -> Any:
    """Mahalanobis's, with the last kept variance for all other directions; and the distance along those."""
    z = z - spread["centre"][None]
    scores = z @ spread["axes"]
    beyond = ((z - scores @ spread["axes"].T) ** 2).sum(axis=1)
    whole = (scores**2 / spread["variances"][None]).sum(axis=1) + beyond / spread["variances"][-1]
    return xp.log(xp.stack([whole + 1, beyond + 1e-8], axis=1)) / 2


def learn_fallback(x: NDArray[Any], y: NDArray[Any], instruments: NDArray[Any], seed: int) -> Arrays:
    """Linear models that carry over to other instruments, for targets with no NaN.

    They see only the shape of the bands, and are taught to ignore simulated changes of instrument. If there
    are several instruments, each is held out in turn to choose how cautious they are.
    """
    fallback = _fallback(x, y, seed)
    if len(each := np.unique(instruments)) > 1 and fallback["members"]:
        errors = np.zeros(len(_CAUTIONS))
        for held in (instruments == one for one in each):
            trial = _fallback(x[~held], y[~held], seed)
            found = np.array([fall_back(trial | {"caution": c}, x[held], np) for c in _CAUTIONS])
            errors += ((found - y[held]) ** 2).sum(axis=(1, 2))
        # So few instruments say little, so the usual caution counts as one more. The trials lacked one of
        # them, and a model that has seen more needs less caution.
        best, share = _CAUTIONS[np.argmin(errors)] if errors.any() else CAUTION, 1 - 1 / len(each)
        fallback["caution"] = np.array(share * CAUTION * (best / CAUTION) ** share, np.float32)
    return fallback


def fall_back(fallback: Arrays, x: Any, xp: Any) -> Any:
    """``(n, targets)`` amounts, each nearer to the mean the more of its spectrum is unexplained."""
    found = xp.zeros_like(x[:, :1]) + fallback["mean"][None]
    for member in fallback["members"]:
        z = viewed(member["view"], x, xp)
        scores, variances = z @ member["axes"], member["variances"][None]
        beyond = ((z - scores @ member["axes"].T) ** 2).sum(axis=1, keepdims=True) + 1e-12
        noise = (z * z).mean(axis=1, keepdims=True) + 1e-12
        for _ in range(8):  # the likeliest variance of white noise on this one spectrum
            share = noise / (variances + noise)
            count = share.sum(axis=1, keepdims=True) + z.shape[1] - scores.shape[1]
            noise = (((share * scores) ** 2).sum(axis=1, keepdims=True) + beyond) / count
        step = scores / (variances + fallback["caution"] * noise) @ member["covariances"]
        found = found + step / len(fallback["members"])
    return xp.clip(found, fallback["lowest"][None], fallback["highest"][None])


def _fallback(x: NDArray[Any], y: NDArray[Any], seed: int) -> Arrays:
    rng, binning, members = np.random.default_rng(seed), bin_width(x.shape[1]), []
    views = [
        View(width=25 * binning, order=2, unit=True),
        View(width=10 * binning, order=1, unit=True),
        View(width=5 * binning, detrend=12, unit=True),
    ]
    if views := fitting(views, x.shape[1]):
        rows = rng.integers(len(x), size=_SIMULATED)
        simulated = on_other_instruments(np.asarray(x[rows], float), rng)
    for view in views:
        learnt, z = learn_view(view, x)
        changes = (viewed(learnt, simulated, np) - z[rows]) * (_SIMULATED_WEIGHT / _SIMULATED) ** 0.5
        variances, axes = principal_axes(np.vstack([z / len(z) ** 0.5, changes]))
        kept = max(min(_FALLBACK_COMPONENTS, z.shape[1] - 1), 1)
        found = {"axes": axes[:, :kept], "variances": variances[:kept]}
        found["covariances"] = (z @ axes[:, :kept]).T @ (y - y.mean(axis=0)) / len(z)
        members.append({"view": learnt} | {name: a.astype(np.float32) for name, a in found.items()})
    found = {"mean": y.mean(axis=0), "lowest": y.min(axis=0), "highest": y.max(axis=0), "caution": CAUTION}
    return {"members": members} | {name: np.array(a, np.float32) for name, a in found.items()}

"""How unlike the training spectra a spectrum is."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import sample_each, sample_rows
from jaxraman._runtime.threads import side_by_side
from jaxraman.estimators.holding_out import Plan
from jaxraman.features import maps as features
from jaxraman.features.whitening import principal_axes
from jaxraman.methods.kernel_blending import dealt
from jaxraman.methods.kernel_views import bin_width
from jaxraman.tasks.classes import softmax

type Detector = dict[str, Any]
type Limits = dict[str, Any]

_FEWEST_A_CLASS = 20
_FEWEST_POINTS = 32
_FOLDS = 6
_NEIGHBOURS = 3
_SLOPE_COMPONENTS = 100
_SLOPE_WIDTH = 1.5
_SHRINKAGE = 0.1
_COMPONENTS = 20
_LEAST_DOUBT = 2.0
_REFERENCE_ROWS = 1024
_ENOUGH_FOR_A_QUANTILE = 200
# A spectrum is foreign only if its residual is at least this many times the usual one.
_LEAST_RESIDUAL_RATIO = 1.5
_UNVALIDATED_RESIDUAL_RATIO = 3.0


def learn_with_limits(
    x: NDArray[Any], codes: NDArray[Any], plan: Plan, logits: NDArray[Any]
) -> tuple[Detector, Limits]:
    """The detector of the plan's rows, and its limits.

    Args:
        x: those rows, preprocessed.
        codes: their classes, given or predicted.
        plan: says what to hold out together.
        logits: held-out ones, NaN where untested.
    """

    def detector(rows: NDArray[Any]) -> Detector:
        some = np.union1d(sample_each(codes[rows], _FEWEST_A_CLASS), sample_rows(len(rows), _REFERENCE_ROWS))
        return learn(x[rows[some]], codes[rows[some]])

    every, is_tested = np.arange(len(x)), np.isfinite(logits[:, 0])
    trains = [np.delete(every, held) for held in dealt(plan.units, _FOLDS)]
    # A class that is held out whole really is new.
    tests = [np.setdiff1d(every[is_tested & np.isin(codes, codes[train])], train) for train in trains]
    splits = [(train, test) for train, test in zip(trains, tests, strict=True) if len(test)]
    final, *trials = side_by_side([partial(detector, rows) for rows in (every, *(s[0] for s in splits))])
    if not splits:
        return final, limits(signs(final, x, np.zeros((len(x), 2))), None)
    usual = [signs(trial, x[test], logits[test]) for trial, (_, test) in zip(trials, splits, strict=True)]
    # Parts of one group say nothing of how groups differ.
    units = (plan.units if plan.by_group else every)[np.concatenate([test for _, test in splits])]
    return final, limits(np.concatenate(usual), units)


def learn(x: NDArray[Any], codes: NDArray[Any]) -> Detector:
    """From preprocessed spectra and their classes: their slopes, whitened by the spread within classes."""
    mean, codes = x.mean(axis=0, dtype=float), np.unique(codes, return_inverse=True)[1]
    size = np.abs(x - mean).max() or 1.0
    centred = ((x - mean) / size).astype(np.float32)
    # The filter is its own transpose but for the sign, so the axes can take it in.
    axes = _slopes(principal_axes(_slopes(centred), _SLOPE_COMPONENTS).T).T
    scores, members = (centred @ axes).astype(float), np.eye(codes.max() + 1)[codes]
    means = members.T @ scores / members.sum(axis=0)[:, None]
    spread, turns = np.linalg.eigh((gaps := scores - means[codes]).T @ gaps / len(x))
    turns = turns / np.sqrt(spread + _SHRINKAGE * spread.mean() + 1e-6 * scores.var() + 1e-30)
    turns /= np.median(np.linalg.norm(scores @ turns, axis=1)) or 1.0
    feature_map = _in_float32({"mean": mean, "whitening": axes @ turns / size})
    some = np.random.default_rng(0).permutation(len(x))[:_REFERENCE_ROWS]
    arrays = {
        "reference": features.apply(feature_map, x[some]),
        "means": means @ turns,
        "axes": principal_axes(_directions(x), min(_COMPONENTS, len(x) // 5, x.shape[1] // 4) + 1),
    }
    return {"features": feature_map} | _in_float32(arrays)


def signs(detector: Detector, x: NDArray[Any], logits: NDArray[Any]) -> NDArray[Any]:
    """``(spectra, 4)``: three signs of an unseen class, then one of a spectrum of another kind altogether.

    They are the distance to the nearest training spectra, the Mahalanobis distance to the nearest class,
    the classifier's doubt, and the log ratio of what principal components miss to what they hold.
    """
    z = features.apply(detector["features"], x)
    k = min(_NEIGHBOURS, len(detector["reference"]))
    nearest = np.partition(_squared_distances(z, detector["reference"]), k - 1, axis=1)[:, :k].mean(axis=1)
    doubt = np.log(np.sort(softmax(logits.astype(float)), axis=1)[:, :-1].sum(axis=1) + 1e-6)
    explained = (directions := _directions(x)) @ detector["axes"]
    residual = np.linalg.norm(directions - explained @ detector["axes"].T, axis=1)
    foreign = np.log((residual + 1e-6) / (np.linalg.norm(explained, axis=1) + 1e-6))
    return np.stack([np.sqrt(nearest), _to_classes(detector, x, z), doubt, foreign], axis=1)


def _to_classes(detector: Detector, x: NDArray[Any], z: NDArray[Any]) -> NDArray[Any]:
    if "means" in detector:
        whitened = (x - detector["features"]["mean"]) @ detector["features"]["whitening"]
        return _squared_distances(whitened, detector["means"]).min(axis=1)
    # A file of format 1 holds the relative distance (Ren et al. 2021), between directions.
    within, total = (np.linalg.cholesky(detector[name].astype(float)) for name in ("within", "total"))
    nearest = _squared_distances(z @ within, detector["centres"] @ within).min(axis=1)
    return nearest - (((z - detector["centre"]) @ total) ** 2).sum(axis=1)


def limits(usual: NDArray[Any], units: NDArray[Any] | None) -> Limits:
    """What `scores` needs, from the `signs` of usual spectra and the `units` in which they were held out.

    Training spectra lie closer than new ones do, so without `units` only the residual is used, loosely.
    """
    held_out = units is not None
    low, centre, high = np.quantile(usual, [0.1, 0.5, 0.9], axis=0)
    # Well-separated classes leave the doubt all but constant, and it must not then outweigh the rest.
    weights = held_out / np.maximum((high - low)[:3], [0.1, 0.05 * centre[1] + 1e-12, _LEAST_DOUBT])
    combined = (usual - centre)[:, :3] @ weights
    unseen = np.quantile(combined, 0.99) if len(usual) >= _ENOUGH_FOR_A_QUANTILE else _upper_limit(combined)
    # However the training spectra vary, one that is mostly unexplained is foreign, unless many of them are.
    residual = min(_upper_limit(usual[:, 3]), max(0, high[3] + 0.3)) - centre[3]
    residual = max(residual, np.log(_LEAST_RESIDUAL_RATIO if held_out else _UNVALIDATED_RESIDUAL_RATIO))
    found = {"centre": centre, "weights": np.append(weights / max(unseen, 1), 1 / residual)}
    if units is None:
        return found
    held = scores(found, usual)[0]
    return found | {"held_out": held.astype(np.float32), "alike": _share_between(held, units)}


def rescaled(limit: Limits, unseen: NDArray[Any], sizes: Any, false_alarms: float) -> NDArray[np.float64]:
    """Mean scores of samples of `sizes` spectra, such that `false_alarms` of usual samples are above 1.

    Averaging shrinks only the part of the scores' spread that lies within samples.
    """
    held, alike = limit["held_out"].astype(float), limit["alike"]
    middle, high = np.quantile(held, [0.5, 0.9])
    if (len(held) + 1) * false_alarms >= 1:
        top = np.quantile(held, min((1 - false_alarms) * (1 + 1 / len(held)), 1))
    else:  # too few to show so rare a score, so an exponential tail stands in
        top = max(held.max(), high + (high - middle) * np.log(0.1 / false_alarms) / np.log(5))
    spread = np.sqrt(alike + (1 - alike) / sizes)
    reach = (held.mean() - middle) * (1 - spread) + (top - middle) * spread
    return (unseen - middle) / np.maximum(reach, 1e-3)


def _share_between(values: NDArray[Any], units: NDArray[Any]) -> float:
    """The share of the variance that lies between units; all of it, if no unit can show otherwise."""
    units, sizes = np.unique(units, return_inverse=True, return_counts=True)[1:]
    if 2 * len(sizes) > len(values) or not values.var():
        return 1.0
    within = ((values - (np.bincount(units, values) / sizes)[units]) ** 2).sum() / (len(values) - len(sizes))
    return float(np.clip(1 - within / values.var(), 0.1, 1))


def scores(limit: Limits, found: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The signs of an unseen class, and of another material: 0 is typical, and above 1 is unknown."""
    scaled = (found - limit["centre"]) * limit["weights"]
    return scaled[:, :3].sum(axis=1), scaled[:, 3]


def combined(unseen: NDArray[Any], foreign: NDArray[Any]) -> NDArray[np.float64]:
    """Both `scores` as one."""
    return np.where(foreign > 1, np.maximum(unseen, foreign), unseen)


def _slopes(x: NDArray[Any]) -> NDArray[Any]:
    """Smoothed, so that narrow bands outweigh both background and noise; a list of heights has none."""
    from scipy.ndimage import gaussian_filter1d

    width = _SLOPE_WIDTH * bin_width(x.shape[1])
    return gaussian_filter1d(x, width, order=1, mode="constant") if x.shape[1] >= _FEWEST_POINTS else x


def _squared_distances(rows: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    return np.maximum((rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T, 0)


def _in_float32(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(values, np.float32, order="C") for name, values in arrays.items()}


def _directions(x: NDArray[Any]) -> NDArray[np.float32]:
    return (x / (np.linalg.norm(x.astype(float), axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def _upper_limit(values: NDArray[Any]) -> float:
    """A high quantile or, as few values cannot show one, about three standard deviations."""
    middle, high, highest = np.quantile(values, [0.5, 0.9, 0.99])
    return float(max(highest, middle + 2.5 * (high - middle)))

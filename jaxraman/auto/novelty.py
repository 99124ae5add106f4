"""How unlike the training spectra a spectrum is."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import sample_each, sample_rows
from jaxraman._runtime.threads import side_by_side
from jaxraman.estimators.holding_out import Plan
from jaxraman.features import maps as features
from jaxraman.features.half_whitening import half_whitening
from jaxraman.features.whitening import principal_axes
from jaxraman.tasks.classes import softmax

type Detector = dict[str, Any]
type Limits = dict[str, Any]

_FEWEST_A_CLASS = 20
_NEIGHBOURS = 3
_COMPONENTS = 20
_REFERENCE_ROWS = 1024
_ENOUGH_FOR_A_QUANTILE = 200
# A spectrum is foreign only if its residual is at least this many times the usual one.
_LEAST_RESIDUAL_RATIO = 1.5
_UNVALIDATED_RESIDUAL_RATIO = 3.0


def learn_with_limits(x: NDArray[Any], plan: Plan, logits: NDArray[Any]) -> tuple[Detector, Limits]:
    """The detector of the plan's preprocessed rows, and its limits from their held-out `logits`."""

    def detector(rows: NDArray[Any]) -> Detector:
        rows = rows[
            np.union1d(
                sample_each(plan.codes[rows], _FEWEST_A_CLASS), sample_rows(len(rows), _REFERENCE_ROWS)
            )
        ]
        return learn(x[rows], plan.codes[rows])

    final, *trials = side_by_side(
        [partial(detector, rows) for rows in (np.arange(len(x)), *(train for train, _ in plan.folds.splits))]
    )
    tests = [test[np.isfinite(logits[test, 0])] for _, test in plan.folds.splits]
    if not sum(map(len, tests)):
        return final, limits(signs(final, x, np.zeros((len(x), 2))), None)
    usual = [signs(trial, x[test], logits[test]) for trial, test in zip(trials, tests, strict=True)]
    # Parts of one group say nothing of how groups differ.
    units = (plan.units if plan.by_group else np.arange(len(x)))[np.concatenate(tests)]
    return final, limits(np.concatenate(usual), units)


def learn(x: NDArray[Any], codes: NDArray[Any]) -> Detector:
    """From preprocessed training spectra and their classes; an unlabelled one joins the nearest."""
    feature_map = half_whitening(x)
    z = features.apply(feature_map, x).astype(float)
    present = np.unique(codes[codes >= 0])
    centres = np.stack([z[codes == code].mean(axis=0) for code in present])
    nearest = (2 * z @ centres.T - (centres**2).sum(axis=1)).argmax(axis=1)
    codes = np.where(codes >= 0, np.searchsorted(present, codes), nearest)
    centres = np.stack([z[codes == code].mean(axis=0) for code in range(len(present))])
    within, total = (np.cov(rows, rowvar=False) for rows in (z - centres[codes], z))
    ridge = (0.3 * np.trace(within) / len(within) + 1e-3) * np.eye(len(within))
    components = min(_COMPONENTS, len(x) // 5, x.shape[1] // 4) + 1
    arrays = {
        "reference": z[np.random.default_rng(0).permutation(len(z))[:_REFERENCE_ROWS]],
        "centres": centres,
        "within": np.linalg.inv(within + ridge),
        "centre": z.mean(axis=0),
        "total": np.linalg.inv(total + ridge),
        "axes": principal_axes(_directions(x), components),
    }
    return {"features": feature_map} | {
        name: np.array(a, np.float32, order="C") for name, a in arrays.items()
    }


def signs(detector: Detector, x: NDArray[Any], logits: NDArray[Any]) -> NDArray[Any]:
    """``(spectra, 4)``: three signs of an unseen class, then one of a spectrum of another kind altogether.

    They are the distance to the nearest training spectra, the relative Mahalanobis distance (Ren et al.
    2021), the classifier's doubt, and the log ratio of what principal components miss to what they hold.
    """
    z = features.apply(detector["features"], x)
    reference, centres = detector["reference"], detector["centres"]
    squared = np.einsum("ij,ij->i", reference, reference) - 2 * z @ reference.T
    k = min(_NEIGHBOURS, len(reference))
    nearest = np.partition(squared, k - 1, axis=1)[:, :k].mean(axis=1) + (z * z).sum(axis=1)

    def quadratic(rows: NDArray[Any], name: str) -> NDArray[Any]:
        return ((rows @ detector[name]) * rows).sum(axis=1)

    to_classes = quadratic(centres, "within") - 2 * z @ detector["within"] @ centres.T
    relative = to_classes.min(axis=1) + quadratic(z, "within") - quadratic(z - detector["centre"], "total")
    doubt = np.log(np.sort(softmax(logits.astype(float)), axis=1)[:, :-1].sum(axis=1) + 1e-6)
    explained = (directions := _directions(x)) @ detector["axes"]
    residual = np.linalg.norm(directions - explained @ detector["axes"].T, axis=1)
    foreign = np.log((residual + 1e-6) / (np.linalg.norm(explained, axis=1) + 1e-6))
    return np.stack([np.sqrt(np.maximum(nearest, 0)), relative, doubt, foreign], axis=1)


def limits(usual: NDArray[Any], units: NDArray[Any] | None) -> Limits:
    """What `scores` needs, from the `signs` of usual spectra and the `units` in which they were held out.

    Training spectra lie closer than new ones do, so without `units` only the residual is used, loosely.
    """
    held_out = units is not None
    low, centre, high = np.quantile(usual, [0.1, 0.5, 0.9], axis=0)
    # Well-separated classes leave the doubt all but constant, and it must not then outweigh the rest.
    weights = held_out / np.maximum((high - low)[:3], [0.1, 0.1, 2.0])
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


def _directions(x: NDArray[Any]) -> NDArray[np.float32]:
    return (x / (np.linalg.norm(x.astype(float), axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def _upper_limit(values: NDArray[Any]) -> float:
    """A high quantile or, as few values cannot show one, about three standard deviations."""
    middle, high, highest = np.quantile(values, [0.5, 0.9, 0.99])
    return float(max(highest, middle + 2.5 * (high - middle)))

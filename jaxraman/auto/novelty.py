"""How unlike the training spectra a spectrum is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.features import maps as features
from jaxraman.features.whitening import principal_axes

Detector = dict[str, Any]
_NEIGHBOURS = 3
_COMPONENTS = 20
_REFERENCE_ROWS = 2048
_ENOUGH_FOR_A_QUANTILE = 200
# A spectrum is foreign only if its residual is at least this many times the usual one.
_LEAST_RESIDUAL_RATIO = 1.5
_UNVALIDATED_RESIDUAL_RATIO = 3.0


def learn(x: NDArray[Any], feature_map: features.Features, codes: NDArray[Any]) -> Detector:
    """From preprocessed training spectra, their whitening, and the class given or guessed for each."""
    z = features.apply(feature_map, x).astype(float)
    present, codes = np.unique(codes, return_inverse=True)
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


def signs(detector: Detector, x: NDArray[Any], probabilities: NDArray[Any]) -> NDArray[Any]:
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
    doubt = np.log(np.sort(probabilities, axis=1)[:, :-1].sum(axis=1) + 1e-6)
    explained = (directions := _directions(x)) @ detector["axes"]
    residual = np.linalg.norm(directions - explained @ detector["axes"].T, axis=1)
    foreign = np.log((residual + 1e-6) / (np.linalg.norm(explained, axis=1) + 1e-6))
    return np.stack([np.sqrt(np.maximum(nearest, 0)), relative, doubt, foreign], axis=1)


def limits(usual: NDArray[Any], held_out: bool) -> dict[str, NDArray[np.float64]]:
    """What `score` needs, from the `signs` of usual spectra.

    Training spectra lie closer than new ones do, so unless `held_out` only the residual is used, loosely.
    """
    low, centre, high = np.quantile(usual, [0.1, 0.5, 0.9], axis=0)
    # Well-separated classes leave the doubt all but constant, and it must not then outweigh the rest.
    weights = held_out / np.maximum((high - low)[:3], [0.1, 0.1, 2.0])
    combined = (usual - centre)[:, :3] @ weights
    unseen = np.quantile(combined, 0.99) if len(usual) >= _ENOUGH_FOR_A_QUANTILE else _upper_limit(combined)
    # However the training spectra vary, one that is mostly unexplained is foreign, unless many of them are.
    residual = min(_upper_limit(usual[:, 3]), max(0, high[3] + 0.3)) - centre[3]
    residual = max(residual, np.log(_LEAST_RESIDUAL_RATIO if held_out else _UNVALIDATED_RESIDUAL_RATIO))
    return {"centre": centre, "weights": np.append(weights / max(unseen, 1), 1 / residual)}


def score(limit: dict[str, Any], found: NDArray[Any]) -> NDArray[np.float64]:
    """0 for a typical spectrum, and above 1 for one to be called unknown."""
    scaled = (found - limit["centre"]) * limit["weights"]
    unseen, foreign = scaled[:, :3].sum(axis=1), scaled[:, 3]
    return np.where(foreign > 1, np.maximum(unseen, foreign), unseen)


def _directions(x: NDArray[Any]) -> NDArray[np.float32]:
    return (x / (np.linalg.norm(x.astype(float), axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def _upper_limit(values: NDArray[Any]) -> float:
    """A high quantile or, as few values cannot show one, about three standard deviations."""
    middle, high, highest = np.quantile(values, [0.5, 0.9, 0.99])
    return float(max(highest, middle + 2.5 * (high - middle)))

"""scikit-learn's fitted models as dicts of arrays, and pure functions of them, to save and export.

A dict's "kind" names its function. Classifiers and clusterers give logits, and embedders give points.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.node import Node, fixed
from jaxraman.errors import InputError
from jaxraman.estimators.base import Estimator
from jaxraman.features.prepared import Prepared
from jaxraman.model.predictor import Predictor, chain
from jaxraman.preprocessing.step import Step

type Arrays = dict[str, Any]

# Each row is compared with every training spectrum, so few go at once.
_BLOCK_ROWS = 256
_TINY = 1e-30


class Frozen(Node):
    """The function of a `kind`, with its arrays, and the whole numbers that fix its shapes."""

    arrays: Arrays
    kind: str = fixed()
    count: int = fixed()

    @classmethod
    def of(cls, frozen: Arrays) -> "Frozen":
        """From what `freeze` or `by_neighbours` gave."""
        arrays = {name: value for name, value in frozen.items() if name not in ("kind", "count")}
        return cls(arrays, frozen["kind"], frozen.get("count", 0))

    def __call__(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            starts = range(0, len(x), _BLOCK_ROWS)
            return np.concatenate([self._outputs(x[i : i + _BLOCK_ROWS].astype(float), np) for i in starts])
        if self.kind == "live":
            raise InputError("With these settings the model runs only in scikit-learn, not under JAX.")
        return self._outputs(x, x.__array_namespace__())

    def _outputs(self, x: Any, xp: Any) -> Any:
        own = self.arrays if xp is np else {name: xp.asarray(a) for name, a in self.arrays.items()}
        is_finite = xp.isfinite(x).all(axis=1, keepdims=True)
        x = xp.where(is_finite, x, 0)
        if "mean" in own:
            x = (x - own["mean"][None]) / own["scale"][None]
        found = _KINDS[self.kind](own, x, self.count, xp)
        if "weights" in own:
            found = found @ own["weights"] + own["intercept"][None]
        if "contests" in own:
            found = _votes(own["contests"], found, xp)
        if "shares" in own:
            found = xp.log(found + _TINY)
        return xp.where(is_finite, found, xp.nan)


class FrozenEstimator(Estimator):
    """One of a `family` of scikit-learn's models, which it keeps frozen as its `weights_`."""

    family: str
    random_state: int | None
    preprocessing: Step | None
    weights_: Arrays

    def _among[T](self, families: dict[str, T]) -> T:
        if self.family not in families:
            raise InputError(f"family takes {', '.join(families)}, not {self.family!r}.")
        return families[self.family]

    def _set(self, model: Any, settings: dict[str, Any]) -> Any:
        seed = {"random_state": self.random_state} if "random_state" in model.get_params() else {}
        return model.set_params(**seed | settings)

    def _preprocessed(self, prepared: Prepared, rows: Any = slice(None)) -> NDArray[np.float32]:
        view = prepared.view(self.preprocessing)
        self.preprocessing_ = view.step
        return view.rows(rows)

    def _predictor(self) -> Predictor:
        return Predictor((chain(self.preprocessing_),), Frozen.of(self.weights_), self.task.head(self))


def freeze(model: Any, x: NDArray[Any], codes: Any = None) -> Arrays:
    """A model that was fitted on the rows `x` and, if it is a classifier, on their `codes`.

    One with settings that no function here follows, such as another metric, is kept as it is. It then
    answers as ever, and `save` refuses it by name.
    """
    last = model[-1] if hasattr(model, "named_steps") else model
    freezer = _FREEZERS.get(type(last).__name__)
    return (freezer and freezer(model, x, codes)) or {"kind": "live", "model": model}


def by_neighbours(x: NDArray[Any], values: NDArray[Any], count: int) -> Arrays:
    """The mean of the `values` of a spectrum's `count` nearest rows of `x`, weighted by nearness."""
    scaling, rows = _scaled(x)
    return scaling | {"kind": "neighbours", "count": min(count, len(x)), "rows": rows, "values": values}


def by_neighbours_vote(x: NDArray[Any], codes: NDArray[Any], classes: int, count: int) -> Arrays:
    """The same for `codes` of classes or clusters, as logits."""
    return by_neighbours(x, np.eye(classes, dtype=np.float32)[codes], count) | _SHARES


def standardising(x: NDArray[Any]) -> Arrays:
    """The mean, and one scale for all points, that give rows a total variance of 1."""
    scale = np.sqrt(x.var(axis=0, dtype=float).sum()) or 1.0
    return {"mean": x.mean(axis=0, dtype=float), "scale": np.array([scale])}


def then(scaling: Arrays, frozen: Arrays) -> Arrays:
    """A frozen model, for rows that have yet to be given the `scaling`."""
    mean, scale = frozen.get("mean", 0), frozen.get("scale", 1)
    return frozen | {"mean": scaling["mean"] + scaling["scale"] * mean, "scale": scaling["scale"] * scale}


# Marks outputs that are shares of 1, whose logarithms are the logits.
_SHARES = {"shares": np.zeros(0, np.float32)}


def _scaled(x: NDArray[Any]) -> tuple[Arrays, NDArray[np.float32]]:
    """Distances between rows far from zero would be lost in float32."""
    scaling = standardising(x)
    return scaling, ((x - scaling["mean"]) / scaling["scale"]).astype(np.float32)


def _linear(weights: NDArray[Any], intercept: NDArray[Any], kind: str = "linear") -> Arrays:
    return {"kind": kind, "weights": weights, "intercept": intercept}


def _of_linear_classifier(model: Any, x: Any, codes: Any) -> Arrays:
    reduction, last = model if hasattr(model, "named_steps") else (None, model)
    weights, intercept = last.coef_.T, last.intercept_
    if reduction is not None:
        weights = reduction.components_.T @ weights
        intercept = intercept - reduction.mean_ @ weights
    if len(intercept) == 1:
        weights, intercept = weights * [-0.5, 0.5], intercept * [-0.5, 0.5]
    return _linear(weights, intercept)


def _of_pls(model: Any, x: Any, codes: Any) -> Arrays:
    return _linear(model.coef_.T, model.intercept_ - x.mean(axis=0) @ model.coef_.T)


def _of_svm(model: Any, x: Any, codes: Any) -> Arrays | None:
    if model.kernel not in ("linear", "rbf") or hasattr(model, "predict_proba"):
        return None
    count = len(model.classes_)
    owners, (firsts, seconds) = np.repeat(np.arange(count), model.n_support_), np.triu_indices(count, 1)
    # For a pair of classes, each one's support vectors have their coefficients in a row for the other.
    weights = model.dual_coef_[seconds - 1].T * (owners[:, None] == firsts)
    weights += model.dual_coef_[firsts].T * (owners[:, None] == seconds)
    found: Arrays = {
        "contests": np.eye(count, dtype=np.float32)[firsts] - np.eye(count, dtype=np.float32)[seconds]
    }
    intercept, vectors = model.intercept_, model.support_vectors_
    if count == 2:
        found, weights, intercept = {}, weights * [-1, 1], intercept * [-1, 1]
    if model.kernel == "linear":
        return found | _linear(vectors.T @ weights, intercept)
    gamma = {"scale": 1 / (x.shape[1] * x.var() or 1), "auto": 1 / x.shape[1]}.get(model.gamma, model.gamma)
    return (
        found | _linear(weights, intercept, "gaussian") | {"rows": vectors, "gamma": np.array(gamma, float)}
    )


def _of_neighbours(model: Any, x: Any, codes: Any) -> Arrays | None:
    if model.effective_metric_ != "euclidean" or model.weights not in ("uniform", "distance"):
        return None
    found = by_neighbours_vote(x, codes, len(model.classes_), model.n_neighbors)
    return found | {"power": np.array(float(model.weights == "distance"))}


def _of_forest(model: Any, x: Any, codes: Any) -> Arrays:
    trees = [each.tree_ for each in model.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    is_leaf, offsets = children[:, 0] < 0, np.repeat(roots, [tree.node_count for tree in trees])
    # Leaves are mostly pure, so a few rows serve them all.
    pure = np.vstack([tree.value[tree.children_left < 0, 0] for tree in trees])
    values, answers = np.unique(pure, axis=0, return_inverse=True)
    return _SHARES | {
        "kind": "forest",
        "count": int(max(tree.max_depth for tree in trees)),
        "roots": roots.astype(np.int32),
        # A leaf is its own child, so every path can be as long as the deepest.
        "children": np.where(is_leaf, np.arange(len(children)), children.T + offsets).astype(np.int32),
        "points": np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        "thresholds": np.concatenate([tree.threshold for tree in trees]),
        "answers": answers.ravel()[(np.cumsum(is_leaf) - 1).clip(0)].astype(np.int32),
        "values": values,
    }


def _of_kmeans(model: Any, x: Any, codes: Any) -> Arrays:
    scaling = standardising(x)
    centres = (model.cluster_centers_ - scaling["mean"]) / scaling["scale"]
    return scaling | _linear(2 * centres.T, -(centres**2).sum(axis=1))


def _of_mixture(model: Any, x: Any, codes: Any) -> Arrays | None:
    if model.covariance_type not in ("diag", "spherical"):
        return None
    scaling = standardising(x)
    means = (model.means_ - scaling["mean"]) / scaling["scale"]
    precisions = (
        np.broadcast_to(model.precisions_.reshape(len(means), -1), means.shape) * scaling["scale"] ** 2
    )
    intercept = np.log(model.weights_) + (np.log(precisions) - precisions * means**2).sum(axis=1) / 2
    return scaling | _linear(np.hstack([precisions * means, -precisions / 2]).T, intercept, "quadratic")


def _of_pca(model: Any, x: Any, codes: Any) -> Arrays:
    spread = np.sqrt(model.explained_variance_ + _TINY) if model.whiten else 1
    found = _linear(model.components_.T / spread, np.zeros(model.n_components_))
    return found | {"mean": model.mean_, "scale": np.ones(1)}


def _projection(kernel_pca: Any, kernel: NDArray[Any], kind: str) -> Arrays:
    """Kernel PCA's centring and axes, as weights on a row of the `kernel` with the training spectra."""
    values = kernel_pca.eigenvalues_.astype(float)
    axes = kernel_pca.eigenvectors_ * (values > 0) / np.sqrt(values + (values <= 0))
    return _linear(axes - axes.mean(axis=0), (kernel.mean() - kernel.mean(axis=0)) @ axes, kind)


def _of_kernel_pca(model: Any, x: Any, codes: Any) -> Arrays | None:
    scaler, last = model
    if last.kernel != "rbf":
        return None
    own = {"mean": scaler.mean_, "scale": scaler.scale_, "rows": last.X_fit_, "gamma": np.array(last.gamma_)}
    return own | _projection(last, _gaussian(own, last.X_fit_.astype(float), 0, np), "gaussian")


def _of_isomap(model: Any, x: Any, codes: Any) -> Arrays | None:
    if model.nbrs_.effective_metric_ != "euclidean" or model.n_neighbors is None:
        return None
    paths, (scaling, rows) = model.dist_matrix_.astype(float), _scaled(x)
    found = _projection(model.kernel_pca_, -(paths**2) / 2, "geodesic")
    found["weights"] *= scaling["scale"] ** 2
    paths = (paths / scaling["scale"]).astype(np.float32)
    return found | scaling | {"count": model.n_neighbors, "rows": rows, "paths": paths}


_FREEZERS: dict[str, Callable[[Any, Any, Any], Arrays | None]] = {
    "LogisticRegression": _of_linear_classifier,
    "LinearDiscriminantAnalysis": _of_linear_classifier,
    "PLSDA": _of_pls,
    "SVC": _of_svm,
    "KNeighborsClassifier": _of_neighbours,
    "RandomForestClassifier": _of_forest,
    "KMeans": _of_kmeans,
    "GaussianMixture": _of_mixture,
    "PCA": _of_pca,
    "KernelPCA": _of_kernel_pca,
    "Isomap": _of_isomap,
}


def _squared_distances(own: Arrays, x: Any, xp: Any) -> Any:
    rows = own["rows"].astype(x.dtype)
    return xp.maximum((x * x).sum(axis=1)[:, None] + (rows * rows).sum(axis=1)[None] - 2 * x @ rows.T, 0)


def _nearest(own: Arrays, x: Any, count: int, xp: Any) -> tuple[Any, Any]:
    squares = _squared_distances(own, x, xp)
    rows = xp.argsort(squares, axis=1)[:, :count]
    return rows, xp.sqrt(xp.take_along_axis(squares, rows, axis=1) + _TINY)


def _gaussian(own: Arrays, x: Any, count: int, xp: Any) -> Any:
    return xp.exp(-own["gamma"] * _squared_distances(own, x, xp))


def _neighbours(own: Arrays, x: Any, count: int, xp: Any) -> Any:
    rows, distances = _nearest(own, x, count, xp)
    weights = distances ** -own.get("power", 1)
    return (weights[:, :, None] * own["values"][rows]).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def _geodesic(own: Arrays, x: Any, count: int, xp: Any) -> Any:
    rows, distances = _nearest(own, x, count, xp)
    return -((own["paths"][rows] + distances[:, :, None]).min(axis=1) ** 2) / 2


def _forest(own: Arrays, x: Any, depth: int, xp: Any) -> Any:
    x = x.astype(np.float32)  # as the trees were grown
    nodes = xp.zeros((x.shape[0], 1), np.int32) + own["roots"][None]
    for _ in range(depth):
        is_above = xp.take_along_axis(x, own["points"][nodes], axis=1) > own["thresholds"][nodes]
        nodes = own["children"][is_above.astype(np.int32), nodes]
    return own["values"][own["answers"][nodes]].mean(axis=1)


def _live(own: Arrays, x: Any, count: int, xp: Any) -> Any:
    model = own["model"]
    if hasattr(model, "predict_proba"):
        return np.log(model.predict_proba(x) + _TINY)
    if not hasattr(model, "decision_function"):
        return model.transform(x)
    scores = model.decision_function(x)
    return scores if scores.ndim == 2 else np.stack([-scores, scores], axis=1)


def _votes(contests: Any, margins: Any, xp: Any) -> Any:
    """Each class's wins among the pairs, with ties broken by its margins, as `SVC` does."""
    wins = xp.where(margins < 0, -1.0, 1.0) @ contests / 2
    sums = margins @ contests
    return wins + sums / (3 * (xp.abs(sums) + 1))


_KINDS: dict[str, Callable[[Arrays, Any, int, Any], Any]] = {
    "linear": lambda own, x, count, xp: x,
    "quadratic": lambda own, x, count, xp: xp.concat([x, x * x], axis=1),
    "gaussian": _gaussian,
    "neighbours": _neighbours,
    "geodesic": _geodesic,
    "forest": _forest,
    "live": _live,
}

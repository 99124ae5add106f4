"""Every method that a comparison can name. Nothing heavy is imported until an entry is made."""

import dataclasses
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Literal

import jaxraman
from jaxraman.methods import METHODS


@dataclasses.dataclass(frozen=True)
class Entry:
    """A named method.

    Attributes:
        task: what it does with spectra.
        make: gives an unfitted estimator from `random_state`, `n_clusters` (to cluster) or `n_components`
            (to embed), and any of the method's own settings.
        uses_unlabelled: if False, it is to be given only the labelled rows.
    """

    task: Literal["classify", "cluster", "embed", "regress"]
    make: Callable[..., Any]
    uses_unlabelled: bool = True


def _seeded(path: str, /, **settings: Any) -> Any:
    return pkgutil.resolve_name(path)(**settings)


def _unseeded(path: str, /, random_state: Any = None, **settings: Any) -> Any:
    return _seeded(path, **settings)


def _tuned(family: str, /, random_state: Any = None, **settings: Any) -> Any:
    from jaxraman.evaluation.classical import TunedClassifier

    return TunedClassifier(family, settings, random_state)


def _mixture(n_clusters: int = 8, **settings: Any) -> Any:
    # A full covariance is singular with fewer spectra in a cluster than points in a spectrum.
    settings = {"n_components": n_clusters, "covariance_type": "diag"} | settings
    return _seeded("sklearn.mixture:GaussianMixture", **settings)


def _kernel_pca(**settings: Any) -> Any:
    from sklearn.decomposition import KernelPCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # The kernel's default width suits points of unit variance.
    return make_pipeline(StandardScaler(), KernelPCA(**{"kernel": "rbf"} | settings))


def _tsne(n_components: int = 2, **settings: Any) -> Any:
    # Barnes-Hut stops at three dimensions.
    settings = {"method": "barnes_hut" if n_components < 4 else "exact"} | settings
    return _seeded("sklearn.manifold:TSNE", n_components=n_components, **settings)


def _neural(face: str, footing: str, method: str, /, **given: Any) -> Any:
    estimator_type = getattr(jaxraman, face)
    own = {field.name for field in dataclasses.fields(estimator_type)} & given.keys()
    arguments = {name: given.pop(name) for name in own}
    arguments["settings"] = (arguments.get("settings") or {}) | given
    return getattr(estimator_type, footing)(method, **arguments)


def _registered() -> dict[str, Entry]:
    entries = {}
    for name, method in METHODS.items():
        if name in _OURS:
            continue
        if "classify" not in method.tasks:
            entries[name] = Entry("cluster", partial(_neural, "NeuralClusterer", "paper", name))
            continue
        classifier = partial(_neural, "NeuralClassifier")
        entries[name] = Entry("classify", partial(classifier, "paper", name), method.uses_unlabelled)
        if method.two_views:
            entries[f"{name}-whitened"] = Entry("classify", partial(classifier, "whitened", name))
    return entries


_OURS = {
    "auto": Entry("classify", partial(_seeded, "jaxraman:AutoClassifier")),
    "linear": Entry("classify", partial(_unseeded, "jaxraman:LinearClassifier")),
    "scdc": Entry("classify", partial(_seeded, "jaxraman:SCDC")),
    "scdc-paper": Entry("classify", partial(_seeded, "jaxraman:SCDC.paper")),
    "scdc-clustering": Entry("cluster", partial(_seeded, "jaxraman:SCDCClustering")),
    "scdc-clustering-paper": Entry("cluster", partial(_seeded, "jaxraman:SCDCClustering.paper")),
    "ramannet": Entry("classify", partial(_seeded, "jaxraman:RamanNet")),
    "ramannet-paper": Entry("classify", partial(_seeded, "jaxraman:RamanNet.paper"), uses_unlabelled=False),
    "ramannet-regressor": Entry("regress", partial(_seeded, "jaxraman:RamanNetRegressor")),
    "gnne": Entry("embed", partial(_seeded, "jaxraman:GNNE")),
    "gnne-paper": Entry("embed", partial(_seeded, "jaxraman:GNNE.paper")),
}

_CLASSICAL = {
    **{
        family: Entry("classify", partial(_tuned, family), uses_unlabelled=False)
        for family in ("logistic", "svm", "random-forest", "knn", "lda", "pls-da")
    },
    "kmeans": Entry("cluster", partial(_seeded, "sklearn.cluster:KMeans", n_init=10)),
    "gmm": Entry("cluster", _mixture),
    "spectral": Entry(
        "cluster", partial(_seeded, "sklearn.cluster:SpectralClustering", affinity="nearest_neighbors")
    ),
    "pca": Entry("embed", partial(_seeded, "sklearn.decomposition:PCA")),
    "kernel-pca": Entry("embed", _kernel_pca),
    "mds": Entry("embed", partial(_seeded, "sklearn.manifold:MDS", n_init=1, init="classical_mds")),
    "isomap": Entry("embed", partial(_unseeded, "sklearn.manifold:Isomap", n_neighbors=15)),
    "tsne": Entry("embed", _tsne),
}


class _Catalogue(Mapping[str, Entry]):
    """Reads the registry each time, so that it has the methods that a user has registered since."""

    def __getitem__(self, name: str) -> Entry:
        return (_OURS | _registered() | _CLASSICAL)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_OURS | _registered() | _CLASSICAL)

    def __len__(self) -> int:
        return sum(1 for _ in self)


CATALOGUE: Mapping[str, Entry] = _Catalogue()

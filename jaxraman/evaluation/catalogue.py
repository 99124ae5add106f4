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


def _classical(face: str, family: str, /, **given: Any) -> Any:
    estimator_type = getattr(jaxraman, face)
    estimator = estimator_type(family, **_arguments(estimator_type, given))
    estimator._unfitted()  # so that a setting it lacks is refused before a sweep starts
    return estimator


def _neural(face: str, footing: str, method: str, /, **given: Any) -> Any:
    estimator_type = getattr(jaxraman, face)
    return getattr(estimator_type, footing)(method, **_arguments(estimator_type, given))


def _arguments(estimator_type: Any, given: dict[str, Any]) -> dict[str, Any]:
    """What the estimator has no argument for joins its `settings`."""
    own = {field.name for field in dataclasses.fields(estimator_type)} & given.keys()
    arguments = {name: given.pop(name) for name in own}
    return arguments | {"settings": (arguments.get("settings") or {}) | given}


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
    "auto-regressor": Entry("regress", partial(_seeded, "jaxraman:AutoRegressor"), uses_unlabelled=False),
    "kernel": Entry("classify", partial(_unseeded, "jaxraman:KernelClassifier")),
    "linear": Entry("classify", partial(_unseeded, "jaxraman:LinearClassifier")),
    "self-training": Entry("classify", partial(_unseeded, "jaxraman:SelfTrainingClassifier")),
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
        family: Entry("classify", partial(_classical, "TunedClassifier", family), uses_unlabelled=False)
        for family in ("logistic", "svm", "random-forest", "knn", "lda", "pls-da")
    },
    "pls": Entry("regress", partial(_unseeded, "jaxraman:TunedPLS"), uses_unlabelled=False),
    "ridge": Entry("regress", partial(_unseeded, "jaxraman:TunedRidge"), uses_unlabelled=False),
    **{
        family: Entry("cluster", partial(_classical, "ClassicalClusterer", family))
        for family in ("kmeans", "gmm", "spectral")
    },
    **{
        family: Entry("embed", partial(_classical, "ClassicalEmbedder", family))
        for family in ("pca", "kernel-pca", "mds", "isomap", "tsne")
    },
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

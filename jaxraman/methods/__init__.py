"""A file a method: its frozen settings, its batches and its loss. `METHODS` names them all."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from jaxraman.errors import InputError

if TYPE_CHECKING:
    from jaxraman.training import Method


class Registered(NamedTuple):
    """Where a method's class is, so that it is imported only when used, and what it is for.

    Attributes:
        path: ``module:Class`` within this package; or the class, if it is a user's.
        tasks: "classify" if `NeuralClassifier` takes it, "cluster" if `NeuralClusterer` does.
        uses_unlabelled: whether its loss learns from spectra without labels.
        two_views: whether it is a `TwoViews`, and so can run on any of SCDC's encoders.
    """

    path: "str | type[Method]"
    tasks: tuple[str, ...] = ("classify",)
    uses_unlabelled: bool = True
    two_views: bool = True

    def load(self) -> "type[Method]":
        """The method's class."""
        return pkgutil.resolve_name(f"{__name__}.{self.path}") if isinstance(self.path, str) else self.path


METHODS = {
    "scdc": Registered("scdc:SCDCMethod", ("classify", "cluster")),
    "supervised": Registered("supervised:SupervisedMethod", uses_unlabelled=False),
    "pseudo-label": Registered("pseudo_label:PseudoLabelMethod"),
    "pi-model": Registered("pi_model:PiModelMethod"),
    "mixmatch": Registered("mixmatch:MixMatchMethod"),
    "fixmatch": Registered("fixmatch:FixMatchMethod"),
    "contrastive-clustering": Registered("contrastive_clustering:ContrastiveClusteringMethod", ("cluster",)),
    "simclr": Registered("simclr:SimCLRMethod", ("cluster",)),
    "vae": Registered("vae:VAEMethod", ("cluster",)),
    "gnne": Registered("gnne:GNNEMethod", ("cluster",), two_views=False),
    "ramannet": Registered("ramannet:RamanNetMethod", uses_unlabelled=False, two_views=False),
    "cnn": Registered("cnn:CNNMethod", uses_unlabelled=False, two_views=False),
    "lstm": Registered("lstm:LSTMMethod", uses_unlabelled=False, two_views=False),
    "resnet": Registered("resnet:ResNetMethod", uses_unlabelled=False, two_views=False),
    "sanet": Registered("sanet:SANetMethod", uses_unlabelled=False, two_views=False),
}


def register(name: str, method: "type[Method]", tasks: tuple[str, ...] = ("classify",)) -> None:
    """Give a method of your own a name, by which estimators and sweeps take it and model files keep it.

    Args:
        name: not that of one of jaxraman's. A program that loads such a model registers the same name first.
        method: a subclass of `Method`.
        tasks: "classify" for `NeuralClassifier`, "cluster" for `NeuralClusterer`, or both.
    """
    from jaxraman.methods.views import TwoViews
    from jaxraman.training import Method

    if not (isinstance(method, type) and issubclass(method, Method)):
        raise InputError(f"A method is a subclass of jaxraman.training.Method, not {method!r}.")
    if name in METHODS and isinstance(METHODS[name].path, str):
        raise InputError(f"{name!r} is one of jaxraman's methods; choose another name.")
    METHODS[name] = Registered(method, tuple(tasks), method.uses_unlabelled, issubclass(method, TwoViews))

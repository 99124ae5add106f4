"""A file a method: its frozen settings, its batches and its loss. `METHODS` names them all."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jaxraman.training import Method


class Registered(NamedTuple):
    """Where a method's class is, so that it is imported only when used, and what it is for.

    Attributes:
        path: ``module:Class`` within this package.
        tasks: "classify" if `NeuralClassifier` takes it, "cluster" if `NeuralClusterer` does.
        uses_unlabelled: whether its loss learns from spectra without labels.
        two_views: whether it is a `TwoViews`, and so can run on any of SCDC's encoders.
    """

    path: str
    tasks: tuple[str, ...] = ("classify",)
    uses_unlabelled: bool = True
    two_views: bool = True

    def load(self) -> "type[Method]":
        """The method's class."""
        return pkgutil.resolve_name(f"{__name__}.{self.path}")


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

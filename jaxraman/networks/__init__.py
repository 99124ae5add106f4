"""Flax modules. Each network is called as ``network(x, mode)`` and returns `Outputs`."""

from jaxraman.networks.gnne import GNNENetwork
from jaxraman.networks.layers import Convolution, Mode, Outputs, Windows
from jaxraman.networks.ramannet import RamanNetNetwork
from jaxraman.networks.scdc import SCDCNetwork

__all__ = ["Convolution", "GNNENetwork", "Mode", "Outputs", "RamanNetNetwork", "SCDCNetwork", "Windows"]

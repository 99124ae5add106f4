"""Principal components over the root of their spread, so that weak ones count but noise does not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.features.maps import Features
from jaxraman.features.whitening import principal_axes

_COMPONENTS = 40


def half_whitening(x: NDArray[Any]) -> Features:
    """The map for `maps.apply`, from ``(spectra, points)``."""
    mean = x.mean(axis=0, dtype=float)
    size = np.abs(x - mean).max() or 1.0
    centred = ((x - mean) / size).astype(np.float32)
    axes = principal_axes(centred, _COMPONENTS)
    variances = ((centred @ axes) ** 2).mean(axis=0)
    axes = axes * (variances + 1e-8 * variances.max() + 1e-30) ** -0.25
    axes = axes / (np.median(np.linalg.norm(centred @ axes, axis=1)) or 1.0) / size
    return {"mean": mean.astype(np.float32), "whitening": np.array(axes, np.float32, order="C")}

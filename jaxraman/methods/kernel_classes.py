"""The views on which kernel models tell classes apart, each made blind to an instrument's drift."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import sample_rows
from jaxraman._runtime.node import Node
from jaxraman.features import drift, maps
from jaxraman.features.whitening import principal_axes
from jaxraman.methods import kernel
from jaxraman.methods.kernel_views import Arrays, View, bin_width, learn_view, viewed, viewed_in_blocks

WHITENED = "whitened"
#: The one view that keeps what a drift would change, for classes that differ in nothing else.
RESERVE = "as measured"
VIEWS = (WHITENED, "snv", "roots", "slopes", "broad slopes", "unscaled slopes", RESERVE)
# About one for each way to drift. Removing more costs accuracy on the day itself.
_DRIFT_DIRECTIONS = 6
_FEWEST_POINTS = 32
_EXACT_ROWS = 700
_COMPONENTS = 192
_ROWS_FOR_AXES = 2048


def class_views(points: int) -> dict[str, View]:
    """The pretreatments that suit spectra of this length, by name."""
    one = bin_width(points)
    views = {
        "snv": View(snv=points >= _FEWEST_POINTS, width=one),
        "roots": View(width=3 * one, unit=True, root=True),
        "slopes": View(snv=True, width=10 * one, order=1),
        "broad slopes": View(width=25 * one, order=1, unit=True),
        "unscaled slopes": View(width=10 * one, order=1),
        RESERVE: View(width=one),
    }
    return {name: view for name, view in views.items() if view.width == 1 or 3 * view.width <= points}


def learn_source(name: str, view: View, x: NDArray[Any], shift: float) -> tuple[Arrays, NDArray[Any]]:
    """What `KernelModel` needs to make this view, and the training rows as the kernels are to see them."""
    is_exact = len(x) <= _EXACT_ROWS
    learnt, z = learn_view(view, x if is_exact else x[sample_rows(len(x), _EXACT_ROWS // 2)])
    if not is_exact:  # in single precision, as the axes are all that is kept of it
        z = viewed_in_blocks(learnt, x)
    if name != RESERVE and x.shape[1] >= _FEWEST_POINTS:
        rows = np.arange(drift.DRAWS) * len(x) // drift.DRAWS
        moves = viewed(learnt, drift.drifted(x[rows].astype(float), shift), np) - z[rows]
        directions = np.linalg.qr(moves.T @ np.linalg.eigh(moves @ moves.T)[1][:, -_DRIFT_DIRECTIONS:])[0]
        # The weights are sums of these rows, so they ignore those directions in new spectra too.
        z -= z @ (directions := directions.astype(z.dtype)) @ directions.T
    if is_exact:
        return {"view": learnt}, z
    axes = np.array(principal_axes(z[sample_rows(len(z), _ROWS_FOR_AXES)], _COMPONENTS), order="C")
    return {"view": learnt, "axes": axes}, z @ axes


def plain(name: str) -> View:
    """A linear and a Matern kernel on a source that is a view already."""
    return View(name, gammas=(0.0,), rough=(1.0,))


class KernelModel(Node):
    """From preprocessed spectra to regressed one-hot classes, in NumPy or JAX."""

    sources: Arrays
    kernels: Arrays

    def __call__(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        return kernel.apply(self.kernels, self.inputs(x), np if xp is np else None)

    def inputs(self, x: Any) -> dict[str, Any]:
        """Each source's view of the spectra."""
        xp, found = x.__array_namespace__(), {}
        for name, source in self.sources.items():
            if name == WHITENED:
                found[name] = maps.apply(source, x, xp)
            else:
                z = viewed_in_blocks(source["view"], x)
                found[name] = z @ source["axes"] if "axes" in source else z
        return found

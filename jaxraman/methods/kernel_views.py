"""The pretreatments on which kernel models are fitted. A learnt view is a dict of float32 arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from jaxraman._runtime.blocks import row_blocks

type Arrays = dict[str, Any]

RAW = "raw"
MOST_POINTS = 2048
_FEWEST_POINTS = 24
_SAMPLE_ROWS = 512
_CACHED_VALUES = 2**16


@dataclass(frozen=True)
class View:
    """One pretreatment, whose parts apply in the order of these fields, and the kernels to fit on it.

    Attributes:
        source: which of the inputs it starts from, if there are several.
        band: the part of the axis that it keeps, from 0 to 1.
        snv: give each spectrum a mean of 0 and a standard deviation of 1.
        width: points in a Savitzky-Golay window, or 1 for no filter. Smooth results are thinned.
        order: of the derivative.
        detrend: the degree of a polynomial background to take off, or 0.
        unit: divide each result by its length.
        root: take the signed square root, so that weak bands count for more.
        by_noise: divide each point by the noise around it, so that a detector's ends count for little.
        gammas: a kernel each: 0 is linear, and others are Gaussian, for rows of variance 1.
        rough: the same for Matern kernels, which follow steps and clusters more closely.
    """

    source: str = RAW
    band: tuple[float, float] = (0.0, 1.0)
    snv: bool = False
    width: int = 1
    order: int = 0
    detrend: int = 0
    unit: bool = False
    root: bool = False
    by_noise: bool = False
    gammas: tuple[float, ...] = (0.0, 0.03, 0.3)
    rough: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        """The steps in words."""
        filtered = ("smoothing", "first derivative", "second derivative")[self.order]
        steps = {
            self.source: self.source != RAW,
            f"{self.band[0]:.0%} to {self.band[1]:.0%} of the axis": self.band != (0, 1),
            "SNV": self.snv,
            f"{filtered} over {self.width}": self.width > 1,
            f"less a polynomial of degree {self.detrend}": self.detrend,
            "unit length": self.unit,
            "square root": self.root,
            "weighted by noise": self.by_noise,
        }
        return " + ".join(step for step, is_used in steps.items() if is_used) or "as measured"


def standard_views(points: int, source: str = RAW) -> list[View]:
    """The usual pretreatments of chemometrics, for spectra of this length."""
    binning = bin_width(points)
    narrow, wide = 10 * binning, 25 * binning
    views = [
        View(source, width=binning),
        View(source, snv=True, width=binning),
        View(source, width=narrow, order=1),
        View(source, snv=True, width=narrow, order=1),
        View(source, width=wide, order=1, unit=True),
        View(source, width=wide, order=2),
        View(source, width=narrow, order=2, unit=True),
        View(source, width=narrow, order=1, unit=True, root=True),
    ]
    return fitting(views, points)


def bin_width(points: int) -> int:
    """How many neighbouring points of a very long spectrum count as one."""
    return -(-points // MOST_POINTS)


def fitting(views: list[View], points: int) -> list[View]:
    """Those whose band and window make sense for spectra of this length."""

    def fits(view: View) -> bool:
        kept = points * (view.band[1] - view.band[0])
        needed = max(2, 4 * view.detrend) * view.width
        return kept >= max(needed, _FEWEST_POINTS) or (needed == 2 and kept == points)

    return [view for view in views if fits(view)]


def learn_view(view: View, x: NDArray[Any]) -> tuple[Arrays, NDArray[np.float64]]:
    """What `viewed` needs, and its result for `x`, which is centred and has a total variance of 1."""
    x = np.asarray(x)
    sample = np.asarray(x[:: -(-len(x) // _SAMPLE_ROWS)], float)
    # Squares of very large or very small intensities would not fit in float32.
    learnt: Arrays = {"gain": _single(2.0 ** -np.frexp(np.abs(sample).mean())[1].clip(-100, 100))}
    if view.band != (0, 1):  # told by a shape, because shapes stay known when JAX traces the values
        learnt["band"] = np.zeros([round(end * x.shape[1]) for end in view.band] + [0], np.float32)
    if view.snv:
        learnt["snv"] = _single(1e-20)
    if view.width > 1:
        learnt["taps"] = _single(_taps(view.width, view.order))
    if view.detrend:
        across = np.linspace(-1, 1, _treated(learnt, sample[:1], np).shape[1])
        learnt["trends"] = _single(np.linalg.qr(np.polynomial.legendre.legvander(across, view.detrend))[0])
    if view.unit:
        learnt["unit"] = _single(1e-24)
    if view.root:
        learnt["root"] = _single(1e-3 * np.mean(_treated(learnt, sample, np) ** 2) + 1e-30)
    z = _treated_in_blocks(learnt, x)
    learnt["mean"] = _single(z.mean(axis=0))
    z -= learnt["mean"]
    spread = np.sqrt(np.vdot(z, z) / len(z))
    # What varies only by rounding, as copies of one spectrum do after SNV, holds nothing to learn.
    learnt["scale"] = _single(1 / spread if spread > 1e-6 * np.linalg.norm(learnt["mean"]) + 1e-15 else 0)
    if view.by_noise and learnt["scale"] and z.shape[1] >= _FEWEST_POINTS:
        gains = 1 / _noise(z[:: -(-len(z) // _SAMPLE_ROWS)])
        learnt["scale"] = _single(gains / np.linalg.norm(gains * z.std(axis=0)))
    z *= learnt["scale"]
    return learnt, z


def viewed(learnt: Arrays, x: Any, xp: Any) -> Any:
    """Spectra ``(..., points)`` as a learnt view sees them."""
    z = _treated(learnt, x, xp)
    return (z - row(learnt["mean"], z)) * row(learnt["scale"], z)


def viewed_in_blocks(learnt: Arrays, x: Any) -> Any:
    """`viewed` of ``(spectra, points)``, with no temporary array as large as NumPy's rows."""
    if not isinstance(x, np.ndarray):
        return viewed(learnt, x, x.__array_namespace__())
    return np.concatenate([viewed(learnt, rows, np) for rows in row_blocks(x, _CACHED_VALUES)])


def row(vector: Any, like: Any) -> Any:
    """`vector` with as many dimensions as `like`, since JAX may be told not to add them itself."""
    return vector.reshape((1,) * (like.ndim - 1) + (-1,))


def _treated_in_blocks(learnt: Arrays, x: NDArray[Any]) -> NDArray[np.float64]:
    """In float64, on few enough rows at once that each step finds them in the processor's cache."""
    return np.concatenate(
        [_treated(learnt, rows.astype(float), np) for rows in row_blocks(x, _CACHED_VALUES)]
    )


def _treated(learnt: Arrays, x: Any, xp: Any) -> Any:
    if "band" in learnt:
        x = x[..., slice(*learnt["band"].shape[:2])]
    x = x * learnt["gain"]
    if "snv" in learnt:
        x = _unit_length(x - x.mean(axis=-1, keepdims=True), learnt["snv"], xp)
    if "taps" in learnt:
        x = _filtered(x, learnt["taps"])
    if "trends" in learnt:
        x = x - (x @ learnt["trends"]) @ learnt["trends"].T
    if "unit" in learnt:
        x = _unit_length(x, learnt["unit"], xp)
    if "root" in learnt:  # rounded off at zero, where the root's slope is infinite
        x = x / xp.sqrt(xp.sqrt(x * x + learnt["root"]))
    return x


def _noise(z: NDArray[Any]) -> NDArray[np.float64]:
    """The size of the finest ripples around each point, with a floor, lest flat parts outweigh the rest."""
    ripples = np.pad(np.mean(np.diff(z, 2, axis=1) ** 2, axis=0), 1, "edge")
    sizes = np.sqrt(gaussian_filter1d(ripples, max(len(ripples) / 200, 1)))
    return sizes + 0.1 * np.median(sizes) + 1e-3 * z.std()


def _filtered(x: Any, taps: Any) -> Any:
    """One small product, and a slice for each row of taps: quick to run and to compile."""
    (length, stride), batch = taps.shape, x.shape[:-1]
    steps = x.shape[-1] // stride
    parts = (taps @ x[..., : steps * stride].reshape(-1, stride).T).reshape(length, *batch, steps)
    return sum(parts[i, ..., i : steps - length + 1 + i] for i in range(length))


def _unit_length(x: Any, floor: Any, xp: Any) -> Any:
    return x / xp.sqrt((x * x).sum(axis=-1, keepdims=True) + floor)


def _taps(width: int, order: int) -> NDArray[np.float64]:
    """A Savitzky-Golay filter, in rows as long as the step between the results that are kept."""
    if not order:
        return np.full((1, width), 1 / width)
    stride = max(step for step in range(1, max(width // 5, 1) + 1) if width % step == 0)
    return np.linalg.pinv(np.vander(np.linspace(-1, 1, width), 3, increasing=True))[order].reshape(-1, stride)


def _single(values: Any) -> NDArray[np.float32]:
    return np.array(values, np.float32)

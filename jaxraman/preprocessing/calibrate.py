"""Correcting the axis from a measured standard."""

from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike, NDArray

from jaxraman.errors import InputError
from jaxraman.preprocessing.despike import Despike
from jaxraman.preprocessing.engine import Kernel
from jaxraman.preprocessing.measured import Measured, as_setting
from jaxraman.preprocessing.standards import (
    STANDARDS,
    Match,
    axis_error,
    is_convincing,
    match,
    peaks_in,
    positions_of,
)
from jaxraman.preprocessing.step import Blocks, Step
from jaxraman.preprocessing.whittaker import ArPLS

_OTHER_NAMES = {"acetaminophen": "paracetamol", "4-acetamidophenol": "paracetamol", "si": "silicon"}
_NEAR_CM = 3.0  # how far a peak may lie from its band once the axis is corrected, or a point if that is more
_FILTER_EDGE_CM = 150  # peaks below this may be what is left of the laser line


class Calibrate(Step):
    """Correct the axis from the spectrum of a standard, measured on the same instrument. Needs `Spectra`.

    The standard's bands are found, and a polynomial is fitted to their errors. Spectra are then interpolated,
    so that they keep their axis and it is true. A spectrum that is not that standard's is refused.

    Args:
        measured: `Spectra` of the standard, as measured; of several, the median is used.
        standard: "polystyrene", "paracetamol", "cyclohexane" or "silicon"; or a list of true positions.
        max_shift: the largest error to look for, in the unit of the axis.

    Attributes:
        bands_: a row for each band used: its true position, as measured, and once corrected.
        error_: the error left: the root mean square at each band of the fit to the others. It is NaN with
            fewer than three bands, which leave nothing to check against.
        summary_: all that in a sentence.
    """

    _is_local = True

    def __init__(
        self, measured: Any, standard: str | ArrayLike = "polystyrene", max_shift: float = 40.0
    ) -> None:
        self.measured = as_setting(measured)
        self.standard = standard
        self.max_shift = max_shift

    def _prepare(self, blocks: Blocks) -> None:
        self._check_number("max_shift")
        axis, measured = self._known_axis(), as_setting(self.measured)
        if not isinstance(measured, Measured) or np.isfinite(measured["intensity"]).sum() < 16:
            raise self._bad_setting("measured", "Spectra of the standard, of 16 points or more")
        self._check_unit("standard", measured)
        name, found = self._matched(measured)
        error, kept, self.error_ = axis_error(found.true, found.found)
        true, seen = found.true[kept], found.found[kept]
        self.bands_ = np.column_stack([true, seen, seen - error(true)])
        # A polynomial is not to be trusted far from its bands, so there it goes on straight.
        trusted = np.clip(axis, true[0] - np.ptp(true) / 4, true[-1] + np.ptp(true) / 4)
        read_at = axis + error(trusted) + error.deriv()(trusted) * (axis - trusted)
        self.columns_ = np.interp(read_at, axis, np.arange(len(axis)))
        most = f"{np.abs(error(true)).max():.2g} {self.unit_}"
        used = f"{len(true)} bands from {true[0]:g} to {true[-1]:g}" if len(true) > 1 else "1 band"
        left = f"an error of {self.error_:.2g} {self.unit_} is left"
        left = left if len(true) > 2 else "too few to tell what error is left"
        self.summary_ = f"The axis was off by up to {most}, by {name} ({used}); {left}."

    def _matched(self, measured: Measured) -> tuple[str, Match]:
        """What to call the standard, and its bands in `measured`."""
        name, known = self._known_bands()
        is_finite = np.isfinite(measured["intensity"])
        axis, raw = measured["axis"][is_finite], measured["intensity"][None, is_finite]
        spacing = float(np.median(np.diff(axis)))
        near = max(spacing, _NEAR_CM if self.unit_ == "cm-1" else 0)
        # Coarsely sampled bands look like spikes, so then the spectrum is also tried as it is.
        tried = np.vstack([Despike().fit(raw).transform_block(raw), *raw[: int(spacing >= near)]])
        peaks = [peaks_in(axis, bands) for bands in ArPLS("auto").fit(tried).transform_block(tried)]

        def matched(positions: NDArray[Any], is_whole: bool) -> Match | None:
            inside = positions[(positions > axis[0]) & (positions < axis[-1])]
            for centres, heights in peaks:
                counted = centres > _FILTER_EDGE_CM if is_whole else slice(None)
                found = match(inside, centres[counted], heights[counted], self.max_shift, near)
                if is_convincing(found, len(inside), is_whole, near):
                    return found
            return None

        if (found := matched(known, name in STANDARDS)) is not None:
            return name, found
        span = f"{axis[0]:g}-{axis[-1]:g} {self.unit_}"
        if not ((known > axis[0]) & (known < axis[-1])).any():
            raise InputError(f"No band of {name} lies within the measured {span}.")
        likely = [other for other in STANDARDS if matched(positions_of(other), is_whole=True)]
        tallest = np.sort(peaks[0][0][np.argsort(-peaks[0][1])[:5]])
        raise InputError(
            f"The measured spectrum does not match {name} to within max_shift={self.max_shift:g}; in {span} "
            f"its tallest peaks are at {', '.join(f'{peak:.0f}' for peak in tallest) or 'no point'}. "
            + (f"It matches standard={likely[0]!r}." if likely else "Check the file and the standard.")
        )

    def _known_bands(self) -> tuple[str, NDArray[np.float64]]:
        wanted = f"one of {', '.join(STANDARDS)}, or a list of positions"
        if not isinstance(self.standard, str):
            return "the given list", np.unique(self._checked_numbers("standard", (-1,), wanted))
        name = self.standard.strip().lower()
        if (name := _OTHER_NAMES.get(name, name)) not in STANDARDS:
            raise self._bad_setting("standard", wanted)
        if self.unit_ != "cm-1":
            raise InputError(
                f"The bands of {name} are Raman shifts in cm-1, but the axis is in {self.unit_}."
            )
        return name, positions_of(name)

    def _kernels(self) -> list[Kernel]:
        # Cubic (Catmull-Rom), since linear interpolation would blur the bands by how far they are moved.
        t = self.columns_ % 1
        weights = np.stack([-t * (1 - t) ** 2, t * (1 + 4 * t - 3 * t**2), t**2 * (t - 1)]) / 2
        return [Partial(_read_around, self._neighbours().astype(np.int32), weights)]

    def _sources(self, kept: slice) -> slice:
        read = self._neighbours()[:, kept]
        return self._span(int(read.min()), int(read.max()) + 1)

    def _neighbours(self) -> NDArray[np.intp]:
        return np.clip(
            self.columns_.astype(int) + np.array([[0], [-1], [1], [2]]), 0, self.n_features_in_ - 1
        )


def _read_around(columns: jax.Array, weights: jax.Array, y: jax.Array) -> jax.Array:
    here, *around = (y.at[index].get(mode="clip") for index in columns)
    return here + sum(weight[:, None] * (near - here) for weight, near in zip(weights, around, strict=True))

"""Whether a batch of spectra was measured on an instrument that has drifted since the training."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxraman.spectra import interpolate

FEWEST_POINTS = 32
_MOST_CHANGED = 0.1
_ROUNDS = 3
_MOST_DIFFERENCES = 8
# Less than these is within what samples and the estimate itself vary by: in usual shifts, and as a share.
_NOTICEABLE_SHIFT, _NOTICEABLE_TILT = 0.3, 0.1
_UNBEARABLE_SHIFT = 2.0
_LEAST_LIKENESS = 0.5


# A tuple, because pandas writes a table's `attrs` into Parquet as JSON.
class Drift(NamedTuple):
    """How a batch's mean spectrum differs from that of the same classes in training.

    Attributes:
        shift: how far its bands lie above the training's, in the middle of the axis.
        stretch: how much farther at the top of the axis, and less far at the bottom.
        broadening: the width of the Gaussian blur that it has gained, or lost if negative.
        tilt: the share by which its bands are stronger at the top of the axis than in the middle.
        unit: of the first three.
        changed: the share of its answers that change if the drift is undone.
        exceeded: whether that is more than a tenth, or the shift is beyond what the model is built to bear.
    """

    shift: float
    stretch: float
    broadening: float
    tilt: float
    unit: str
    changed: float
    exceeded: bool

    def __str__(self) -> str:
        verdict = "has drifted past what the model bears" if self.exceeded else "shows no harmful drift"
        advice = " Correct the axis with Calibrate, or adapt the model." * self.exceeded
        low, high = self.shift - self.stretch, self.shift + self.stretch
        return (
            f"The batch {verdict}: bands are shifted by {low:+.1f} {self.unit} at the low end and "
            f"{high:+.1f} at the high end, blurred by {self.broadening:+.1f}, and tilted by "
            f"{self.tilt:+.0%}; undoing that changes {self.changed:.0%} of the answers.{advice}"
        )


def measure(
    x: NDArray[Any],
    usual: NDArray[Any],
    answer: Callable[[NDArray[Any]], NDArray[Any]],
    axis: NDArray[Any],
    unit: str,
    usual_shift: float,
) -> Drift:
    """The drift of the spectra `x` from the classes' `usual` ones.

    Args:
        x: a batch on the model's `axis`.
        usual: ``(classes, points)`` mean training spectra.
        answer: the model's probabilities of spectra.
        axis: or the points' numbers.
        unit: the axis's.
        usual_shift: in points, the size of shift that the model was made to ignore.
    """
    from scipy.ndimage import gaussian_filter1d

    points = np.arange(x.shape[1], dtype=float)
    across, broad = np.linspace(-1, 1, len(points)), max(len(points) / 40, 3)

    def bands(rows: NDArray[Any]) -> NDArray[Any]:
        """Without noise or background, and of unit length."""
        found = gaussian_filter1d(rows, 1) - gaussian_filter1d(rows, broad, mode="nearest")
        return found / (np.linalg.norm(found, axis=-1, keepdims=True) + 1e-300)

    def moved(rows: NDArray[Any], shift: float, stretch: float = 0) -> NDArray[Any]:
        return interpolate(rows, points, points + shift + stretch * across)

    before, seen, classes = answer(x), bands(x.astype(float)).mean(axis=0), bands(usual.astype(float))
    # A shift of many points is found by search, and then refined beside the other changes.
    reach = round(max(8 * usual_shift, 3))
    shift = float(max(range(-reach, reach + 1), key=lambda trial: (classes @ moved(seen, trial)).max()))
    stretch, expected = 0.0, (answer(moved(x, shift)) if shift else before).mean(axis=0) @ classes
    slope = np.gradient(expected)
    effects = np.stack([-slope, -slope * across, np.gradient(slope) / 2, expected * across, expected], axis=1)
    # The classes' own differences are no drift, whichever of them the batch holds.
    differences = np.linalg.svd(classes[1:] - classes[0], full_matrices=False)[2][:_MOST_DIFFERENCES]
    design = np.hstack([effects, differences.T])
    for _ in range(_ROUNDS):
        found = np.linalg.lstsq(design, moved(seen, shift, stretch))[0]
        size = max(found[4], 1e-6)
        steps = np.clip(found[:4] / size, -1, 1)
        shift, stretch, variance, tilt = shift + steps[0], stretch + steps[1], found[2] / size, steps[3]
    undone = moved(x, shift, stretch)
    undone = undone - (undone - gaussian_filter1d(undone, broad, mode="nearest")) * tilt * across / (
        1.01 + tilt * across
    )
    changed = float(np.mean(answer(undone).argmax(axis=1) != before.argmax(axis=1)))
    farthest, blur = (abs(shift) + abs(stretch)) / usual_shift, np.sign(variance) * abs(variance) ** 0.5
    # Spectra of something else altogether have no drift to measure; novelty tells of those.
    aligned = moved(seen, shift, stretch)
    is_alike = aligned @ expected > _LEAST_LIKENESS * np.linalg.norm(aligned) * np.linalg.norm(expected)
    is_noticeable = farthest > _NOTICEABLE_SHIFT or abs(tilt) > _NOTICEABLE_TILT
    is_harmful = is_noticeable and changed > max(_MOST_CHANGED, 2 / len(x))
    exceeded = bool(is_alike and (is_harmful or abs(shift) / usual_shift > _UNBEARABLE_SHIFT))
    widths = np.interp([0.1, 0.5, 0.9], np.linspace(0, 1, len(axis)), np.gradient(axis.astype(float)))
    low, high = (shift - stretch) * widths[0], (shift + stretch) * widths[2]
    return Drift(
        float((low + high) / 2),
        float((high - low) / 2),
        float(blur * widths[1]),
        float(tilt),
        unit,
        changed,
        exceeded,
    )

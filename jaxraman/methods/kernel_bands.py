"""Ridge models that learn which bands matter to each target, and shrink the others harder.

Each point's slope has a prior variance, smooth along the axis, which is moved towards the greatest marginal
likelihood by MacKay's updates (MacKay 1992, automatic relevance determination). Stopping after a few of
them gives a gentler selection, so each stop is a candidate.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from jaxraman._runtime.blocks import sample_rows
from jaxraman.methods import kernel_ridge as ridges
from jaxraman.methods.kernel import OFFSET, PENALTIES, within_memory
from jaxraman.methods.kernel_blending import dealt
from jaxraman.methods.kernel_views import Arrays, View, learn_view

STOPS = (2, 6)
_SMOOTHING = 0.01
_MOST_SAMPLES = 192
_FEWEST_SAMPLES = 10
_NOISES = 10.0 ** np.arange(-6, 3, 0.25)


@dataclass
class BandFits:
    """The fits on one view, a candidate for each of `STOPS` and `PENALTIES`.

    Attributes:
        view: the pretreatment.
        learnt: what `viewed` needs of it.
        held_out: ``(candidates, n, targets)``, with neither bands nor slopes learnt from the row's unit.
            NaN where the target is missing, or known in too few samples.
        slopes: ``(candidates, points, targets)``.
        intercepts: ``(candidates, targets)``.
    """

    view: View
    learnt: Arrays
    held_out: NDArray[np.float32]
    slopes: NDArray[np.float64]
    intercepts: NDArray[np.float64]

    def add_to(self, model: Arrays, shares: NDArray[Any]) -> None:
        """Add the candidates, by ``(candidates, targets)`` shares, to a `kernel` model's first outputs."""
        if not shares.any():
            return
        linear = np.zeros((self.slopes.shape[1], len(model["intercept"])), np.float32)
        linear[:, : shares.shape[1]] = (self.slopes * shares[:, None]).sum(axis=0)
        model["intercept"][: shares.shape[1]] += (self.intercepts * shares).sum(axis=0)
        parts = model["sources"].setdefault(self.view.source, {})
        parts[f"bands of {self.view.name}"] = self.learnt | {"linear": linear}


def fit_bands(
    view: View, x: Any, y: NDArray[Any], weights: NDArray[Any], units: NDArray[Any], apart: NDArray[np.bool_]
) -> BandFits:
    """The arguments are those of `kernel.candidates`.

    Bands are learnt five times, each without some units, which are then predicted with those bands. The
    slopes are the mean of the five.
    """
    learnt, z = learn_view(view, x)
    count = len(STOPS) * len(PENALTIES)
    held_out = np.full((count, *y.shape), np.nan, np.float32)
    slopes, intercepts = np.zeros((count, z.shape[1], y.shape[1])), np.zeros((count, y.shape[1]))

    def study(target: int) -> None:
        rows = np.flatnonzero(~np.isnan(y[:, target]))
        own, known = z[rows], (y[rows, target : target + 1], weights[rows])
        amounts = np.column_stack([units[rows], y[rows, target]])
        samples = np.unique(amounts, axis=0, return_inverse=True)[1].ravel()
        if len(np.unique(units[rows])) < _FEWEST_SAMPLES:
            return
        folds, offset = dealt(units[rows]), OFFSET**0.5 * apart[rows, None]
        for held in folds:
            others = (np.delete(each, held, axis=0) for each in (own, known[0][:, 0], samples))
            for stop, variances in enumerate(relevance(*others)):
                these, gains = slice(stop * len(PENALTIES), (stop + 1) * len(PENALTIES)), variances**0.5
                ridge, scores = ridges.from_rows(np.hstack([own * gains, offset]), *known)
                found = ridges.held_out(ridge, scores, *known, units[rows], PENALTIES, held)
                held_out[these, rows[held], target] = found[:, :, 0]
                coefficients, constants = ridge.coefficients(PENALTIES, np.eye(len(PENALTIES)))
                slopes[these, :, target] += coefficients[:-1].T * gains / len(folds)
                intercepts[these, target] += (constants + OFFSET**0.5 * coefficients[-1]) / len(folds)

    within_memory(study, range(y.shape[1]), *z.shape)
    return BandFits(view, learnt, held_out, slopes, intercepts)


def relevance(z: NDArray[Any], y: NDArray[Any], samples: NDArray[np.intp]) -> list[NDArray[np.float64]]:
    """At each of `STOPS`, a variance for each point's slope, under which the rows have a variance of 1."""
    # Replicates share their error, and would be counted as so much independent evidence.
    each = np.unique(samples)
    members = samples == each[sample_rows(len(each), _MOST_SAMPLES)][:, None]
    z, y = (members / members.sum(axis=1, keepdims=True) @ part for part in (z, y))
    z, y, spreads = z - z.mean(axis=0), y - y.mean(), z.var(axis=0) + 1e-30
    variances, found = np.full(z.shape[1], 1 / spreads.sum()), []
    for done in range(1, STOPS[-1] + 1):
        values, vectors = np.linalg.eigh((z * variances) @ z.T + 1e6 * (1 / len(z)))
        # The last axis is the intercept's.
        values, vectors = values[:-1].clip(0) + _NOISES[:, None], vectors[:, :-1]
        along, rotated = y @ vectors, vectors.T @ z
        scales = (along**2 / values).mean(axis=1) + 1e-30
        best = np.argmin(np.log(values).mean(axis=1) + np.log(scales))
        seen, expected = ((along / values[best]) @ rotated) ** 2 / scales[best], 1 / values[best] @ rotated**2
        seen, expected = gaussian_filter1d([seen, expected], max(_SMOOTHING * len(spreads), 0.5))
        variances = variances * (seen / (expected + 1e-30) + 1e-6)
        variances /= variances @ spreads
        if done in STOPS:
            found.append(variances)
    return found

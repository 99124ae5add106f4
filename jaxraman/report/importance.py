"""The parts of the axis that decide each class, for any classifier."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

from jaxraman._runtime.blocks import sample_rows
from jaxraman.auto.candidates import recipes
from jaxraman.errors import InputError
from jaxraman.preprocessing import SNV, Recipe
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import encode_labels

_WINDOWS = 160
_AVERAGED_A_CLASS = 300
_PROBED_A_CLASS = 4
_LEAST_PROBABILITY = 1e-30


def band_importance(model: Any, spectra: Spectra) -> Spectra:
    """How far a class's log odds fall when one window of its spectra is made like the other classes'.

    The change is the difference between the mean spectra of the class and of the rest, without their
    baselines, scaled to each spectrum. So a band counts only if it both differs and is used by the model.

    Args:
        model: a fitted classifier with `predict_proba`.
        spectra: as the model takes them. Unlabelled ones count as the class that the model gives them.

    Returns:
        A row for each of the model's classes, on an axis of up to 160 windows' centres.
    """
    members = _members(model, spectra)
    if sum(len(rows) > 0 for rows in members) < 2:
        raise InputError("Band importance needs spectra of at least two of the model's classes.")
    usual: Any = next(iter(recipes("auto", spectra.shape[1]).values()))
    flatten = Recipe([step for step in usual.steps if not isinstance(step, SNV)]).fit(spectra[:1])
    means, sizes = {}, {}
    for code, rows in enumerate(members):
        if len(rows):
            bands = flatten.transform_block(spectra.intensity[rows]).astype(float)
            sizes[code] = bands.std(axis=1) if flatten.steps else np.ones(len(rows))
            means[code] = bands.sum(axis=0) / (sizes[code].sum() or 1.0)

    points = np.arange(spectra.shape[1])
    centres = np.linspace(0, points[-1], min(_WINDOWS, len(points)))
    # Overlapping triangles, which sum to one: a window with edges would look like a band itself.
    windows = np.stack([np.interp(points, centres, peak) for peak in np.eye(len(centres))])
    windows = np.vstack([np.zeros(len(points)), windows])
    importance = np.zeros((len(members), len(centres)))
    for code, mean in means.items():
        difference = mean - np.mean([other for key, other in means.items() if key != code], axis=0)
        probed = sample_rows(len(members[code]), _PROBED_A_CLASS)
        changes = sizes[code][probed, None, None] * difference * windows
        altered = (spectra.intensity[members[code][probed], None] - changes).reshape(-1, len(points))
        chances = model.predict_proba(Spectra(altered, spectra.axis, unit=spectra.unit))
        chances = np.maximum(np.asarray(chances, float), _LEAST_PROBABILITY)
        odds = np.log(chances[:, code] / np.delete(chances, code, axis=1).sum(axis=1)).reshape(
            len(probed), -1
        )
        importance[code] = (odds[:, :1] - odds[:, 1:]).mean(axis=0)
    return Spectra(importance, np.interp(centres, points, spectra.axis), model.classes_, unit=spectra.unit)


def strongest_bands(importance: Spectra, count: int = 3) -> list[NDArray[np.float64]]:
    """For each row of `band_importance`, the positions of up to `count` peaks, the highest first."""
    found = []
    for row in importance.intensity:
        least = max(0.1 * row.max(), np.finfo(float).tiny)
        peaks = find_peaks(np.pad(row, 1), height=least, distance=max(len(row) // 25, 1))[0] - 1
        found.append(importance.axis[peaks[np.argsort(-row[peaks])[:count]]])
    return found


def _members(model: Any, spectra: Spectra) -> list[NDArray[np.intp]]:
    """For each of the model's classes, a bounded number of its rows."""
    codes = np.full(len(spectra), -1)
    unlabelled = np.arange(len(spectra))
    if spectra.labels is not None:
        classes, own = encode_labels(spectra.labels)
        known = {name: code for code, name in enumerate(model.classes_)}
        codes, unlabelled = (
            np.array([*(known.get(name, -1) for name in classes), -1])[own],
            unlabelled[own < 0],
        )
    if len(unlabelled):
        unlabelled = unlabelled[sample_rows(len(unlabelled))]
        codes[unlabelled] = np.argmax(model.predict_proba(spectra[unlabelled]), axis=1)
    members = (np.flatnonzero(codes == code) for code in range(len(model.classes_)))
    return [rows[sample_rows(len(rows), _AVERAGED_A_CLASS)] for rows in members]

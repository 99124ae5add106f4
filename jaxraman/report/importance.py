"""The parts of the axis that decide each class or amount, for any model."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks
from sklearn.base import is_regressor

from jaxraman._runtime.blocks import sample_rows
from jaxraman.auto.candidates import usual_recipe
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
    For a regressor, it is how far each amount rises when one window gains the bands that go with it.

    Args:
        model: a fitted classifier with `predict_proba`, or one of jaxraman's regressors.
        spectra: as the model takes them. Unlabelled ones count as the class that the model gives them.

    Returns:
        A row for each of the model's classes or targets, on an axis of up to 160 windows' centres.
    """
    if is_regressor(model):
        return _amount_importance(model, spectra)
    members = _members(model, spectra)
    if sum(len(rows) > 0 for rows in members) < 2:
        raise InputError("Band importance needs spectra of at least two of the model's classes.")
    flatten = _flattening(spectra)
    means, sizes = {}, {}
    for code, rows in enumerate(members):
        if len(rows):
            bands = flatten.transform_block(spectra.intensity[rows]).astype(float)
            sizes[code] = bands.std(axis=1) if flatten.steps else np.ones(len(rows))
            means[code] = bands.sum(axis=0) / (sizes[code].sum() or 1.0)

    centres, windows = _windows(spectra.axis)
    importance = np.zeros((len(members), len(centres)))
    for code, mean in means.items():
        difference = mean - np.mean([other for key, other in means.items() if key != code], axis=0)
        probed = sample_rows(len(members[code]), _PROBED_A_CLASS)
        changes = sizes[code][probed, None, None] * difference * windows
        altered = (spectra.intensity[members[code][probed], None] - changes).reshape(-1, spectra.shape[1])
        chances = model.predict_proba(Spectra(altered, spectra.axis, unit=spectra.unit))
        chances = np.maximum(np.asarray(chances, float), _LEAST_PROBABILITY)
        odds = np.log(chances[:, code] / np.delete(chances, code, axis=1).sum(axis=1)).reshape(
            len(probed), -1
        )
        importance[code] = (odds[:, :1] - odds[:, 1:]).mean(axis=0)
    return Spectra(importance, centres, model.classes_, unit=spectra.unit)


def _amount_importance(model: Any, spectra: Spectra) -> Spectra:
    names = list(model.target_names_)
    if spectra.targets is None or spectra.targets.shape[1] != len(names):
        raise InputError("Band importance needs spectra that carry the model's targets.")
    usable = spectra.targets.notna().any(axis=1).to_numpy()
    if spectra.instruments is not None:  # whose scales would swamp the amounts' own bands
        kinds = np.unique(spectra.instruments.astype(str), return_inverse=True)[1]
        usable = usable & (kinds == np.bincount(kinds[usable]).argmax())
    known = spectra[np.flatnonzero(usable)[sample_rows(int(usable.sum()))]]
    table: Any = known.targets
    spread = table.std(ddof=0).where(lambda values: values > 0, 1)
    amounts = ((table - table.mean()) / spread).fillna(0).to_numpy()
    bands = _flattening(known).transform_block(known.intensity).astype(float)
    # Classical least squares: what a standard deviation of each target adds to a spectrum.
    pure = np.linalg.lstsq(amounts, bands - bands.mean(axis=0), rcond=1e-2)[0]

    centres, windows = _windows(spectra.axis)
    probed, importance = known.intensity[sample_rows(len(known), _PROBED_A_CLASS)], []
    for column, own in enumerate(pure):
        altered = (probed[:, None] + own * windows).reshape(-1, spectra.shape[1])
        with warnings.catch_warnings(action="ignore"):  # that our own probes are outside the model
            found = model.predict(Spectra(altered, spectra.axis, unit=spectra.unit))
        found = np.reshape(found, (len(probed), len(windows), -1))[..., column]
        importance.append((found[:, 1:] - found[:, :1]).mean(axis=0) / spread.iloc[column])
    return Spectra(importance, centres, names, unit=spectra.unit)


def _flattening(spectra: Spectra) -> Recipe:
    """What takes the spikes and baselines from `spectra`, and leaves their scale."""
    usual: Any = usual_recipe(spectra.shape[1])
    return Recipe([step for step in usual.steps if not isinstance(step, SNV)]).fit(spectra[:1])


def _windows(axis: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The windows' centres; and their weights at each point, after a first row of zeros."""
    points = np.arange(len(axis))
    centres = np.linspace(0, points[-1], min(_WINDOWS, len(points)))
    # Overlapping triangles, which sum to one: a window with edges would look like a band itself.
    windows = np.stack([np.interp(points, centres, peak) for peak in np.eye(len(centres))])
    return np.interp(centres, points, axis), np.vstack([np.zeros(len(points)), windows])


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

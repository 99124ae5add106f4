"""Baseline correction beside pybaselines and SciPy, on simulated SERS spectra, transfers included.

The peers take one spectrum at a time, so they are timed on a subset and scaled.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import curve_fit

from benchmarks.options import Options
from benchmarks.table import Row, absent
from benchmarks.timing import await_turn, compilations, covered, timed
from jaxraman import preprocessing
from jaxraman.datasets import simulate_mixtures
from jaxraman.preprocessing.gaussian_lorentzian import BOUNDS
from jaxraman.spectra import Spectra

PYBASELINES_SUBSET = 500
CURVE_FIT_SUBSET = 50
# Each step's method in pybaselines, and its least ratios.
_PEERS = {
    "AsLS": ("asls", {"cpu": 5, "gpu": 200}),
    "ArPLS": ("arpls", {"cpu": 10, "gpu": 200}),
    "AirPLS": ("airpls", {"cpu": 5, "gpu": 200}),
    "Polynomial": ("modpoly", {}),
}


def beside_pybaselines(options: Options, name: str) -> Row:
    """The step of that name. The baselines must agree to 1e-4 of each spectrum's range."""
    (method, targets), spectra = _PEERS[name], _spectra(options)
    row, ours = _time_step(getattr(preprocessing, name)(), spectra)
    row |= {"peer": "pybaselines", "targets": targets}
    if reason := absent("pybaselines"):
        return row | {"note": reason}
    from pybaselines import Baseline

    every = max(len(spectra) // PYBASELINES_SUBSET, 1)
    subset = spectra.intensity[::every].astype(float)
    fitter = Baseline(spectra.axis, check_finite=False, assume_sorted=True)
    fitter.banded_solver = 1  # its fastest: pentapy's PTRANS-I
    fit = getattr(fitter, method)
    fit(subset[0])
    seconds, theirs = _best_of(2, lambda: [y - fit(y)[0] for y in subset])
    gap = (np.abs(ours[::every] - theirs).max(1) / np.ptp(subset, axis=1)).max()
    solver = "" if method == "modpoly" else " with pentapy" if find_spec("pentapy") else " without pentapy"
    return row | {
        "peer": f"pybaselines{solver}",
        "peer_seconds": seconds * len(spectra) / len(subset),
        "agrees": gap < 1e-4,
        "note": f"{gap:.0e} of the range apart; peer timed on {len(subset):,} spectra and scaled",
    }


def beside_curve_fit(options: Options) -> Row:
    """`GaussianLorentzian`. Its typical residual must be no larger than the peer's."""
    step, spectra = preprocessing.GaussianLorentzian(), _spectra(options)
    row, ours = _time_step(step, spectra)
    every = len(spectra) // options.size(CURVE_FIT_SUBSET, 3)
    subset = spectra.intensity[::every, step.columns_].astype(float)
    shares = step.shares_[step.columns_]
    seconds, theirs = _best_of(1, lambda: [curve_fit_residuals(shares, y) for y in subset])
    ratios = np.linalg.norm(ours[::every, step.columns_], axis=1) / np.linalg.norm(theirs, axis=1)
    return row | {
        "peer": "SciPy curve_fit, same bounds",
        "targets": {"cpu": 30, "gpu": 1000},
        "peer_seconds": seconds * len(spectra) / len(subset),
        "agrees": np.median(ratios) < 1.01,
        "note": f"RMS residual over the peer's: median {np.median(ratios):.4f}, worst {ratios.max():.4f}; "
        f"peer timed on {len(subset)} spectra and scaled",
    }


def curve_fit_residuals(shares: NDArray[Any], anchored: NDArray[Any]) -> NDArray[Any]:
    """What SciPy leaves of `anchored`, the intensities at `shares` of the axis, within our bounds."""

    def curve(t: NDArray[Any], *parameters: float) -> NDArray[Any]:
        gaussian, g_centre, g_log_width, lorentzian, l_centre, l_log_width, ground = parameters
        u, v = (t - g_centre) / np.exp(g_log_width), (t - l_centre) / np.exp(l_log_width)
        return gaussian * np.exp(-(u**2) / 2) + lorentzian / (1 + v**2) + ground

    scaled = (anchored - anchored.min()) / np.ptp(anchored)
    start = [0.5, -0.01, np.log(0.04), 0.5, -0.01, np.log(0.6), 0]
    best, _ = curve_fit(curve, shares, scaled, start, bounds=BOUNDS, max_nfev=10_000)
    return (scaled - curve(shares, *best)) * np.ptp(anchored)


def _spectra(options: Options) -> Spectra:
    return simulate_mixtures(n_per_class=options.size(1000, 3), n_points=options.size(1000, 200))


def _time_step(step: Any, spectra: Spectra) -> tuple[Row, NDArray[Any]]:
    with compilations() as spans:
        step.fit_transform(spectra)
    await_turn()
    seconds, corrected = _best_of(3, partial(step.fit_transform, spectra))
    work = f"{type(step).__name__} baseline, {len(spectra):,} spectra of {spectra.shape[1]:,} points"
    return {"work": work, "ours_seconds": seconds, "compile_seconds": covered(spans)}, corrected.intensity


def _best_of(runs: int, work: Callable[[], Any]) -> tuple[float, Any]:
    return min((timed(work) for _ in range(runs)), key=lambda run: run[0])

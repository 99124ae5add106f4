"""Baseline correction beside pybaselines and SciPy, on simulated SERS spectra, transfers included.

The peers take one spectrum at a time, so they are timed on a subset and scaled.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from pybaselines import Baseline
from scipy.optimize import curve_fit

from benchmarks.timing import timed
from jaxraman.datasets import simulate_mixtures
from jaxraman.preprocessing import AirPLS, ArPLS, AsLS, GaussianLorentzian, Polynomial
from jaxraman.preprocessing.gaussian_lorentzian import BOUNDS
from jaxraman.spectra import Spectra

POINTS = 1000
PYBASELINES_SUBSET = 1000
CURVE_FIT_SUBSET = 100


def measure() -> Iterator[dict[str, Any]]:
    """A row for each baseline."""
    count = 100_000 if jax.default_backend() == "gpu" else 10_000
    spectra = simulate_mixtures(n_per_class=count // 10, n_points=POINTS)
    for step, method in [
        (AsLS(), "asls"),
        (ArPLS(), "arpls"),
        (AirPLS(), "airpls"),
        (Polynomial(), "modpoly"),
    ]:
        yield _beside_pybaselines(step, method, spectra)
    yield _beside_curve_fit(spectra)


def _beside_pybaselines(step: Any, method: str, spectra: Spectra) -> dict[str, Any]:
    row, ours = _time_step(step, spectra)
    every = len(spectra) // PYBASELINES_SUBSET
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
        "targets": {} if method == "modpoly" else {"cpu": 5, "gpu": 200},
        "peer_seconds": seconds * len(spectra) / len(subset),
        "note": f"agrees to {gap:.0e} of the range; peer timed on {len(subset):,} spectra and scaled",
    }


def _beside_curve_fit(spectra: Spectra) -> dict[str, Any]:
    step = GaussianLorentzian()
    row, ours = _time_step(step, spectra)
    every = len(spectra) // CURVE_FIT_SUBSET
    subset = spectra.intensity[::every, step.columns_].astype(float)
    shares = step.shares_[step.columns_]
    seconds, theirs = _best_of(1, lambda: [curve_fit_residuals(shares, y) for y in subset])
    ratios = np.linalg.norm(ours[::every, step.columns_], axis=1) / np.linalg.norm(theirs, axis=1)
    return row | {
        "peer": "SciPy curve_fit, same bounds",
        "targets": {"cpu": 30, "gpu": 1000},
        "peer_seconds": seconds * len(spectra) / len(subset),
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


def _time_step(step: Any, spectra: Spectra) -> tuple[dict[str, Any], NDArray[Any]]:
    first, _ = _best_of(1, partial(step.fit_transform, spectra))
    seconds, corrected = _best_of(2, partial(step.fit_transform, spectra))
    work = f"{type(step).__name__} baseline, {len(spectra):,} spectra of {POINTS:,} points"
    return {
        "work": work,
        "ours_seconds": seconds,
        "compile_seconds": max(first - seconds, 0),
    }, corrected.intensity


def _best_of(runs: int, work: Callable[[], Any]) -> tuple[float, Any]:
    return min((timed(work) for _ in range(runs)), key=lambda run: run[0])

import numpy as np
import pytest

from jaxraman.io.axis_like import is_axis_like

PIXELS = np.arange(1024.0)
SHIFT = 1e7 / 785 - 1e7 / (790 + 0.17 * PIXELS - 2e-5 * PIXELS**2 + 1e-9 * PIXELS**3)
AXES = {
    "even": np.linspace(400, 4000, 900),
    "short": np.arange(900, 1000, 10),
    "grating": SHIFT,
    "float32": SHIFT.astype(np.float32),
    "whole numbers": SHIFT.round(),
    "rounded until values recur": np.linspace(600, 900, 1000).round(),
    "four figures": np.array([float(f"{value:.4g}") for value in SHIFT]),
    "micrometres": np.linspace(0.4, 2.5, 200).round(3),
    "reciprocal": 1e7 / np.arange(200.0, 2500),
    "silent region cut": SHIFT[(SHIFT < 900) | (SHIFT > 1400)],
    "overlapping windows": np.r_[SHIFT, SHIFT + 1700],
    "two step sizes": np.r_[400:1000:0.5, 1000:2500:2],
    "padded": np.r_[SHIFT, np.nan, np.nan],
}


@pytest.mark.parametrize("name", AXES)
def test_an_axis_is_one_either_way_round(name):
    assert is_axis_like(AXES[name]) and is_axis_like(AXES[name][::-1])


def test_spectra_are_not_axes_even_where_they_only_rise():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 100)
    rising = 2.5 + x + 0.03 * np.exp(-(((x - 0.4) / 0.1) ** 2))
    assert (np.diff(rising) > 0).all()
    counts = np.cumsum(rng.integers(1, 50, 200))
    for values in (rising, rising.round(3), counts, np.sort(rng.random(40)), rng.random(99), x * 0, x[:5]):
        assert not is_axis_like(values)
    assert not is_axis_like(np.repeat([1, 2, 3, 4], 20))


def test_real_axes_are_told_from_real_spectra(shared):
    for path in sorted((shared / "data" / "wide").glob("*.npz")):
        with np.load(path) as file:
            assert is_axis_like(file["axis"]), path.name
            assert not any(map(is_axis_like, file["intensity"])), path.name

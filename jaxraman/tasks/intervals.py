"""Prediction intervals for amounts, from any model's residuals on held-out units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from jaxraman.errors import InputError

_LEVELS = np.linspace(0, 1, 201)


def check_coverage(coverage: float) -> None:
    """Refuse what is not a share."""
    if not 0 < coverage < 1:
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")


def error_table(residuals: NDArray[Any], units: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """What `half_width` needs of ``(n, targets)`` held-out residuals, which are NaN where unknown."""
    known = ~np.isnan(residuals)
    return {
        "quantiles": np.nanquantile(np.abs(residuals), _LEVELS, axis=0, method="weibull"),
        "units": np.array([len(np.unique(units[rows])) for rows in known.T], float),
    }


def half_width(table: dict[str, Any], coverage: float) -> NDArray[np.float64]:
    """For each target, the error that this share of new spectra stay within.

    It is the residuals' quantile, widened as Student's t is wider than the normal for so few units. Past the
    last quantile that the units can show, it grows as t does.
    """
    check_coverage(coverage)
    units = table["units"]
    shown = np.minimum(coverage, np.minimum(units / (units + 1), _LEVELS[-2]))
    seen = [np.interp(level, _LEVELS, own) for level, own in zip(shown, table["quantiles"].T, strict=True)]
    return np.array(seen) * stdtrit(units, (1 + coverage) / 2) / ndtri((1 + shown) / 2)

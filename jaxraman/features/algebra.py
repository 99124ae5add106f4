"""Linear algebra that runs on NumPy or JAX arrays, whichever it is given, at static shapes."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np


def scipy_for(x: Any, name: str) -> ModuleType:
    """SciPy's module of that name for a NumPy array, and JAX's version of it for any other."""
    return importlib.import_module(f"scipy.{name}" if isinstance(x, np.ndarray) else f"jax.scipy.{name}")


def fixed_normal(*shape: int) -> Any:
    """Normal numbers that are the same every time, and whatever the length of the first axis."""
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def discriminants(total: Any, local: Any) -> tuple[Any, Any]:
    """The ratios of `total` to `local` variance, largest first, and their axes, of unit `local` variance."""
    xp = total.__array_namespace__()
    inverse = scipy_for(total, "linalg").solve_triangular(
        xp.linalg.cholesky(local), xp.eye(len(local), dtype=local.dtype), lower=True, check_finite=False
    )
    ratios, axes = xp.linalg.eigh(inverse @ total @ inverse.T)
    axes = inverse.T @ axes[:, ::-1]
    return xp.maximum(ratios[::-1], 0), axes


def signed(axes: Any) -> Any:
    """Columns turned to one side of a fixed plane, as each library picks its own signs for eigenvectors."""
    return axes.__array_namespace__().where(fixed_normal(len(axes)) @ axes < 0, -axes, axes)

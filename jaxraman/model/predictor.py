"""A fitted model as a pytree and a pure function."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxraman._runtime import cpu
from jaxraman._runtime.blocks import CHUNK_SIZES, map_rows
from jaxraman._runtime.node import Node, fixed
from jaxraman.features import maps
from jaxraman.preprocessing.engine import Chain
from jaxraman.preprocessing.step import Step

if TYPE_CHECKING:
    from flax.linen import Module


class Predictor(Node):
    """Raw intensities on a model's `axis_` to its probabilities, amounts or map points.

    It is a pytree and a pure function, so it works under `jax.jit`, `vmap` and `grad`, as their function or
    their argument. It checks nothing: a spectrum that is not finite gives NaN.

    Attributes:
        steps: the preprocessing that makes each view of the spectra.
        model: from the views to outputs. Like `head`, it takes NumPy arrays as well as JAX's.
        head: from outputs to answers.
    """

    steps: tuple[Chain, ...]
    model: Callable[..., Any]
    head: Callable[[Any], Any]

    def __call__(self, x: Any) -> Array:
        """The answers for ``(spectra, points)``, or the answer for ``(points,)``."""
        x = jnp.asarray(x)
        if x.ndim == 1:
            return self(x[None])[0]
        # Accelerators otherwise round products, and a model would answer differently on each device.
        with jax.default_matmul_precision("highest"):
            return self.head(self.model(*(step(x).astype(jnp.float32) for step in self.steps)))

    def views(self, rows: NDArray[Any]) -> list[NDArray[np.float32]]:
        """NumPy rows after each of the `steps`."""
        return [step.run(rows).astype(np.float32, copy=False) for step in self.steps]

    def run(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The same function from NumPy to NumPy, in chunks of fixed sizes that seldom need compiling."""
        with np.errstate(invalid="ignore"):  # what is not finite gives NaN
            return self.head(self.model(*self.views(rows)))


def chain(step: Step | None) -> Chain:
    """A fitted step, or none, as one of a predictor's `steps`."""
    return Chain() if step is None else step.function()


class Linear(Node):
    """A feature map, then ``(features + 1, outputs)`` weights whose last row is the intercept."""

    features: maps.Features
    weights: Any

    def __call__(self, x: Any) -> Any:
        return maps.apply(self.features, x, x.__array_namespace__()) @ self.weights[:-1] + self.weights[-1]


class Network(Node):
    """A feature map, then a network.

    Attributes:
        output: which of its `Outputs` to give.
        width: how many columns of that are not padding; None for all.
        sizes: of the chunks in which NumPy rows go through it.
    """

    features: maps.Features
    weights: Any
    module: "Module" = fixed()
    output: str = fixed()
    width: int | None = fixed(default=None)
    sizes: tuple[int, ...] = fixed(default=CHUNK_SIZES)

    def __call__(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            return map_rows(self._compiled, x, self.sizes)[:, : self.width]
        return _forward(self.module, self.output, self.features, self.weights, x)[:, : self.width]

    @functools.cached_property
    def _compiled(self) -> Callable[[Any], Array]:
        arrays = jax.device_put((self.features, self.weights))
        return functools.partial(_compile(self.module, self.output), *arrays)


class Blend(Node):
    """A weighted sum of models' outputs; `views` says which of the predictor's views each takes."""

    models: tuple[Callable[..., Any], ...]
    factors: Any
    views: tuple[tuple[int, ...], ...] = fixed()

    def __call__(self, *views: Any) -> Any:
        parts = zip(self.models, self.factors, self.views, strict=True)
        return sum(factor * model(*(views[index] for index in own)) for model, factor, own in parts)


def _forward(module: "Module", output: str, features: maps.Features, weights: Any, x: Array) -> Array:
    with jax.default_matmul_precision("highest"):
        z = maps.apply(features, x, jnp)
        found = getattr(module.apply(weights, z), output)
    # A maximum or a SELU could hide a spectrum that is not finite.
    return jnp.where(jnp.isfinite(z).all(axis=1, keepdims=True), found, jnp.nan)


@functools.cache
def _compile(module: "Module", output: str) -> Callable[..., Array]:
    def predict(features: maps.Features, weights: Any, x: Array) -> Array:
        return _forward(module, output, features, weights, x)

    return jax.jit(predict, compiler_options=cpu.compiler_options())

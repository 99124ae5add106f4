"""A model as a program that runs with JAX alone."""

import os
from typing import Any

import jax
import jax.numpy as jnp

from jaxraman._runtime.atomic import atomic_write
from jaxraman.errors import InputError

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


def export(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model's `predictor` with `jax.export`, for any number of spectra on a CPU, GPU or TPU.

    ``jax.export.deserialize(bytes).call(x)`` then takes float32 ``(spectra, points)`` on the model's `axis_`.
    A scikit-learn Pipeline of jaxraman's steps and a model is exported whole.
    """
    *steps, last = [step for _, step in model.steps] if hasattr(model, "named_steps") else [model]
    if not (hasattr(last, "predictor") and all(hasattr(step, "function") for step in steps)):
        raise InputError("Only a jaxraman model, or a Pipeline of its steps and a model, can be exported.")
    stages = [*(step.function() for step in steps), last.predictor()]

    def predict(x: jax.Array) -> jax.Array:
        for stage in stages:
            x = stage(x)
        return x

    shape = *jax.export.symbolic_shape("spectra"), [*steps, last][0].n_features_in_
    exported = jax.export.export(jax.jit(predict), platforms=PLATFORMS)(
        jax.ShapeDtypeStruct(shape, jnp.float32)
    )
    with atomic_write(path) as stream:
        stream.write(exported.serialize())

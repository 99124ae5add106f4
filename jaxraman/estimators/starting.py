"""What a model that is fine-tuned takes from the fitted one that it starts from."""

import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxraman.errors import InputError, JaxramanWarning
from jaxraman.spectra import Spectra
from jaxraman.training import Method, Tree

# These shape no weight, so each fit may have its own.
_FREE = ("dropout", "momentum")


def checked(start: Any) -> Any:
    """`start`, which must be None or a fitted network."""
    if start is not None and not hasattr(start, "history_"):
        raise InputError(f"start takes a fitted SCDC, RamanNet or other network, not {start!r}.")
    return start


def on_axis(start: Any, X: Any) -> Any:
    """`X` checked against the axis of `start`, and put on it."""
    intensity = np.concatenate(list(start._input_blocks(X)))
    if start.axis_ is None:
        return X
    if isinstance(X, Spectra):
        return X.replace(intensity=intensity, axis=start.axis_)
    return Spectra(intensity, start.axis_, getattr(X, "labels", None), unit=start.unit_)


def shaped_like(start: Any, method: Method, defaults: Mapping[str, Any]) -> Method:
    """`method` with the layer sizes of `start`. One that was changed from its default must agree."""
    theirs, ours = start._method(), method.network(1)
    if not _is_one_kind(theirs.network(1), ours):
        return method
    layers = {field.name for field in dataclasses.fields(ours)} - set(_FREE)
    sizes = {name: value for name, value in vars(theirs).items() if name in layers}
    usual = type(method).of(defaults, 0)
    for name, value in sizes.items():
        if getattr(method, name) not in (value, getattr(usual, name)):
            raise InputError(f"{name} is {getattr(method, name)!r}, but the weights of start need {value!r}.")
    return method.replace(**sizes)


def weights(start: Any, model: Any) -> Tree:
    """The variables of `start` that still hold for `model`."""
    if not _is_one_kind(start._method().network(1), model._method().network(1)):
        message = "start has another kind of network, so only its preprocessing and features are used."
        warnings.warn(message, JaxramanWarning, stacklevel=2)
        return None
    outputs = [
        [list(getattr(each, name, ())) for name in ("classes_", "target_names_")] for each in (start, model)
    ]
    if outputs[0] == outputs[1] and start.n_outputs_ == model.n_outputs_:
        return start.weights_
    kept = {layer: values for layer, values in start.weights_["params"].items() if layer != "category"}
    return start.weights_ | {"params": kept}


def _is_one_kind(first: Any, second: Any) -> bool:
    return isinstance(first, type(second)) or isinstance(second, type(first))

"""The model file: arrays in safetensors, with the rest as versioned JSON in its header. No pickle."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import jaxraman
from jaxraman._runtime.atomic import atomic_write
from jaxraman.errors import InputError, ModelFileError
from jaxraman.methods import METHODS

FORMAT = 2
Arrays = dict[str, NDArray[Any]]


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted jaxraman estimator or step, or a scikit-learn Pipeline of them, to one file."""
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError) as error:
        raise InputError(
            f"This {type(model).__name__} is not a fitted model; fit it before saving."
        ) from error
    arrays: Arrays = {}
    description = json.dumps(_encode(model, arrays))
    header = {
        "format": str(FORMAT),
        "jaxraman": jaxraman.__version__,
        "model": description,
        "sha256": _digest(description, arrays),
    }
    with atomic_write(path) as stream:
        stream.write(safetensors.numpy.save(arrays, header))


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Loading runs no code from the file."""
    if not Path(path).is_file():
        raise ModelFileError(f"There is no model file at {path}.")
    try:
        with safetensors.safe_open(os.fspath(path), "np") as file:
            header, names = file.metadata(), file.keys()
            if int(header["format"]) > FORMAT:
                raise ModelFileError(
                    f"{path} is in format {header['format']}, newer than the {FORMAT} that this jaxraman "
                    "reads; upgrade jaxraman."
                )
            arrays = {name: file.get_tensor(name) for name in names}
        if header["sha256"] != _digest(header["model"], arrays):
            raise ValueError("its checksum is wrong")
        return _decode(json.loads(header["model"]), arrays, int(header["format"]))
    except ModelFileError:
        raise
    except (safetensors.SafetensorError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged or is not a jaxraman model ({error}).") from error


def _digest(description: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(description.encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype.name} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _class_named(name: str) -> type[BaseEstimator] | None:
    """Only these classes are ever built from a file."""
    if name == "Pipeline":
        from sklearn.pipeline import Pipeline

        return Pipeline
    for package in (jaxraman.preprocessing, jaxraman):
        found = getattr(package, name) if name in package.__all__ else None
        if isinstance(found, type) and issubclass(found, BaseEstimator):
            return found
    return None


def _encode(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON, in which each object has one key that says what it is; arrays go to `arrays`."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return {"text": _encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray):
        # safetensors writes an array's memory as it lies, so a transposed one must be copied.
        arrays[name := str(len(arrays))] = np.array(value, order="C")
        return {"array": name}
    if isinstance(value, type):
        for name, registered in METHODS.items():
            if registered.load() is value:
                return name
        raise InputError(
            f"A model of your own {value.__name__} cannot be saved until methods.register has named it."
        )
    if _class_named(type(value).__name__) is not type(value):
        raise InputError(
            f"A model that holds a {type(value).__name__} cannot be saved; a model file takes only "
            "jaxraman's own estimators and steps, or a Pipeline of them."
        )
    settings = value.get_params(deep=False)
    # These two may be live objects of this process, and only matter to the next fit.
    for name in {"devices", "random_state"} & settings.keys():
        settings[name] = settings[name] if isinstance(settings[name], int | np.integer | str) else None
    fitted = {name: item for name, item in vars(value).items() if _is_fitted_attribute(name)}
    return {"estimator": _encode([type(value).__name__, settings, fitted], arrays)}


def _decode(value: Any, arrays: Arrays, version: int) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays, version) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = _decode(content, arrays, version)
    if kind != "estimator":
        makers: dict[str, Any] = {"tuple": tuple, "dict": dict, "array": arrays.__getitem__}
        return np.array(content, dtype=object) if kind == "text" else makers[kind](content)
    name, settings, fitted = content
    estimator_type = _class_named(name)
    if estimator_type is None or not all(map(_is_fitted_attribute, fitted)):
        raise ValueError(f"it holds an unknown {name!r}")
    if settings.get("method", "scdc") not in METHODS:
        raise ModelFileError(
            f"This model was trained by the method {settings['method']!r}; "
            "name its class with jaxraman.methods.register before loading."
        )
    if version == 1 and settings.get("epochs") is not None:  # there, epochs outranked steps
        settings["steps"] = None
    estimator = estimator_type(**settings)
    vars(estimator).update(fitted)
    return estimator


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")

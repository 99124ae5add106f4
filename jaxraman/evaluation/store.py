"""Finished fits on disk, each under a digest of everything that decides its scores."""

import hashlib
import inspect
import json
import os
import secrets
from pathlib import Path
from typing import Any

import jax
import joblib
import sklearn

from jaxraman import __version__
from jaxraman._runtime.atomic import atomic_write

#: A fit's scores: one dictionary for each fold that it is tested on.
Scores = list[dict[str, Any]]
_SUFFIX = ".scores.json"


class Store:
    """A folder with a file for each batch of fits. Files are only ever added, so processes can share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.finished: dict[str, Scores] = {}
        for path in sorted(self.folder.glob(f"*{_SUFFIX}")):
            content = path.read_bytes()
            if path.name == _name(content):  # the fits of a damaged file are run again
                self.finished |= json.loads(content)

    def add(self, results: dict[str, Scores]) -> None:
        """Keep these fits' scores: all of them or, after a kill, none."""
        if not results:
            return
        content = json.dumps(results).encode()
        with atomic_write(self.folder / _name(content)) as stream:
            stream.write(content)
        self.finished |= results


def _name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32] + _SUFFIX


def fit_key(*parts: object) -> str:
    """A digest of plain values and of the libraries' versions."""
    return hashlib.sha256(
        repr((__version__, jax.__version__, sklearn.__version__, parts)).encode()
    ).hexdigest()


def fingerprint(estimator: Any) -> str:
    """A digest of an unfitted estimator's settings, and of the files that define it and its parts.

    What cannot be told from a changed version of itself, such as a lambda or a class typed into a notebook,
    gets a new digest each time, and so is never reused.
    """
    if estimator is None:
        return ""
    try:
        parts = [estimator, *estimator.get_params().values()]
        parts += [part._method_type() for part in parts if hasattr(part, "_method_type")]
        code: list[Any] = [part for part in parts if inspect.isfunction(part)]
        for part in parts:
            if inspect.isclass(part) or hasattr(part, "get_params"):
                code += inspect.getmro(part if inspect.isclass(part) else type(part))
        files = {inspect.getfile(piece) for piece in code if piece.__module__ != "builtins"}
        return joblib.hash((estimator, sorted(map(_file_digest, files))), "sha1")
    except Exception:  # hashing runs the objects' own code
        return secrets.token_hex()


def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()

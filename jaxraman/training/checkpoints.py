"""Checkpoints, from which a fit resumes to the same model as an unbroken run."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import safetensors.numpy

from jaxraman import __version__
from jaxraman._runtime.atomic import atomic_write

if TYPE_CHECKING:
    from jaxraman.training.job import Job
    from jaxraman.training.method import Tree

_SUFFIX = ".checkpoint"
_DIGEST_BYTES = 32


@dataclass
class Checkpoints:
    """A folder of checkpoints, each named by a digest of everything that decides its fit."""

    folder: Path
    every_seconds: float
    _started: float = field(default_factory=time.monotonic)
    _used: set[Path] = field(default_factory=set)

    def path(self, jobs: Sequence["Job"], setting: object) -> Path:
        digest = hashlib.sha256(repr((__version__, jax.__version__, setting)).encode())
        for job in jobs:
            digest.update(repr((job.method, job.seed, job.parts)).encode())
        leaves = jax.tree.leaves([(job.data, job.start) for job in jobs])
        # Fits on the same spectra share their largest arrays, which are hashed once.
        distinct = {id(leaf): leaf for leaf in leaves}
        digests = {
            key: hashlib.sha256(np.ascontiguousarray(leaf).data).digest() for key, leaf in distinct.items()
        }
        digest.update(b"".join(digests[id(leaf)] for leaf in leaves))
        path = self.folder / f"{digest.hexdigest()[:32]}{_SUFFIX}"
        self._used.add(path)
        return path

    def due(self, last_saved: float, finished: bool) -> bool:
        """Whether to save now. Short work leaves no files; once it is long, finished fits are kept too."""
        return time.monotonic() - (self._started if finished else last_saved) >= self.every_seconds

    def save(self, path: Path, carries: "Tree", histories: Sequence[dict[str, Any]]) -> None:
        arrays = {f"carry/{index}": leaf for index, leaf in enumerate(jax.tree.leaves(carries))}
        arrays |= {term: np.stack([history[term] for history in histories]) for term in histories[0]}
        self.folder.mkdir(parents=True, exist_ok=True)
        content = safetensors.numpy.save({name: np.array(a, order="C") for name, a in arrays.items()})
        with atomic_write(path) as stream:
            stream.write(hashlib.sha256(content).digest() + content)

    def load(self, path: Path, fresh: "Tree") -> tuple["Tree", list[dict[str, Any]]] | None:
        """What `save` was given, shaped like the `fresh` carries; None if it is absent or damaged."""
        stored = path.read_bytes() if path.exists() else b""
        if stored[:_DIGEST_BYTES] != hashlib.sha256(stored[_DIGEST_BYTES:]).digest():
            return None
        arrays = safetensors.numpy.load(stored[_DIGEST_BYTES:])
        structure: Any = jax.tree.structure(fresh)
        carries = structure.unflatten([arrays.pop(f"carry/{index}") for index in range(structure.num_leaves)])
        return carries, [{term: arrays[term][fit] for term in sorted(arrays)} for fit in range(len(carries))]

    def clear(self) -> None:
        for path in self._used:
            path.unlink(missing_ok=True)
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()


ACTIVE: ContextVar[Checkpoints | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpointing(folder: str | os.PathLike[str], every_seconds: float = 30) -> Iterator[None]:
    """Let the fits in this block save their progress in `folder`, and resume from what they find there.

    A fit resumes only with the same data, settings and integer `random_state`. The block's checkpoints are
    removed when it ends without an error.
    """
    checkpoints = Checkpoints(Path(folder), every_seconds)
    token = ACTIVE.set(checkpoints)
    try:
        yield
    finally:
        ACTIVE.reset(token)
    checkpoints.clear()

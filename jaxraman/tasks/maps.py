"""Placing spectra on a map of a few dimensions."""

from jaxraman.tasks.task import Task


class Maps(Task):
    """A network's embedding, as it is. A sweep scores it by a forest on the points, as a task of classes."""

    name = "embed"
    output = "embedding"

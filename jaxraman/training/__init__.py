"""The training loop, and the contract that a method meets to run on it."""

from jaxraman.training.checkpoints import checkpointing
from jaxraman.training.data import TrainingSet
from jaxraman.training.job import Fit, Job
from jaxraman.training.loop import train
from jaxraman.training.method import Method, Step, Terms, Tree, static
from jaxraman.training.step import Carry, init_fit, train_step

__all__ = [
    "Carry",
    "Fit",
    "Job",
    "Method",
    "Step",
    "Terms",
    "TrainingSet",
    "Tree",
    "checkpointing",
    "init_fit",
    "static",
    "train",
    "train_step",
]

"""The training loop, and the contract that a method meets to run on it."""

from jaxraman.training.checkpoints import checkpointing
from jaxraman.training.data import TrainingSet
from jaxraman.training.job import Fit, Job
from jaxraman.training.loop import train
from jaxraman.training.method import Method, Step, Terms, Tree, static

__all__ = ["Fit", "Job", "Method", "Step", "Terms", "TrainingSet", "Tree", "checkpointing", "static", "train"]

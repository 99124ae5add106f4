from .checkpoints import checkpointing
from .data import TrainingSet
from .job import Fit, Job
from .loop import train
from .method import Method, Step, Terms, Tree, static
from .step import Carry, init_fit, train_step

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

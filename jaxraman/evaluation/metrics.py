"""The tasks' scores, for predictions of your own."""

from jaxraman.tasks.amounts import regression_scores
from jaxraman.tasks.class_scores import classification_scores
from jaxraman.tasks.clusters import clustering_scores

__all__ = ["classification_scores", "clustering_scores", "regression_scores"]

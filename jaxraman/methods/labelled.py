"""The task's loss on labelled batches, which the plain supervised networks share."""

from typing import ClassVar

from jax import Array

from jaxraman.training import Method, Step, Terms, TrainingSet, Tree


class Labelled(Method):
    """A method that needs only a network. If `balanced`, it draws every class equally often."""

    balanced: bool = False

    uses_unlabelled: ClassVar[bool] = False

    def sample(self, key: Array, data: TrainingSet) -> tuple[Array, Array]:
        return data.draw_labelled(key, self.batch_size, self.balanced)

    def loss(self, params: Tree, state: Tree, batch: Tree, step: Step) -> tuple[Terms, Tree]:
        x, labels = batch
        outputs, state = step.forward(params, state, x)
        return {"supervised": step.data.loss(outputs.logits, labels)}, state

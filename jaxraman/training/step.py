"""The pure functions that the loop compiles: starting a fit, one step, and many scanned steps."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxraman.training import keys
from jaxraman.training.data import TrainingSet
from jaxraman.training.method import Method, Step, Terms, Tree


class Carry(NamedTuple):
    """All that a fit carries from one step to the next."""

    params: Tree
    state: Tree
    optimizer: Tree
    step: Array

    @property
    def variables(self) -> Tree:
        """What the network's `apply` takes."""
        return {"params": self.params, **self.state}


class Program(NamedTuple):
    """What shapes a compiled call, beside the method's static settings.

    Attributes:
        length: steps a call.
        dtype: what the network computes in.
        axis: the name of the device axis, if the batch is sharded.
        products: JAX's name for their precision. Unless told, a GPU or TPU rounds those of float32.
    """

    length: int = 1
    dtype: str = "float32"
    axis: str | None = None
    products: str = "highest"


_ONE_STEP = Program()


def init_fit(method: Method, data: TrainingSet, seed: Any) -> Carry:
    """A fit before its first `train_step`."""
    params, state = method.init(_keys(seed)[0], data)
    carry = Carry(params, state, method.optimizer().init(params), jnp.zeros((), jnp.int32))
    # A weakly typed leaf would come back strongly typed, and compile the step a second time.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), carry)


def train_step(
    method: Method, data: TrainingSet, seed: Any, carry: Carry, program: Program = _ONE_STEP
) -> tuple[Carry, Terms]:
    """The fit one step later, and that step's loss terms; after `method.steps` its weights stand still.

    It is pure, so it works under `jax.jit`, `vmap` and `lax.scan`, and it is the step that every fit takes.

    >>> import numpy as np
    >>> from jaxraman.methods.supervised import SupervisedMethod
    >>> method = SupervisedMethod(encoder="dense", width=8, head_width=0, augmentations=())
    >>> data = TrainingSet.of(np.eye(2), labels=np.array([0, 1]), n_classes=2)
    >>> carry, terms = jax.jit(train_step)(method, data, 0, jax.jit(init_fit)(method, data, 0))
    >>> int(carry.step), round(float(terms["supervised"]), 3)
    (1, 0.693)
    """
    grads, terms, state = gradients(program, method, data, seed, carry)
    optimizer = optax.with_extra_args_support(method.optimizer())
    updates, moments = optimizer.update(grads, carry.optimizer, carry.params, value=sum(terms.values()))
    params = optax.apply_updates(carry.params, updates)
    params, state = optax.tree.where(carry.step < method.steps, (params, state), (carry.params, carry.state))
    return Carry(params, state, moments, carry.step + 1), terms


def gradients(
    program: Program, method: Method, data: TrainingSet, seed: Array, carry: Carry
) -> tuple[Tree, Terms, Tree]:
    """The gradients, loss terms and new state of one step. Its randomness depends on seed and step alone."""
    batch_key, key = jax.random.split(jax.random.fold_in(_keys(seed)[1], carry.step))
    step = Step(key, carry.step / method.steps, data, method.network(data.slots), program.axis, program.dtype)

    def total(params: Tree, batch: Tree) -> tuple[Any, tuple[Terms, Tree]]:
        terms, state = method.loss(params, carry.state, batch, step)
        return sum(terms.values()), (terms, state)

    with jax.default_matmul_precision(program.products):
        grads, (terms, state) = jax.grad(total, has_aux=True)(carry.params, method.sample(batch_key, data))
    return grads if program.axis is None else jax.lax.pmean(grads, program.axis), terms, state


def start(program: Program, method: Method, data: TrainingSet, seed: Array) -> Carry:
    """`init_fit`, as `Layout.compile` takes it."""
    return init_fit(method, data, seed)


def advance(
    program: Program, method: Method, data: TrainingSet, seed: Array, carry: Carry
) -> tuple[Carry, Terms]:
    """The fit `program.length` steps later, and each step's loss terms."""
    one_step = partial(train_step, method, data, seed, program=program)
    return jax.lax.scan(lambda carry, _: one_step(carry), carry, length=program.length)


def _keys(seed: Array) -> Array:
    return jax.random.split(keys.key(seed))

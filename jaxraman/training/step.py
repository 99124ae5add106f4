"""The pure functions that the loop compiles: starting a fit, and advancing it by scanned steps."""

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


class Program(NamedTuple):
    """What shapes a compiled call, beside the method's static settings."""

    length: int
    dtype: str
    axis: str | None = None


def _keys(seed: Array) -> Array:
    return jax.random.split(keys.key(seed))


def start(program: Program, method: Method, data: TrainingSet, seed: Array) -> Carry:
    """A fit before its first step."""
    params, state = method.init(_keys(seed)[0], data)
    carry = Carry(params, state, method.optimizer().init(params), jnp.zeros((), jnp.int32))
    # A weakly typed leaf would come back strongly typed, and compile `advance` a second time.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), carry)


def gradients(
    program: Program, method: Method, data: TrainingSet, seed: Array, carry: Carry
) -> tuple[Tree, Terms, Tree]:
    """The gradients, loss terms and new state of one step. Its randomness depends on seed and step alone."""
    batch_key, key = jax.random.split(jax.random.fold_in(_keys(seed)[1], carry.step))
    batch = method.sample(batch_key, data)
    step = Step(key, carry.step / method.steps, data, method.network(data.slots), program.axis, program.dtype)

    def total(params: Tree) -> tuple[Any, tuple[Terms, Tree]]:
        terms, state = method.loss(params, carry.state, batch, step)
        return sum(terms.values()), (terms, state)

    grads, (terms, state) = jax.grad(total, has_aux=True)(carry.params)
    return grads if program.axis is None else jax.lax.pmean(grads, program.axis), terms, state


def advance(
    program: Program, method: Method, data: TrainingSet, seed: Array, carry: Carry
) -> tuple[Carry, Terms]:
    """The fit `program.length` steps later, and each step's loss terms. A finished fit stands still."""
    optimizer = optax.with_extra_args_support(method.optimizer())

    def one_step(carry: Carry, _: None) -> tuple[Carry, Terms]:
        grads, terms, state = gradients(program, method, data, seed, carry)
        updates, moments = optimizer.update(grads, carry.optimizer, carry.params, value=sum(terms.values()))
        params = optax.apply_updates(carry.params, updates)
        running = carry.step < method.steps
        params, state = optax.tree.where(running, (params, state), (carry.params, carry.state))
        return Carry(params, state, moments, carry.step + 1), terms

    return jax.lax.scan(one_step, carry, length=program.length)

"""Where fits run. Every use of `pmap` is here."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxraman._runtime import cpu
from jaxraman._runtime.placement import on_accelerator
from jaxraman._runtime.threads import cores
from jaxraman.errors import InputError
from jaxraman.training.data import Pool, TrainingSet, pooled
from jaxraman.training.method import Tree

Devices = int | str | Sequence[Any] | None
AXIS = "devices"
HOST_MEMORY = 4 * 2**30
_CPU_STACK = 4
_SMALLEST_STACK = 8
_LARGEST_STACK = 256


def resolve(devices: Devices) -> tuple[Any, ...]:
    """The devices meant by None (one), a count of this process's, "all" of every process, or a list."""
    available = jax.local_devices()
    if devices is None:
        return (available[0],)
    if devices == "all":
        return tuple(jax.devices())
    if isinstance(devices, int | np.integer) and 1 <= devices <= len(available):
        return tuple(available[:devices])
    if isinstance(devices, list | tuple) and devices:
        return tuple(devices)
    raise InputError(
        f"devices must be 'all', a list of JAX devices or a count up to the {len(available)} "
        f"that this process has, not {devices!r}."
    )


def memory(device: Any) -> int:
    """The bytes that fits may plan to use on `device`: half an accelerator's, or a fixed share of a host."""
    limit = (device.memory_stats() or {}).get("bytes_limit")
    return limit // 2 if limit else HOST_MEMORY


def room_for_features(device: Any) -> int:
    """The bytes of features that one fit may hold at once, beside its edges and their padded copies."""
    return memory(device) // (4 if accelerated([device]) else 16)


def own(devices: Sequence[Any]) -> tuple[Any, ...]:
    """Those of `devices` that belong to this process or, if none does, its first."""
    return tuple(device for device in devices if device.process_index == jax.process_index()) or resolve(None)


def worthwhile_stack(fits: int, devices: Sequence[Any], most: int = _LARGEST_STACK) -> int:
    """How many of `fits` alike fits it pays to stack on each device, up to `most`."""
    each = -(-fits // len(devices))
    if not accelerated(devices):
        # Larger stacks fall out of the cache, and a few fits would not repay another compilation.
        return even_share(_CPU_STACK, most) if each >= 4 * _CPU_STACK else 1
    # A few more fits cost an accelerator nothing, and another size of stack costs it seconds of compiling.
    return even_share(max(each, _SMALLEST_STACK) if each > 1 else 1, min(most, _LARGEST_STACK))


def accelerated(devices: Sequence[Any]) -> bool:
    """Whether to make an accelerator's choices for `devices`."""
    return on_accelerator() and devices[0].platform == jax.default_backend()


def even_share(count: int, most: int) -> int:
    """The size of the fewest equal parts, none above `most`, that hold `count` things."""
    return -(-count // -(-count // max(most, 1)))


def stacks_at_once(devices: Sequence[Any]) -> int:
    """How many stacks run at once. XLA cannot keep several cores busy with one small step, so on CPU many."""
    return cores() if len(devices) == 1 and not accelerated(devices) else 1


@dataclass(frozen=True)
class Layout:
    """How a stack of fits lies on devices.

    Attributes:
        devices: all that take part, those of other processes too.
        per_device: fits that `vmap` stacks on each.
        sharded: whether every device holds the same fit and a part of its batch.
    """

    devices: tuple[Any, ...]
    per_device: int = 1
    sharded: bool = False

    @property
    def axis(self) -> str | None:
        return AXIS if self.sharded else None

    @property
    def spans_processes(self) -> bool:
        return len({device.process_index for device in self.devices}) > 1

    @property
    def _leading(self) -> tuple[int, ...]:
        return (len(own(self.devices)),) * (len(self.devices) > 1) + (self.per_device,) * (
            self.per_device > 1
        )

    def compile(self, function: Callable[..., Any], donate: tuple[int, ...] = ()) -> Callable[..., Any]:
        """`function(static, *trees)` for one fit, mapped over this layout's stack and devices."""
        return _compile(self, function, donate)

    def place(self, trees: Sequence[Tree]) -> Tree:
        """A tree for each fit, stacked on the devices. The last is repeated to fill the layout."""
        width = len(own(self.devices))
        filled = [*trees, *[trees[-1]] * (width * self.per_device - len(trees))]
        stacks = [_stacked(fits, self.per_device > 1) for fits in itertools.batched(filled, self.per_device)]
        if len(self.devices) == 1:
            return jax.device_put(stacks[0], self.devices[0])
        return jax.pmap(_identity, devices=self.devices)(_stacked(stacks, True))

    def gather(self, tree: Tree, count: int) -> Tree:
        """A placed tree in NumPy, with its first `count` fits along a first axis."""
        depth = len(self._leading)
        return jax.tree.map(lambda leaf: np.array(leaf).reshape(-1, *leaf.shape[depth:])[:count], tree)

    def fetch(self, tree: Tree, count: int) -> list[Tree]:
        """The first `count` fits of a placed tree, in NumPy."""
        leaves, structure = jax.tree.flatten(self.gather(tree, count))
        return [jax.tree.unflatten(structure, [leaf[fit] for leaf in leaves]) for fit in range(count)]


def _identity(tree: Tree) -> Tree:
    return tree


def _is_whole_set(node: Any) -> bool:
    return isinstance(node, TrainingSet) and node.pool is None and node.entry is None


def _stacked(trees: Sequence[Tree], add_axis: bool) -> Tree:
    """Trees as one, in which training sets share a pool."""

    def stack(*nodes: Any) -> Any:
        if _is_whole_set(nodes[0]):
            pool, rest = pooled(nodes)
            return _stacked(rest, add_axis).replace(pool=pool)
        if not add_axis:
            return nodes[0]
        # The pools of different devices may hold different numbers of entries.
        most = max(map(np.shape, nodes))
        return np.stack([node if np.shape(node) == most else np.resize(node, most) for node in nodes])

    return jax.tree.map(stack, *trees, is_leaf=_is_whole_set)


@functools.cache
def _compile(layout: Layout, function: Callable[..., Any], donate: tuple[int, ...]) -> Callable[..., Any]:
    @functools.wraps(function)
    def stacked(static: Any, *trees: Tree) -> Tree:
        def single(*own: Tree) -> Tree:
            return function(
                static, *(tree.unpooled() if isinstance(tree, TrainingSet) else tree for tree in own)
            )

        if layout.per_device == 1:
            return single(*trees)
        axes = jax.tree.map(
            lambda node: None if isinstance(node, Pool) else 0,
            trees,
            is_leaf=lambda node: isinstance(node, Pool),
        )
        return jax.vmap(single, axes)(*trees)

    if len(layout.devices) == 1:
        options = cpu.compiler_options()
        return jax.jit(stacked, static_argnums=0, donate_argnums=donate, compiler_options=options)
    return jax.pmap(
        stacked, AXIS, devices=layout.devices, static_broadcasted_argnums=0, donate_argnums=donate
    )

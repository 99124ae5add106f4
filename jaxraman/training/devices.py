"""Where fits run. Every use of `pmap` is here."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxraman._runtime import cpu
from jaxraman._runtime.threads import cores
from jaxraman.errors import InputError
from jaxraman.training.method import Tree

Devices = int | str | Sequence[Any] | None
AXIS = "devices"
HOST_MEMORY = 4 * 2**30
_CPU_STACK = 4
_LARGEST_STACK = 256


def resolve(devices: Devices) -> tuple[Any, ...]:
    """The devices meant by None (one), a count, "all", or a list of JAX devices."""
    if devices is None:
        return (jax.local_devices()[0],)
    available = jax.devices()
    if devices == "all":
        return tuple(available)
    if isinstance(devices, int | np.integer) and 1 <= devices <= len(available):
        return tuple(available[:devices])
    if isinstance(devices, list | tuple) and devices:
        return tuple(devices)
    raise InputError(
        f"devices must be 'all', a list of JAX devices or a count up to the {len(available)} "
        f"that JAX sees, not {devices!r}."
    )


def memory(device: Any) -> int:
    """The bytes that fits may plan to use on `device`: half an accelerator's, or a fixed share of a host."""
    limit = (device.memory_stats() or {}).get("bytes_limit")
    return limit // 2 if limit else HOST_MEMORY


def own(devices: Sequence[Any]) -> tuple[Any, ...]:
    """Those of `devices` that belong to this process or, if none does, its first."""
    return tuple(device for device in devices if device.process_index == jax.process_index()) or resolve(None)


def worthwhile_stack(fits: int, devices: Sequence[Any], most: int = _LARGEST_STACK) -> int:
    """How many of `fits` alike fits it pays to stack on each device, up to `most`."""
    each = -(-fits // len(devices))
    if devices[0].platform == "cpu":
        # Larger stacks fall out of the cache, and a few fits would not repay another compilation.
        return even_share(_CPU_STACK, most) if each >= 4 * _CPU_STACK else 1
    return even_share(each, min(most, _LARGEST_STACK))


def even_share(count: int, most: int) -> int:
    """The size of the fewest equal parts, none above `most`, that hold `count` things."""
    return -(-count // -(-count // max(most, 1)))


def stacks_at_once(devices: Sequence[Any]) -> int:
    """How many stacks run at once. XLA cannot keep several cores busy with one small step, so on CPU many."""
    return cores() if len(devices) == 1 and devices[0].platform == "cpu" else 1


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
        count = int(np.prod(self._leading))
        filled = [*trees, *[trees[-1]] * (count - len(trees))]

        def stack(*leaves: Any) -> Any:
            return np.reshape(
                np.stack(leaves) if count > 1 else leaves[0], self._leading + np.shape(leaves[0])
            )

        stacked = jax.tree.map(stack, *filled)
        if len(self.devices) == 1:
            return jax.device_put(stacked, self.devices[0])
        return self.compile(_identity)(None, stacked)

    def fetch(self, tree: Tree, count: int) -> list[Tree]:
        """The first `count` fits of a placed tree, in NumPy."""
        flat = jax.tree.map(lambda leaf: np.array(leaf).reshape(-1, *leaf.shape[len(self._leading) :]), tree)
        return [jax.tree.map(lambda leaf, fit=fit: leaf[fit], flat) for fit in range(count)]


def _identity(_: None, tree: Tree) -> Tree:
    return tree


@functools.cache
def _compile(layout: Layout, function: Callable[..., Any], donate: tuple[int, ...]) -> Callable[..., Any]:
    @functools.wraps(function)
    def stacked(static: Any, *trees: Tree) -> Tree:
        single = functools.partial(function, static)
        return (jax.vmap(single) if layout.per_device > 1 else single)(*trees)

    if len(layout.devices) == 1:
        options = cpu.compiler_options()
        return jax.jit(stacked, static_argnums=0, donate_argnums=donate, compiler_options=options)
    return jax.pmap(
        stacked, AXIS, devices=layout.devices, static_broadcasted_argnums=0, donate_argnums=donate
    )

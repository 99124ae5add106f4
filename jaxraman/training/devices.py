"""Where fits run. Every use of `pmap` is here."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxraman.errors import InputError
from jaxraman.training.method import Tree

Devices = int | str | Sequence[Any] | None
AXIS = "devices"
_HOST_MEMORY = 4 * 2**30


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
    return limit // 2 if limit else _HOST_MEMORY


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
    def _leading(self) -> tuple[int, ...]:
        local = sum(device.process_index == jax.process_index() for device in self.devices)
        return (local,) * (len(self.devices) > 1) + (self.per_device,) * (self.per_device > 1)

    def compile(self, function: Callable[..., Any], donate: tuple[int, ...] = ()) -> Callable[..., Any]:
        """`function(static, *trees)` for one fit, mapped over this layout's stack and devices."""
        return _compile(self, function, donate)

    def place(self, trees: Sequence[Tree]) -> Tree:
        """A tree for each fit, stacked on the devices. The last is repeated to fill the layout."""
        count = int(np.prod(self._leading))
        filled = [*trees, *[trees[-1]] * (count - len(trees))]
        stacked = jax.tree.map(
            lambda *leaves: np.stack(leaves).reshape(self._leading + np.shape(leaves[0])), *filled
        )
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
        return jax.jit(stacked, static_argnums=0, donate_argnums=donate)
    return jax.pmap(
        stacked, AXIS, devices=layout.devices, static_broadcasted_argnums=0, donate_argnums=donate
    )

"""Frozen dataclasses that are pytrees. Flax has them too, but only a network should import Flax."""

import dataclasses
from typing import Any, Self, dataclass_transform

import jax


def fixed(**settings: Any) -> Any:
    """A field that is compiled in, and not traced."""
    return dataclasses.field(metadata={"static": True}, **settings)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(fixed,))
class Node:
    """A subclass is a frozen dataclass, compared by identity, whose fields are its leaves."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]

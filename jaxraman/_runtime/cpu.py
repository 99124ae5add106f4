"""Ways round XLA's weak spots on CPU. They change no value, and on an accelerator they do nothing."""

import jax
from jax.lax import optimization_barrier


def compiler_options() -> dict[str, int] | None:
    """For `jax.jit`: XLA uses only half of a 512-bit vector unless it is asked."""
    return {"xla_cpu_prefer_vector_width": 512} if jax.default_backend() == "cpu" else None


def stored[Tree](x: Tree) -> Tree:
    """`x`, written to memory, and its gradient likewise, in a program that is compiled for a CPU.

    XLA would fuse what makes it with a pad, join or reshape that follows, and then not vectorise the loop.
    """
    return jax.lax.platform_dependent(x, cpu=fenced, default=lambda x: x)


def fenced[Tree](x: Tree) -> Tree:
    """`stored` on any platform, and quicker to trace: for code that only a CPU runs."""
    # XLA drops a plain barrier before it fuses, but never fuses across a loop; this one copies nothing.
    return jax.lax.scan(_pass_on, x, length=2)[0]


def _pass_on[Tree](x: Tree, _: None) -> tuple[Tree, None]:
    return optimization_barrier(x), None

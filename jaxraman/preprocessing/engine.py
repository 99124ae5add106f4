"""Running the steps' kernels: compiled as one program, in float64, a chunk of spectra at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import map_rows
from jaxraman._runtime.threads import workers

# A kernel maps float64 (points, spectra) to the same layout, so that a recurrence along the axis is a vector
# operation across spectra. It is a jax.tree_util.Partial of a module-level function: its settings are traced,
# and every instance, fold and value of `lam` shares one compilation.
Kernel = Callable[[jax.Array], jax.Array]

# Sixteen spectra fill the vector registers and stay in cache; wider chunks wait longer for their slowest.
_CPU_CHUNKS = (1, 16)
_ROWS_A_TASK = 128
# At its highest level LLVM unrolls a loop over sixteen spectra into scalar code instead of vectorising it.
_CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512, "xla_backend_optimization_level": 2}
# A GPU pays for each step of a recurrence, whatever its width, so its chunks are as wide as is safe.
_BLOCKS_A_GPU_CHUNK = 8
_SMALLEST_GPU_CHUNK = 256


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Chain:
    """Fitted steps as a pytree, and a pure function from ``(n, points)`` intensities to processed ones."""

    kernels: tuple[Kernel, ...] = ()

    def __call__(self, rows: Any) -> jax.Array:
        """The processed rows, for use inside `jax.jit`, `vmap`, `grad` and `jax.export`."""
        return _chain(self.kernels, jnp.asarray(rows, jnp.result_type(rows, jnp.float32)))

    def run(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The same from NumPy to NumPy, a chunk at a time: float64 if `rows` are, and otherwise float32."""
        return run(self.kernels, rows)


def on_gpu() -> bool:
    """Whether kernels run on a GPU. A TPU has no float64, so its host's CPU does the work."""
    return jax.default_backend() == "gpu"


def device_sized(blocks: Iterator[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """`blocks` of rows, joined into larger ones if the device gains by it."""
    for block in blocks:
        yield np.concatenate([block, *islice(blocks, _BLOCKS_A_GPU_CHUNK - 1)]) if on_gpu() else block


def run(kernels: Sequence[Kernel], rows: NDArray[Any]) -> NDArray[Any]:
    """`rows` after each kernel in turn: float64 if they were, and otherwise float32."""
    rows = rows.astype(np.result_type(rows.dtype, np.float32), copy=False)
    if not kernels:
        return rows
    if on_gpu():
        size = max(1 << (len(rows) - 1).bit_length(), _SMALLEST_GPU_CHUNK)
        with jax.enable_x64(True):
            return map_rows(partial(_chain_on_gpu, kernels), rows, [size])
    if len(rows) <= _ROWS_A_TASK:
        return _run_on_cpu(kernels, rows)
    tasks = np.split(rows, range(_ROWS_A_TASK, len(rows), _ROWS_A_TASK))
    with workers(len(tasks)) as each:
        return np.concatenate(list(each(partial(_run_on_cpu, kernels), tasks)))


def _run_on_cpu(kernels: Sequence[Kernel], rows: NDArray[Any]) -> NDArray[Any]:
    with jax.enable_x64(True), jax.default_device("cpu"):  # both hold for this thread only
        return map_rows(partial(_chain_on_cpu, kernels), rows, _CPU_CHUNKS)


def _chain(kernels: Sequence[Kernel], rows: jax.Array) -> jax.Array:
    columns = rows.T.astype(float)
    for kernel in kernels:
        columns = kernel(columns)
    return columns.T.astype(rows.dtype)


_chain_on_cpu = jax.jit(_chain, compiler_options=_CPU_OPTIONS)
_chain_on_gpu = jax.jit(_chain)

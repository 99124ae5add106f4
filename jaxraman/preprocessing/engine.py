"""Running the steps' kernels: inside a caller's JAX program, or on NumPy arrays a chunk at a time."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxraman._runtime.blocks import map_rows
from jaxraman._runtime.placement import on_accelerator
from jaxraman._runtime.threads import cores, workers
from jaxraman.preprocessing.recurrence import LANES, own_cpu_program

# A kernel maps (points, spectra) to the same layout, so that a recurrence along the axis is a vector
# operation across spectra. It is a jax.tree_util.Partial of a module-level function: its settings are traced,
# and every instance, fold and value of `lam` shares one compilation. It must be accurate in float32 too.
Kernel = Callable[[jax.Array], jax.Array]


@jax.tree_util.register_static
class Fixed(int):
    """A kernel's whole-number setting that is compiled in, and not traced."""


@jax.tree_util.register_static
class Uneven(Fixed):
    """The most iterations of a kernel that calls `iterate_in_turn`, and so gets whole chunks, not tiles."""


_ROWS_A_TASK = 128
_COMPILED: set[Hashable] = set()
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
        """The processed rows, for use inside `jax.jit`, `vmap`, `grad` and `jax.export`.

        The arithmetic is in float32, unless JAX's x64 mode is on.
        """
        rows = jnp.asarray(rows, jnp.result_type(rows, jnp.float32))
        if rows.ndim == 1:  # as under `vmap` over spectra
            return self(rows[None])[0]
        # JAX remembers the precision at which it first traced a NumPy array, so it gets copies.
        kernels = jax.tree.map(
            lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, self.kernels
        )
        return _on_rows(kernels, rows) if kernels else rows

    def run(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The same from NumPy to NumPy, computed in float64: float64 if `rows` are, and otherwise float32."""
        rows = rows.astype(np.result_type(rows.dtype, np.float32), copy=False)
        if not self.kernels:
            return rows
        if _on_gpu():
            size = max(1 << (len(rows) - 1).bit_length(), _SMALLEST_GPU_CHUNK)
            with jax.enable_x64(True):
                return map_rows(partial(_on_rows, self.kernels), rows, [size])
        if len(rows) <= _ROWS_A_TASK:
            return _run_on_cpu(self.kernels, rows)
        tasks = np.split(rows, range(_ROWS_A_TASK, len(rows), _ROWS_A_TASK))
        with workers(len(tasks)) as each:
            return np.concatenate(list(each(partial(_run_on_cpu, self.kernels), tasks)))


def device_sized(blocks: Iterator[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """`blocks` of rows, joined into larger ones if the device gains by it."""
    for block in blocks:
        yield np.concatenate([block, *islice(blocks, _BLOCKS_A_GPU_CHUNK - 1)]) if _on_gpu() else block


def _on_gpu() -> bool:
    """A TPU has no float64, so its host's CPU does the work."""
    return on_accelerator() and jax.default_backend() != "tpu"


def _through(kernels: Sequence[Kernel], rows: jax.Array) -> jax.Array:
    columns = rows.T.astype(float)
    with jax.default_matmul_precision("highest"):  # an accelerator would round float32 to three digits
        for kernel in kernels:
            columns = kernel(columns)
    return columns.T.astype(rows.dtype)


_on_rows = jax.jit(_through)


def _run_on_cpu(kernels: Sequence[Kernel], rows: NDArray[Any]) -> NDArray[Any]:
    def through(chunk: Any) -> Any:
        _compile_side_by_side(kernels, chunk)
        # A program a kernel, not a recipe, so that recipes share the compilations of the steps they share.
        for kernel in kernels:
            chunk = _by_tiles(kernel, chunk, len(rows))
        return chunk

    with _float64_on_cpu():
        return map_rows(through, rows, (1, _ROWS_A_TASK))


def _compile_side_by_side(kernels: Sequence[Kernel], chunk: NDArray[Any]) -> None:
    """Run the kernels once on nothing, a core each, since compiling takes far longer than a small set."""
    key = jax.tree.structure(kernels), chunk.shape, chunk.dtype
    if len(kernels) < 2 or key in _COMPILED or cores() == 1:
        return
    _COMPILED.add(key)

    def compiled(kernel: Kernel, chunk: NDArray[Any]) -> None:
        with _float64_on_cpu():
            _by_tiles(kernel, chunk, 0)

    def chunks(chunk: NDArray[Any]) -> Iterator[NDArray[Any]]:
        for kernel in kernels:
            following = _by_tiles.eval_shape(kernel, chunk, 0)
            yield chunk
            chunk = np.zeros(following.shape, following.dtype)

    with workers(len(kernels)) as each:
        list(each(compiled, kernels, chunks(chunk)))


@contextmanager
def _float64_on_cpu() -> Iterator[None]:
    with jax.enable_x64(True), jax.default_device("cpu"):  # both hold for this thread only
        yield


def _is_uneven(node: Any) -> bool:
    return isinstance(node, Uneven)


@partial(jax.jit, compiler_options=_CPU_OPTIONS)
def _by_tiles(kernel: Kernel, chunk: jax.Array, filled: int) -> jax.Array:
    """The kernel on as many tiles of `chunk` as hold its first `filled` rows; the rest is padding."""

    @jax.jit
    def on_tile(rows: jax.Array) -> jax.Array:
        with own_cpu_program():
            return _through([kernel], rows)

    if len(chunk) == 1:
        return on_tile(chunk)
    if any(map(_is_uneven, jax.tree.leaves(kernel, _is_uneven))):  # Padding of zeros settles at once.
        return on_tile(jnp.where(jnp.arange(len(chunk))[:, None] < filled, chunk, 0))
    tiles = chunk.reshape(-1, LANES, chunk.shape[1])

    def fill(index: jax.Array, result: jax.Array) -> jax.Array:
        tile = jax.lax.dynamic_index_in_dim(tiles, index, keepdims=False, allow_negative_indices=False)
        return jax.lax.dynamic_update_index_in_dim(
            result, on_tile(tile), index, 0, allow_negative_indices=False
        )

    points = jax.eval_shape(on_tile, tiles[0]).shape[1]
    empty = jnp.zeros((*tiles.shape[:2], points), chunk.dtype)
    return jax.lax.fori_loop(0, -(-filled // LANES), fill, empty).reshape(-1, points)

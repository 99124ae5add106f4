"""What a run of benchmarks is given: its data, and whether it is only a smoke test."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple


class Options(NamedTuple):
    """Every benchmark takes these first.

    Attributes:
        data: an .npz set or a folder of them; None for simulated spectra.
        raw: the names of the sets that still have spikes and a background.
        released: a checkout of an earlier release, to time commands against.
        smoke: run on the least data and steps, with an accelerator's choices even on a CPU.
    """

    data: Path | None = None
    raw: tuple[str, ...] = ()
    released: Path | None = None
    smoke: bool = False

    def size[T](self, full: T, smoke: T) -> T:
        return smoke if self.smoke else full

    @contextmanager
    def placement(self) -> Iterator[None]:
        """Where jaxraman's work goes, in any process."""
        from jaxraman._runtime.placement import as_accelerator

        with as_accelerator() if self.smoke else nullcontext():
            yield

"""Instrument files that have no reader. They are spectra, so a folder must not pass over them."""

from pathlib import Path

from jaxraman.errors import ReadError
from jaxraman.io.block import Block
from jaxraman.io.options import Options


def read(path: Path, options: Options) -> list[Block]:
    raise ReadError(f"there is no reader for {path.suffix} files; export it as text from its own software.")

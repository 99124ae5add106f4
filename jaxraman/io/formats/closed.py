"""Instrument files that have no reader. They are spectra, so a folder must not pass over them."""

from pathlib import Path

from jaxraman.io.block import Block
from jaxraman.io.formats.binary import unreadable
from jaxraman.io.options import Options


def read(path: Path, options: Options) -> list[Block]:
    raise unreadable(f"there is no reader for {path.suffix} files")

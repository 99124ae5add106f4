"""One NumPy array, memory-mapped when it is large."""

from pathlib import Path

import numpy as np

from jaxraman.io.block import Block
from jaxraman.io.matrices import matrix_block
from jaxraman.io.options import Options

# A mapping holds its file open, and a folder may have more small files than a process may open.
_MAPPED_FROM_BYTES = 2**22


def read(path: Path, options: Options) -> list[Block]:
    array = np.lib.format.open_memmap(path, "r")
    return [matrix_block(array if array.nbytes >= _MAPPED_FROM_BYTES else np.array(array), None, options)]

"""Optional dependencies."""

import importlib
from types import ModuleType

from jaxraman.errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra provides it; `purpose` reads like "Reading .wdf files"."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra: run pip install \".[{extra}]\" in the jaxraman checkout."
        ) from error

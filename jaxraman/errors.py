"""The errors that jaxraman raises on purpose. Each message is one sentence that names the cause."""

from collections.abc import Iterable


class JaxramanError(Exception):
    """The base of every error below; the command line prints these without a traceback."""


class InputError(JaxramanError, ValueError):
    """The spectra, labels or settings cannot be used as given."""


class ReadError(InputError):
    """A file of spectra is damaged, ambiguous or of an unknown kind."""


class ModelFileError(InputError):
    """A model file is damaged, or was written by a newer jaxraman."""


class TrainingError(JaxramanError, RuntimeError):
    """A fit diverged or ran out of device memory."""


class MissingExtraError(JaxramanError, ImportError):
    """An optional dependency is not installed."""


class JaxramanWarning(UserWarning):
    """Something that the user should know, such as spectra having been resampled."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the host or a device ran out of memory. XLA says so in a RuntimeError or a ValueError."""
    text = str(error).lower() if isinstance(error, RuntimeError | ValueError) else ""
    return isinstance(error, MemoryError) or "resource_exhausted" in text or "out of memory" in text


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items for a message, such as ``"3, 7, 9 and 12 more"``."""
    words = [str(item) for item in items]
    shown = ", ".join(words[:most])
    return f"{shown} and {len(words) - most} more" if len(words) > most else shown

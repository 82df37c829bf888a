"""The errors and warnings that kohonet raises on purpose. Each message names the cause and the remedy."""

import contextlib
import os
import warnings
from pathlib import Path

# A context manager that decorates a method puts a frame of contextlib between it and its caller.
_OWN_FRAMES = (f"{Path(__file__).parent}{os.sep}", str(Path(contextlib.__file__).with_suffix("")))


class KohonetError(Exception):
    """A mistake that the user can mend. The command line prints it without a traceback."""


class ParameterError(KohonetError, ValueError):
    """A setting has a value that cannot be used."""


class DataError(KohonetError, ValueError):
    """The rows, or the file that holds them, cannot be used."""


class ModelFileError(KohonetError, ValueError):
    """A model cannot be written to a file, or read from one."""


class MissingExtraError(KohonetError, ImportError):
    """An optional dependency is not installed."""


class KohonetWarning(UserWarning):
    """Something about a result that its user should know."""


def warn(message: str) -> None:
    """Give a KohonetWarning from the line of the user's program that called kohonet."""
    warnings.warn(message, KohonetWarning, skip_file_prefixes=_OWN_FRAMES)

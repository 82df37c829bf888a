"""The errors and warnings that kohonet raises on purpose. Each message names the cause and the remedy."""

import os
import warnings
from pathlib import Path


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
    warnings.warn(message, KohonetWarning, skip_file_prefixes=(f"{Path(__file__).parent}{os.sep}",))

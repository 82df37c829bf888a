"""What goes into a reader, and what comes out."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from kohonet.checks import check_count, check_number
from kohonet.errors import ParameterError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class ReadOptions:
    """Overrides of what the readers guess. `read_table` describes them."""

    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    compensate: bool = False
    arcsinh: float | None = None
    batch_cells: int | None = None  # about how many cells a batch may have; None for no bound

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(self.separator) != 1 or not self.separator.isascii() or self.separator in '"\r\n':
                raise ParameterError(f"separator must be one ASCII character, or 'tab'; got {self.separator!r}.")
        if self.header not in (None, True, False) or type(self.header) is int:
            raise ParameterError(f"header must be True or False (skip_rows says where it is); got {self.header!r}.")
        for name in ("skip_rows", "skip_footer"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), minimum=0)
        if self.arcsinh is not None:
            check_number("arcsinh (the cofactor)", self.arcsinh, above=True)

    def batch_rows(self, n_rows: int, n_columns: int) -> int:
        return max(self.batch_cells // max(n_columns, 1) if self.batch_cells else n_rows, 1)


@dataclass
class Cells:
    """The cells of a file, or of a batch of its rows.

    Attributes
    ----------
    frame : polars.DataFrame
        The cells as typed: text from a CSV file or a workbook, the stored types from other formats.
    source : Path
    guesses : list of str
        What was guessed about the file, each with its override.
    warnings : list of str
        What was left out, and what else a user should know.
    carried : tuple of str
        Columns that the format says are no measurements.
    """

    frame: pl.DataFrame
    source: Path
    guesses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    carried: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        return self.guesses + self.warnings

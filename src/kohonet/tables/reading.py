"""Reading a table from a file: the one path for the library and the command line."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from kohonet.errors import DataError, ParameterError, warn
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.converting import convert_text
from kohonet.tables.formats.arrays import read_npy, read_parquet
from kohonet.tables.formats.delimited import read_delimited
from kohonet.tables.formats.fcs import read_fcs
from kohonet.tables.formats.som_pak import read_dat
from kohonet.tables.formats.workbook import read_workbook
from kohonet.tables.parallel import check_process
from kohonet.tables.schema import Names

_READERS = {
    "delimited": read_delimited,
    "dat": read_dat,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "npy": read_npy,
    "fcs": read_fcs,
}
SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".dat": "dat",
    ".npy": "npy",
    ".fcs": "fcs",
}
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1\x15": "parquet", b"\x93NUMPY": "npy", b"FCS2.": "fcs", b"FCS3.": "fcs"}
_FOREIGN = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Excel file",
    (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"SQLite format", b"ARROW1", b"\x89HDF"): "in a format that is not read",
    (b"BZh91", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "packed with something other than gzip",
    (b'{"', b'[{"', b"[\n", b"{\n", b"<?xml", b"<!DOCTYPE", b"<html"): "JSON, XML or HTML",
}
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error)
_ODD_ARCHIVE = (EOFError, NotImplementedError, UnicodeDecodeError)


def read_table(
    path: str | os.PathLike[str],
    *,
    decimal: str | None = None,
    date_order: str | None = None,
    categorical: Names = (),
    numeric: Names = (),
    **overrides: Any,
) -> pl.DataFrame:
    """Read a table as people save it, with numbers and dates as such and gaps as nulls.

    Rows that are left out, and stray words in a column of numbers, are reported as a `KohonetWarning`.

    Parameters
    ----------
    path : str or path
        A CSV or TSV file (also gzipped), or an xlsx, Parquet, ``.npy``, FCS or SOM_PAK ``.dat`` file.
    decimal : {".", ","}, optional
        How to read a number such as 1,234, where the other cells do not show it.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read a date such as 01/02/2024, where the other cells do not show it.
    categorical, numeric : list of str, optional
        Columns to read as categories, or as numbers, whatever they look like.
    **overrides
        ``separator`` and ``encoding`` of a text file; ``sheet`` of a workbook, by name or by number from 1;
        ``header`` (True or False); ``skip_rows`` above the header and ``skip_footer`` below the data;
        for FCS, ``compensate`` (True applies the file's spillover matrix) and ``arcsinh`` (the cofactor).

    Returns
    -------
    polars.DataFrame
    """
    cells = read_cells(path, **overrides)
    frame, notes = convert_text(cells.frame, categorical, numeric, decimal, date_order)
    for note in cells.warnings + notes:
        warn(f"{cells.source.name}: {note}")
    return frame


def read_cells(path: str | os.PathLike[str], **overrides: Any) -> Cells:
    """The cells of a whole file as they were typed, with a note on each guess."""
    batches = list(read_batches(Path(path).expanduser(), ReadOptions(**overrides)))
    if not any(batch.frame.height for batch in batches):
        raise DataError(f"Cannot read {path}. It has no rows of data.")
    frame = pl.concat([batch.frame for batch in batches], how="diagonal") if len(batches) > 1 else batches[0].frame
    guesses = [guess for batch in batches for guess in batch.guesses]
    cautions = [warning for batch in batches for warning in batch.warnings]
    return Cells(frame, batches[0].source, guesses, cautions, batches[0].carried)


def read_batches(path: Path, options: ReadOptions) -> Iterator[Cells]:
    """The cells of a file, in one batch or more."""
    check_process()
    with naming(path):
        kind = find_format(path)
        if kind != "fcs" and (options.compensate or options.arcsinh):
            raise ParameterError(f"compensate and arcsinh are for FCS files, which {path.name} is not.")
        yield from _READERS[kind](path, options)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a file into a DataError that names it."""
    try:
        yield
    except DataError as error:
        raise DataError(f"Cannot read {path}. {error}") from error
    except (*_DAMAGE, *_ODD_ARCHIVE) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"Cannot read {path}. It is damaged or cut short ({reason}).") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}. {error.strerror or error}.") from error


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def find_format(path: Path) -> str:
    """The format that a file's first bytes show, or else its name."""
    if path.exists() and not path.is_file():
        raise DataError("It is a folder or a pipe, not a file.")
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise DataError("It is empty: it has no rows.")
    for signatures, what in _FOREIGN.items():
        if start.startswith(signatures):
            raise DataError(f"It is {what}. Save it as CSV, xlsx or Parquet.")
    by_content = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
    return next(by_content, SUFFIXES.get(suffix_of(path), "delimited"))

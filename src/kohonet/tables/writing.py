"""Writing tables as CSV, Parquet or xlsx, so that a spreadsheet runs none of their text as a formula."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from kohonet.checks import check_choice, require
from kohonet.errors import DataError, ParameterError
from kohonet.tables.frames import as_text
from kohonet.tables.limits import SHEET_CELL_LENGTH, SHEET_COLUMNS, SHEET_ROWS
from kohonet.tables.numerals import parse_numbers
from kohonet.tables.parallel import map_parts
from kohonet.tables.wide import stacks
from kohonet.tables.words import distinct_names

FORMATS = ("csv", "parquet", "xlsx")
Destination = Path | IO[bytes]

_FORMULA_START = r"^(?:[\t\r]|\s*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"
_MAY_START_FORMULA = np.isin(np.arange(256), list(b"-+=@ \t\r\n\v\f\xc2\xe2\xe3\xef"))  # by first UTF-8 byte


def format_of(path: Path) -> str:
    """The format that a file's name asks for. A name with no ending gets CSV."""
    ending = path.suffix.lower().removeprefix(".") or "csv"
    if ending not in (*FORMATS, "txt"):
        raise ParameterError(f"Cannot write {path.name}: the name must end in .csv, .parquet or .xlsx.")
    return "csv" if ending == "txt" else ending


def write_table(frame: pl.DataFrame, destination: Destination, format: str = "csv") -> None:
    write_batches([frame], destination, format)


def write_batches(batches: Iterable[pl.DataFrame], destination: Destination, format: str = "csv") -> None:
    """Write one or more frames with the same columns as one table, holding only a few of them at a time."""
    check_choice("format", format, FORMATS)
    write = {"csv": _write_csv, "parquet": _write_parquet, "xlsx": _write_xlsx}[format]
    batches = iter(batches)
    first = next(batches)
    with destination.open("wb") if isinstance(destination, Path) else nullcontext(destination) as file:
        write(first.schema, chain([first], batches), file)


def defuse(cells: pl.Series) -> pl.Series:
    """Text with an apostrophe before each cell that a spreadsheet would run. Numbers and a lone sign need none."""
    first_bytes = cells.cast(pl.Binary).bin.get(0, null_on_oob=True).fill_null(ord("0")).to_numpy()
    rows = pl.Series(np.flatnonzero(_MAY_START_FORMULA[first_bytes]))
    for is_risky in (_is_no_plain_number, _starts_formula, _is_no_number):  # the quickest test first
        if rows.is_empty():
            return cells
        rows = rows.filter(is_risky(cells.gather(rows)))
    return cells.clone().scatter(rows, "'" + cells.gather(rows)) if len(rows) else cells


def _is_no_plain_number(cells: pl.Series) -> pl.Series:
    return ~cells.str.contains("^-[0-9]+[.,]?[0-9]*$")


def _starts_formula(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_FORMULA_START) & ~cells.str.contains("^ *[-+]+ *$")


def _is_no_number(cells: pl.Series) -> pl.Series:
    return ~parse_numbers(cells).is_finite().fill_null(False)


def _is_native(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)


def _write_csv(schema: pl.Schema, batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    names = distinct_names(defuse(pl.Series(schema.names(), dtype=pl.String)))
    for index, batch in enumerate(batches):
        columns = {cells.name: cells if _is_native(cells) else as_text(cells) for cells in batch}
        texts = [cells for cells in columns.values() if cells.dtype == pl.String]
        for changed in map_parts(_defuse_stack, list(stacks(texts)), batch.height):
            columns |= changed
        pl.DataFrame(dict(zip(names, columns.values(), strict=True))).write_csv(file, include_header=index == 0)


def _defuse_stack(stack: tuple[Sequence[pl.Series], pl.Series]) -> dict[str, pl.Series]:
    group, cells = stack
    safe = defuse(cells)
    return {} if safe is cells else {old.name: safe.slice(at * len(old), len(old)) for at, old in enumerate(group)}


def _write_parquet(schema: pl.Schema, batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    failures: list[BaseException] = []

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        try:
            yield from batches
        except BaseException as error:  # polars would wrap it in an error of its own
            failures.append(error)

    register_io_source(source, schema=schema).sink_parquet(file)
    if failures:
        raise failures[0]


def _write_xlsx(schema: pl.Schema, batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    settings = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    settings |= {"nan_inf_to_errors": True, "remove_timezone": True}
    packed = io.BytesIO()  # xlsxwriter would leave its zip open if the disk filled under it
    with require("xlsxwriter", "xlsx").Workbook(packed, settings) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *arguments: sheet.write_string(*arguments))  # even for {=1+1}
        sheet.freeze_panes(1, 0)
        spellings = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {dtype: book.add_format({"num_format": spelling}) for dtype, spelling in spellings.items()}
        sheet.write_row(0, 0, schema.names())
        n_rows = 1
        for batch in batches:
            columns = [_for_sheet(cells) for cells in batch]
            _check_fits_sheet(n_rows + batch.height, columns)
            column_styles = [styles.get(cells.dtype.base_type()) for cells in columns]
            for row in zip(*columns, strict=True):
                for position, cell in enumerate(row):
                    if cell is not None:
                        sheet.write(n_rows, position, cell, column_styles[position])
                n_rows += 1
    file.write(packed.getbuffer())


def _for_sheet(cells: pl.Series) -> Any:
    """A column as the values to write. Text that a sheet would show unchanged as a number becomes one."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 1e15).any():  # a sheet keeps 15 digits
        return as_text(cells)
    if _is_native(cells):
        return cells
    text = as_text(cells)
    is_plain = text.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$")
    return text.cast(pl.Float64) if is_plain.all() else text


def _check_fits_sheet(n_rows: int, columns: list[pl.Series]) -> None:
    too_long = any((cells.str.len_chars() > SHEET_CELL_LENGTH).any() for cells in columns if cells.dtype == pl.String)
    if n_rows > SHEET_ROWS or len(columns) > SHEET_COLUMNS or too_long:
        raise DataError(
            f"A sheet holds {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} columns and {SHEET_CELL_LENGTH:,} characters in "
            "a cell, and this table has more. Write it as CSV or Parquet."
        )

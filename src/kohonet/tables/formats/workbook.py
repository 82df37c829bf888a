"""Excel workbooks. A sheet becomes a grid of text, which is then read like a CSV file."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.formats.merges import Spans, fill_down, merged_rows
from kohonet.tables.formats.workbook_size import check_size
from kohonet.tables.header import HEAD_ROWS, column_names, find_header
from kohonet.tables.tidying import tidy
from kohonet.tables.words import match_names, quoted


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Cells]:
    check_size(path)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(book, options.sheet)
        grid = _load_text(book, sheet, merged_rows(path, book.sheet_names.index(sheet)))
    except fastexcel.FastExcelError as error:
        raise DataError(f"It is damaged, or is no workbook ({str(error).splitlines()[0]}).") from error
    head = grid.head((options.skip_rows or 0) + HEAD_ROWS).fill_null("")
    header = find_header([list(row) for row in head.iter_rows()], options)
    if options.sheet is None and len(book.sheet_names) > 1:
        header.guesses.append(f"Read the sheet {sheet!r} of {quoted(book.sheet_names, 10)}; see --sheet.")
    grid.columns = column_names(header, grid.width)
    return tidy([grid.slice(header.n_above)], header, path, options)


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if name := (numbered | match_names([str(wanted)], names)).get(str(wanted)):
            return name
        raise DataError(f"It has no sheet {wanted!r}. Give one of {quoted(names, 20)}, or its number from 1.")
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    sizes = {sheet.name: sheet.height * (sheet.width - 0.9) for sheet in sheets if sheet.visible == "visible"}
    if not sizes:
        raise DataError(f"It has no visible sheet. Give --sheet with one of {quoted(names, 20)}.")
    # The first sheet, unless that is a cover or notes before a far larger table.
    return next(name for name, size in sizes.items() if 10 * size >= max(sizes.values()) or max(sizes.values()) <= 0)


def _load_text(book: fastexcel.ExcelReader, sheet: str, merged: dict[int, Spans]) -> pl.DataFrame:
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
    if texts.width == 0:
        raise DataError(f"Its sheet {sheet!r} is empty: it has no rows.")
    numbers = book.load_sheet(sheet, header_row=None, dtypes="float").to_polars()
    columns = enumerate(texts.to_polars(), texts.selected_columns[0].absolute_index)
    filled = (fill_down(cells, merged.get(at, [])).tail(numbers.height) for at, cells in columns)
    return pl.DataFrame([_mend(*pair) for pair in zip(filled, numbers, strict=True)])


def _mend(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel's text has numbers cut to nine decimals, so that 1e-12 is 0, and gives every date a time of day."""
    was_cut = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    if was_cut.any():
        texts = texts.scatter(was_cut.arg_true(), numbers.filter(was_cut).cast(pl.String))
    moments = texts.filter(texts.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:"))
    if moments.is_empty():
        return texts
    if moments.str.ends_with(" 00:00:00").all():
        texts = texts.str.strip_suffix(" 00:00:00")
    return texts.str.strip_prefix("1899-12-31 ")

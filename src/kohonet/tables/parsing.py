"""Reading the cells of a table as the numbers, dates and categories that its columns are known to be."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from kohonet.errors import DataError
from kohonet.tables import dates
from kohonet.tables.categories import OTHER, parse_categories
from kohonet.tables.columns import Column
from kohonet.tables.frames import as_text, spread
from kohonet.tables.inference import typed_numbers
from kohonet.tables.numerals import (
    OTHER_MARK,
    find_marks,
    find_unit,
    mark_in,
    parse_numbers,
    sets_off_thousands,
    without_unit,
)
from kohonet.tables.words import MISSING_AMONG_NUMBERS, counted, fold, quoted

Pairs = list[tuple[Column, pl.Series]]

REMEDIES = {  # for each kind of column that has rival spellings
    "number": "Give the decimal mark: --decimal . or --decimal , (decimal= in Python).",
    "date": "Give --date-order dmy, mdy or ymd (date_order= in Python).",
}


class Clue(NamedTuple):
    """What some rows tell of a column's decimal mark or date order."""

    shown: str | None = None  # by a cell that can be read in one way only
    doubtful: str | None = None  # otherwise, a cell that can be read in two
    usual: str | None = None  # for a cell such as that
    common: str | None = None  # to the columns of its kind


def find_clues(kind: str, pairs: Pairs) -> list[Clue]:
    if kind == "date":
        orders = [dates.find_order(cells) for _, cells in pairs]
        common = _agreed([order for order, _ in orders])
        # Those who write dots put the day first.
        return [Clue(order, cell, "dmy" if "." in (cell or "") else None, common) for order, cell in orders]
    found = [find_marks(cells) for _, cells in pairs]
    shown = [marks.decimal for marks in found]
    implied = (
        OTHER_MARK[mark_in(marks.doubtful)]
        for (_, cells), marks in zip(pairs, found, strict=True)
        if marks.doubtful and sets_off_thousands(cells, mark_in(marks.doubtful))
    )
    common = _agreed(shown if any(shown) else list(implied))
    return [Clue(*marks, None, common) for marks in found]


def settle_spellings(pairs: Pairs, decimal: str | None, date_order: str | None, *, is_new: bool) -> list[Column]:
    """The columns, each with the decimal mark or date order in which these cells are to be read.

    A column's own cells decide if they can. Then comes the user's choice; then the column's record, unless other
    columns show that the table has been saved in another spelling; then what those others show. With `is_new`,
    the columns have no record yet.
    """
    settled = {column.name: column for column, _ in pairs}
    settled |= {column.name: column for column in _settle_decimals(_as_text("number", pairs), decimal, is_new)}
    settled |= {column.name: column for column in _settle_date_orders(_as_text("date", pairs), date_order)}
    return list(settled.values())


def parse_column(column: Column, cells: pl.Series, notes: list[str]) -> pl.Series:
    """The cells as Float64, Datetime or Enum, null for gaps. What could not be read is added to `notes`."""
    if column.kind == "category":
        return _parse_categories(column, as_text(cells.fill_nan(None) if cells.dtype.is_float() else cells), notes)
    if cells.dtype in (pl.Date, pl.Datetime):
        if column.kind == "number":
            raise DataError(f"Column {column.name!r} holds dates, where numbers were expected.")
        return cells
    if _is_text(cells):
        cells = as_text(cells)
        values = _parse_numbers(column, cells) if column.kind == "number" else _parse_dates(column, cells)
        notes += _doubts(column, cells, values)
    else:
        values = typed_numbers(cells) if column.kind == "number" else dates.from_numbers(typed_numbers(cells))
    if values.null_count() > cells.null_count():
        _note_strays(column, cells, values, notes)
    return values


def _is_text(cells: pl.Series) -> bool:
    return not (cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype in (pl.Boolean, pl.Null))


def _as_text(kind: str, pairs: Pairs) -> Pairs:
    return [(column, as_text(cells)) for column, cells in pairs if column.kind == kind and _is_text(cells)]


def _agreed(shown: list[str | None]) -> str | None:
    """The spelling on which the columns that show one agree."""
    spellings = set(filter(None, shown))
    return spellings.pop() if len(spellings) == 1 else None


def _is_respelled(shown: list[str | None], recorded: list[str | None]) -> bool:
    return any(now and before and now != before for now, before in zip(shown, recorded, strict=True))


def _settle_decimals(pairs: Pairs, chosen: str | None, is_new: bool) -> Iterator[Column]:
    clues = find_clues("number", pairs)
    respelled = _is_respelled([clue.shown for clue in clues], [column.decimal for column, _ in pairs])
    for (column, cells), (decimal, doubtful, _, common) in zip(pairs, clues, strict=True):
        settled = with_signs(column, cells, doubtful)
        if doubtful:
            mark = mark_in(doubtful)
            recorded = column.decimal if mark in column.signs and not respelled else None
            if not (chosen or common) and (is_new or "?" in column.signs):
                settled = replace(settled, signs=f"{settled.signs}?")
            if not (chosen or recorded or common or is_new):
                _check_point_fits(column, cells, doubtful)
            decimal = chosen or recorded or common or "."
            settled = replace(settled, whole=decimal != mark) if is_new else settled
        yield replace(settled, decimal=decimal)


def _check_point_fits(column: Column, cells: pl.Series, doubtful: str) -> None:
    """The point is the usual decimal mark. Where it would go against what a column held, there is no telling."""
    is_unlike = not column.whole if "," in doubtful else column.whole and cells.str.contains(r"\.0*[1-9]").any()
    if column.decimal or is_unlike:
        raise DataError(
            f"In column {column.name!r}, {doubtful!r} is ambiguous, and is not written as in the training rows. "
            f"{REMEDIES['number']}"
        )


def with_signs(column: Column, cells: pl.Series, doubtful: str | None = None) -> Column:
    """A column of numbers, with the signs and the unit that its cells have."""
    sample = spread(cells)
    seen = set(sample.filter(sample.str.contains("[0-9]")).str.join().item() + (doubtful or ""))
    currencies = sorted(sign for sign in seen if unicodedata.category(sign) == "Sc")
    signs = "".join(sign for sign in [*".,%", *currencies] if sign in seen)
    return replace(column, signs=signs, unit=column.unit or find_unit(sample))


def _settle_date_orders(pairs: Pairs, chosen: str | None) -> Iterator[Column]:
    clues = find_clues("date", pairs)
    respelled = _is_respelled([clue.shown for clue in clues], [column.date_order for column, _ in pairs])
    for (column, _), (order, doubtful, usual, common) in zip(pairs, clues, strict=True):
        if doubtful:
            order = chosen or usual or (None if respelled else column.date_order) or common
        if doubtful and order is None:
            raise DataError(
                f"In column {column.name!r}, the date {doubtful!r} is ambiguous: no cell shows whether the day, the "
                f"month or the year comes first. {REMEDIES['date']}"
            )
        yield replace(column, date_order=order)


def _parse_numbers(column: Column, cells: pl.Series) -> pl.Series:
    return parse_numbers(without_unit(cells, column.unit), column.decimal or ".")


def _parse_dates(column: Column, cells: pl.Series) -> pl.Series:
    moments = dates.parse_dates(cells, column.date_order or "dmy")
    if moments.null_count() == cells.null_count():
        return moments
    return moments.fill_null(dates.from_numbers(parse_numbers(cells.set(moments.is_not_null(), None))))


def _doubts(column: Column, cells: pl.Series, values: pl.Series) -> Iterator[str]:
    """A note on each way in which the numbers may not mean what they were read as."""
    if "?" in column.signs:
        guess = "1,234 was read as 1234" if "," in column.signs else "1.234 was read with a decimal point"
        yield f"Column {column.name!r} is ambiguous: no cell shows its decimal mark, so {guess}. {REMEDIES['number']}"
    if len(column.currencies) > 1:
        yield f"Column {column.name!r} mixes {' and '.join(column.currencies)}, which were not converted."
    if "%" in column.signs and (values.filter(~cells.str.contains("%")).abs() > 1).any():
        yield f"Column {column.name!r} is ambiguous: 5% was read as 0.05, but a bare 5 as 5. Write its cells alike."


def _note_strays(column: Column, cells: pl.Series, values: pl.Series, notes: list[str]) -> None:
    unread = as_text(cells.filter(values.is_null())).drop_nulls()
    strays = [cell for cell in unread.unique(maintain_order=True) if fold(cell) not in MISSING_AMONG_NUMBERS]
    if strays:
        n_strays = int(unread.is_in(strays).sum())
        message = f"Column {column.name!r}: {counted(n_strays, 'cell')} with no {column.kind} ({quoted(strays)})"
        if n_strays >= 20 and values.count() == 0 and len(strays) > 3:
            raise DataError(f"{message}, and none with one. Check that this is the right column.")
        notes.append(f"{message}, treated as missing.")


def _parse_categories(column: Column, cells: pl.Series, notes: list[str]) -> pl.Series:
    values, unknown = parse_categories(cells, column.categories)
    if unknown:
        fate = f"pooled as {OTHER}" if OTHER in column.categories else "treated as missing"
        notes.append(
            f"Column {column.name!r}: {counted(int(cells.is_in(unknown).sum()), 'cell')} in categories unseen or "
            f"rare in training ({quoted(unknown)}), {fate}."
        )
    return values

"""Turning columns of text into the types that a user of the frame expects."""

import math

import polars as pl

from kohonet.tables.categories import missing_words
from kohonet.tables.columns import Column
from kohonet.tables.dates import MICROSECONDS_A_DAY
from kohonet.tables.frames import as_text, spread
from kohonet.tables.inference import text_kind
from kohonet.tables.parallel import map_parts
from kohonet.tables.parsing import parse_column, settle_spellings
from kohonet.tables.schema import Names, Parsed, assign, check_spellings
from kohonet.tables.wide import plain_numbers
from kohonet.tables.words import MISSING_WORDS, fold

_MEASURES = ("number", "date")


def convert_text(
    frame: pl.DataFrame, categorical: Names, numeric: Names, decimal: str | None, date_order: str | None
) -> Parsed:
    """The frame with its text read as a schema would read it, but with nothing pooled and no column left out."""
    check_spellings(decimal, date_order)
    declared = assign(frame, categorical=(categorical, "category"), numeric=(numeric, "number"))
    plain = plain_numbers([cells for cells in frame if cells.name not in declared], decimal)
    converted = {cells.name: cells for cells in frame}
    texts = [cells for cells in frame if cells.dtype == pl.String and cells.name not in plain.columns]
    guesses = map_parts(lambda cells: text_kind(cells.drop_nulls()), texts, frame.height)
    kinds = {cells.name: kind for cells, kind in zip(texts, guesses, strict=True)} | declared
    pairs = [(Column(name, kind, "trained"), converted[name]) for name, kind in kinds.items() if kind in _MEASURES]
    notes: list[str] = []
    for column in settle_spellings(pairs, plain.decimal, date_order, is_new=True):
        cells = converted[column.name]
        values = parse_column(column, cells, notes)
        converted[column.name] = _narrow_dates(values) if column.kind == "date" else _narrow_numbers(values, cells)
    converted |= {name: _narrow_numbers(numbers, converted[name]) for name, numbers in plain.columns.items()}
    for name, kind in kinds.items():
        if kind not in _MEASURES:
            words = _clean_words(as_text(converted[name]))
            converted[name] = words.cast(pl.Categorical) if kind == "category" else words
    return Parsed(pl.DataFrame(converted), notes)


def _narrow_dates(moments: pl.Series) -> pl.Series:
    return moments.cast(pl.Date) if (moments.dt.epoch("us") % MICROSECONDS_A_DAY == 0).all() else moments


def _narrow_numbers(numbers: pl.Series, cells: pl.Series) -> pl.Series:
    """Int64 if the cells are plain integers. Longer ones than that holds are keys, which stay text."""
    if math.isnan(numbers.sum()):
        numbers = numbers.fill_nan(None)
    if cells.dtype != pl.String or any(number % 1 for number in numbers.head(20).to_list() if number):
        return numbers
    integers = cells.cast(pl.Int64, strict=False)
    if integers.null_count() > numbers.null_count():
        integers = cells.str.strip_chars().cast(pl.Int64, strict=False)
    if integers.null_count() == numbers.null_count():
        return integers
    return cells if cells.str.contains(r"^[0-9]{19,}$").all() else numbers


def _clean_words(cells: pl.Series) -> pl.Series:
    """Without padding, and with null for the words that mean a gap."""
    cells = cells.str.strip_chars()
    short = cells.filter(cells.str.len_bytes() <= 12).unique()
    suspects = short.filter(~short.str.contains("[1-9]")).to_list()
    if not any(fold(cell) in MISSING_WORDS for cell in suspects):
        return cells
    missing = missing_words([*suspects, *spread(cells.drop_nulls()).unique()])
    if all(fold(cell) in MISSING_WORDS for cell in cells.drop_nulls().unique().head(50)) and len(cells) < 5:
        missing -= {"na"}  # too few rows to tell it from a code, so a model's record must decide
    return cells.set(cells.is_in([cell for cell in suspects if fold(cell) in missing]), None)

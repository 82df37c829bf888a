"""Shortcuts for wide tables, where calling polars for each column would cost more than the work itself."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from kohonet.tables.numerals import cast_numbers, find_marks

_MANY_COLUMNS = 50
_STACK_CELLS = 500_000
_CODE_OR_KEY = "^0[0-9]|^[0-9]{16}"


class PlainNumbers(NamedTuple):
    columns: dict[str, pl.Series]
    decimal: str | None


def stacks(columns: Sequence[pl.Series]) -> Iterator[tuple[Sequence[pl.Series], pl.Series]]:
    """Groups of columns of one length and type, each with all its cells end to end."""
    step = max(_STACK_CELLS // max(len(columns[0]), 1), 1) if columns else 1
    for start in range(0, len(columns), step):
        group = columns[start : start + step]
        yield group, pl.concat(group, rechunk=True) if len(group) > 1 else group[0]


def plain_numbers(columns: Sequence[pl.Series], chosen: str | None) -> PlainNumbers:
    """Among many columns of text, those that hold bare numbers and gaps alone, as Float64; and the decimal mark."""
    texts = [cells for cells in columns if cells.dtype == pl.String]
    plain: dict[str, pl.Series] = {}
    decimal = chosen
    for group, cells in stacks(texts if len(texts) >= _MANY_COLUMNS else []):
        marks = find_marks(cells)
        decimal = decimal or marks.decimal
        if marks.decimal not in (None, decimal) or (marks.doubtful and not decimal):
            continue
        numbers = cast_numbers(cells, decimal or ".")
        is_odd = (numbers.is_null() & ~cells.is_in(["", "NA"])) | cells.str.contains(_CODE_OR_KEY)
        odd_columns = set((is_odd.arg_true() // max(len(group[0]), 1)).unique())
        for position, column in enumerate(group):
            if position not in odd_columns:
                plain[column.name] = numbers.slice(position * len(column), len(column)).alias(column.name)
    return PlainNumbers(plain, decimal if plain else chosen)

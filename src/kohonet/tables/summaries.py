"""Finding the rows of a sheet that sum up the others, comment on them or start another table."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from kohonet.errors import DataError
from kohonet.tables.header import COLUMNS_LOOKED_AT, Row, is_number, is_word
from kohonet.tables.numerals import find_marks, parse_numbers
from kohonet.tables.words import fold, quoted

_TOTAL_WORD = "(?:sub-?|zwischen|gesamt)?(?:total[es]?|sum|summe|gesamt|ergebnis|итого|всего|合计|合計)"
_TOTAL = re.compile(rf"(?:grand|overall)?{_TOTAL_WORD}(?:general|\(.*\)|:)?")
_NAMES_A_TOTAL = rf"(?i)^\s*{_TOTAL_WORD}\b|\b{_TOTAL_WORD}:?\s*$"
_STATISTIC = re.compile(r"(?:average|avg|mean|median|count|min|minimum|max|maximum|sd|std|std?\.?dev|mittelwert):?")
_NAMES_AN_AVERAGE = re.compile(r"\b(?:average|avg|mean|median)\b", re.IGNORECASE)
_NOTE_START = r"[#`*©]|[^\W\d]+(?: \w+)*: "
_FOOTNOTE = re.compile(rf"{_NOTE_START}|\(|\d+ (?:rows|records)|\D+(?: \S+){{4}}|end of ", re.IGNORECASE)
_COLUMNS_CHECKED = 5
_MAX_SUBTOTALS = 500
_MAX_BREAKS = 50
_MAX_TITLE_ROWS = 3


def starts_note(cell: str) -> bool:
    """Whether a line that starts with this cell is a remark, such as "Source: ..." or "* provisional"."""
    return bool(re.match(_NOTE_START, cell[:200])) and " " in cell


def is_footer(grid: pl.DataFrame, blank: np.ndarray) -> bool:
    """Whether the last row of a grid is a footnote or sums up the others. `blank` marks the blank rows."""
    if grid.height < 3:
        return False
    row = _row(grid, -1)
    usual = _usual_row(grid, np.flatnonzero(~blank[: grid.height - 1]))
    stands_apart = bool(blank[grid.height - 2] and not blank[1])
    words = [at for at, cell in enumerate(row) if is_word(cell)]
    numbers = [at for at, cell in enumerate(row) if is_number(cell)][:_COLUMNS_CHECKED]
    label = row[words[0]] if words else ""
    if words and (grid.to_series(words[0]) == grid.item(-1, words[0])).sum() > 1:
        return False
    if _TOTAL.fullmatch(fold(label)):
        return len(words) == 1 or any(_adds_up(grid.to_series(at), at_least=True) for at in numbers)
    is_odd = _is_odd(row, usual)
    if _STATISTIC.fullmatch(fold(label)) and len(words) == 1 and numbers:
        may_be_name = fold(label) in ("min", "max", "count", "sd")
        return not may_be_name or is_odd or stands_apart or is_footer(grid.head(-1), blank)
    if _NAMES_AN_AVERAGE.search(label[:200]) and len(words) == 1 and numbers and is_odd:
        return True
    may_be_total = len(numbers) > 1 or not row[0] or is_odd
    if numbers and may_be_total and all(_adds_up(grid.to_series(at)) for at in numbers):
        return True
    if words[:1] != [0]:
        return False
    if sum(map(bool, row)) > 1:  # a remark with commas in it
        return starts_note(label) and (stands_apart or is_odd)
    is_alone = sum(map(bool, usual)) > 1 or is_number(usual[0])
    return is_alone and (stands_apart or bool(_FOOTNOTE.match(label[:200])))


def subtotal_rows(grid: pl.DataFrame) -> list[int]:
    """The rows that are named as totals, and hold the sum of all other rows or of those since the last such row."""
    named = {row for cells in grid.get_columns()[:3] for row in cells.str.contains(_NAMES_A_TOTAL).arg_true()}
    if not 0 < len(named) <= min(_MAX_SUBTOTALS, grid.height // 3):
        return []
    rows = np.array(sorted(named))
    usual = _usual_row(grid, np.setdiff1d(np.arange(len(rows) + 3), rows))
    numeric = [at for at, cell in enumerate(_row(grid, int(rows[0]))) if is_number(cell)]
    adds_up = np.zeros(len(rows), bool)
    for at in numeric[:_COLUMNS_CHECKED]:
        values = _numbers(grid.to_series(at))
        totals, values[rows] = values[rows], 0
        running = values.cumsum()
        sums = np.diff(running[rows], prepend=0)
        adds_up |= (totals != 0) & (np.isclose(totals, sums, 1e-6, 0) | np.isclose(totals, running[-1], 1e-6, 0))
    # In statistics, Total is often a category beside Men and Women; such a row has all that the others have.
    found = {index: _row(grid, index) for index in rows[adds_up].tolist()}
    return [index for index, row in found.items() if _is_odd(row, usual) or sum(map(is_word, row)) == 1]


def check_one_table(grid: pl.DataFrame, blank: pl.Series, headers: pl.Series, n_footer_rows: int) -> None:
    """Refuse a grid in which a blank row, and perhaps a title, are followed by another table's header."""
    if not 0 < len(blank) <= _MAX_BREAKS:
        return
    filled = np.setdiff1d(np.arange(grid.height), blank)
    usual = _usual_row(grid, filled)
    for start in np.setdiff1d(np.searchsorted(filled, blank), [0]):
        below = filled[start : start + _MAX_TITLE_ROWS + 2].tolist()
        for index, next_index in pairwise(below):
            row = _row(grid, index)
            if index in headers or any(map(is_number, row)):
                break
            if _heads_table(row, usual) and any(map(is_number, _row(grid, next_index))):
                n_below = len(filled) - start + n_footer_rows
                raise DataError(
                    f"It holds a second table, under the header {quoted(filter(None, row))}. Save each apart, "
                    f"or give --skip-footer {n_below} to read the first (0 if it is all one)."
                )


def _heads_table(row: Row, usual: Row) -> bool:
    names = list(filter(None, row))
    over_numbers = any(cell and is_number(above) for cell, above in zip(row, usual, strict=True))
    return over_numbers and 1 < len(names) == len(set(names)) and all(map(is_word, names))


def _row(grid: pl.DataFrame, index: int) -> Row:
    return [(cell or "").strip() for cell in grid.row(index)[:COLUMNS_LOOKED_AT]]


def _usual_row(grid: pl.DataFrame, candidates: np.ndarray) -> Row:
    """The fullest of the first candidates."""
    rows = (_row(grid, index) for index in candidates[:3].tolist() if index < grid.height)
    return max(rows, key=lambda row: sum(map(bool, row)), default=_row(grid, 0))


def _is_odd(row: Row, usual: Row) -> bool:
    """Whether a row has a word where a usual one has a number, or nothing where that has a word."""
    pairs = zip(row, usual, strict=True)
    return any((is_word(cell) and is_number(above)) or (not cell and is_word(above)) for cell, above in pairs)


def _numbers(cells: pl.Series) -> np.ndarray:
    numbers = parse_numbers(cells, find_marks(cells).decimal or ".").to_numpy()
    return np.where(np.abs(numbers) < 1e300, numbers, 0)


def _adds_up(cells: pl.Series, at_least: bool = False) -> bool:
    """Whether the last cell is the sum of the others; or `at_least` that, since they may be only the last batch."""
    numbers = _numbers(cells)
    last, total = numbers[-1], numbers[:-1].sum()
    if not last or np.count_nonzero(numbers[:-1]) < (1 if at_least else 5):
        return False
    return bool(abs(last) >= 0.99 * abs(total) if at_least else abs(last - total) <= 1e-6 * abs(total))

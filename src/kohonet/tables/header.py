"""Finding the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from kohonet.tables.cells import ReadOptions
from kohonet.tables.dates import is_date
from kohonet.tables.numerals import CURRENCY_CODES
from kohonet.tables.words import MISSING_AMONG_NUMBERS, PADDING, counted, distinct_names, fold, quoted

Row = list[str]

HEAD_ROWS = 100
RULE = r"\s*[-+=_|:][-+=_|: ]{2,}"  # as drawn by database shells and Markdown
_MAX_TITLE_ROWS = 50
_MAX_UNIT_ROWS = 3
COLUMNS_LOOKED_AT = 200
_NUMBER = re.compile(
    rf"(?:[^\w#]|{CURRENCY_CODES})*\d[\d\s.,'\u2019]*(?:[eE][-+]?\d+)?(?:\W|{CURRENCY_CODES})*|[-+]?[iI]nf"
)
_UNIT = re.compile(r"|[-: ]+|[(\[].*[)\]]")


@dataclass
class Header:
    """Where a table starts, and what its columns are called. An empty label is a column without a name."""

    labels: Row
    n_above: int  # rows above the first row of data
    present: bool = True
    guesses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def find_header(rows: list[Row], options: ReadOptions) -> Header:
    """Tell titles, header and units from data, by where words stand above columns of numbers."""
    skipped = options.skip_rows or 0
    grid = [[cell.strip(PADDING) for cell in row[:COLUMNS_LOOKED_AT]] for row in rows[skipped:]]
    if not any(map(any, grid)):
        return Header([], len(rows), present=False)
    numeric = _numeric_columns(grid)
    first_filled = next(index for index, row in enumerate(grid) if any(row))
    top = _first_row_of_table(grid, numeric) if options.skip_rows is None else first_filled
    body = [row for row in grid[top + 1 :] if any(row)]
    present = _is_header(grid[top], body, numeric) if options.header is None else options.header

    labels = [" ".join(cell.strip(PADDING).split()) for cell in rows[skipped + top]] if present else []
    header = Header(labels, skipped + top + present, present)
    if titles := [" ".join(filter(None, row)) for row in grid[:top] if any(row)]:
        header.warnings.append(f"Left out {counted(top, 'row')} above the table ({quoted(titles)}); see --skip-rows.")
    if options.header is None and not present:
        header.guesses.append("The first row looks like data, so the columns are named column_1, ...; see --header.")
    elif options.header is None and not _has_words(grid[top], numeric):
        header.guesses.append(f"Took the first row ({quoted(labels)}) for the header; see --no-header.")
    for below, row in enumerate(grid[top + 1 :][:_MAX_UNIT_ROWS] if present and options.header is None else [], 1):
        # A name may be merged with the cell below it.
        row = ["" if cell == _cell(grid[top], position) else cell for position, cell in enumerate(row)]
        if not _holds_units(row, body[below:], numeric):
            break
        header.n_above += 1
        header.warnings.append(f"Left out a row of units ({quoted(filter(None, row))}); --header keeps it.")
    return header


def column_names(header: Header, width: int) -> list[str]:
    """A distinct name for each of `width` columns. Renamed repeats are added to the header's guesses."""
    labels = header.labels + [""] * (width - len(header.labels))
    names = distinct_names(label or f"column_{position}" for position, label in enumerate(labels, 1))
    if renamed := [name for name, label in zip(names, labels, strict=True) if label and name != label]:
        header.guesses.append(f"Gave repeated column names a suffix: {quoted(renamed)}.")
    return names


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return len(cell) < 60 and _is_number(cell)


@lru_cache(maxsize=1024)
def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or (any(map(str.isdigit, cell)) and is_date(cell))


def is_word(cell: str) -> bool:
    return not is_number(cell) and fold(cell) not in MISSING_AMONG_NUMBERS


def _cell(row: Row, position: int) -> str:
    return row[position] if position < len(row) else ""


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _numeric_columns(grid: list[Row]) -> list[int]:
    """The columns that hold mostly numbers or dates, judged by the last rows, which are surely no titles."""
    filled = [row for row in grid if any(row)]
    votes: Counter[int] = Counter()
    for row in filled[len(filled) // 2 :][-15:]:
        votes.update({position: is_number(cell) - is_word(cell) for position, cell in enumerate(row) if cell})
    return [position for position, vote in votes.items() if vote > 0]


def _has_words(row: Row, numeric: list[int]) -> bool:
    return any(is_word(_cell(row, position)) for position in numeric)


def _first_row_of_table(grid: list[Row], numeric: list[int]) -> int:
    """The header, or else the first row of data."""
    widths = sorted(_n_filled(row) for row in grid if any(row))
    usual = widths[len(widths) * 3 // 4]
    longest = max(map(len, [row for row in grid if any(row)][len(widths) // 2 :]))

    def is_data(row: Row) -> bool:
        cells = [cell for position in numeric if (cell := _cell(row, position))]
        return 4 * _n_filled(row) > 3 * usual and 2 * sum(map(is_number, cells)) > len(cells) and not _is_comment(row)

    def rank(index: int) -> tuple[bool, bool, int, int]:
        row = grid[index]
        misfit = abs(_n_filled(row) - longest)  # a title with commas in it may be wider than the table
        return (
            not _is_comment(row),
            not any(map(is_number, row)),
            -misfit,
            sum(not any(above) for above in grid[:index]),
        )

    top = grid[:_MAX_TITLE_ROWS]
    start = next((index for index, pair in enumerate(pairwise(grid)) if all(map(is_data, pair))), len(top))
    wide = [index for index, row in enumerate(top) if 2 * _n_filled(row) > usual]
    above = [index for index, row in enumerate(top[:start]) if _has_words(row, numeric)]
    worded = [index for index in above if index in wide or (len(grid[index]) > 1 and not grid[index][0])]
    if worded:
        return max(worded, key=rank)
    # With no such header, only a lone cell is a title: a row of data may have many gaps.
    plain = (index for index, row in enumerate(top) if any(row) and not _is_title(row, usual))
    return next(plain, next(index for index, row in enumerate(grid) if any(row)))


def _is_comment(row: Row) -> bool:
    """Whether a row starts with a comment sign; "#" alone and "# of calls" are column names."""
    return bool(row) and row[0].startswith(("#", "```")) and (":" in row[0] or _n_filled(row) == 1) and is_word(row[0])


def _is_title(row: Row, usual_width: int) -> bool:
    first = next(filter(None, row))
    return _is_comment(row) or (is_word(first) and (_n_filled(row) == 1 < usual_width or first.endswith(":")))


def _is_header(row: Row, body: list[Row], numeric: list[int]) -> bool:
    if not body:
        return not any(map(is_number, row))
    wordy = [position for position, cell in enumerate(row) if is_word(cell)]
    if numeric:  # files that were joined end to end repeat their header
        body = [other for other in body if other != row] or body
    repeats = [at for at in wordy if any(_cell(other, at) == row[at] for other in body)]
    if not numeric:
        return len(body) < 3 or 2 * len(repeats) <= len(wordy)
    if any(position in numeric and position not in repeats for position in wordy):
        numbers = [position for position in numeric if is_number(_cell(row, position))]
        return not (numbers and repeats)
    if not any(is_number(_cell(row, position)) for position in numeric):
        return bool(wordy) and not repeats
    return not repeats and _numbers_are_labels(row, body, numeric)


def _numbers_are_labels(row: Row, body: list[Row], numeric: list[int]) -> bool:
    """Whether a first row of numbers names the columns: 0, 1, 2 as pandas writes, years, dates or wavelengths."""
    cells = [_cell(row, position) for position in sorted(numeric) if _cell(row, position)]
    if len(cells) > 1 and all(map(is_date, cells)):
        return not all(is_date(_cell(body[0], position)) for position in numeric)
    steps = _steps(cells)
    others = [_steps([_cell(other, position) for position in sorted(numeric)][-len(cells) :]) for other in body[:10]]
    if not steps or not (min(steps) > 0 or max(steps) < 0) or any(other == steps for other in others):
        return False
    if len(cells) >= 10:
        return len(set(steps)) == 1 or not any(other and (min(other) > 0 or max(other) < 0) for other in others)
    if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells):
        return not all(re.fullmatch(r"(19|20)\d\d", _cell(body[0], position)) for position in numeric)
    has_fractions = any("." in cell for other in body for cell in other)
    return set(steps) == {1} and cells[0] in ("0", "1") and (has_fractions or len(cells) > 3)


def _steps(cells: list[str]) -> list[float]:
    try:
        return [after - before for before, after in pairwise(float(cell.replace(",", ".")) for cell in cells)]
    except ValueError:
        return []


def _holds_units(row: Row, body: list[Row], numeric: list[int]) -> bool:
    """Whether the row below the header has units above the numbers, and nothing above the text."""
    if any(row) and all(re.fullmatch(RULE, cell) for cell in row if cell):
        return True
    units = [cell for position, cell in enumerate(row) if position in numeric and (cell == "-" or is_word(cell))]
    others = [cell for position, cell in enumerate(row) if position not in numeric]
    if not units or not body or len(row) < 2 or any(map(is_number, row)):
        return False
    seen_below = any(unit in other for other in body for unit in units)
    return not seen_below and (all(map(_UNIT.fullmatch, others)) or len(set(units)) >= 3)

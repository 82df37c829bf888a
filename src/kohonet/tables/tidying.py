"""Taking out of a grid of text the rows that are no data: blank rows, repeated headers, totals and footnotes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.header import Header, Row, is_number
from kohonet.tables.numerals import find_marks, parse_numbers
from kohonet.tables.words import MISSING_WORDS, counted, fold, quoted

_MAX_FOOTER_ROWS = 20
_TOTAL = re.compile(r"(grand|overall)?(total[es]?|sum|summe|gesamt|итого|всего|合计|合計)(general|\(.*\)|:)?")
_SUMMARY = re.compile(r"(average|mean|median|count):?")
_FOOTNOTE = re.compile(r"[#`*(©]|\d+ (rows|records)|[^\W\d]+( \w+)*: |\D+( \S+){4}|end of ", re.IGNORECASE)


def tidy(grids: Iterable[pl.DataFrame], header: Header, source: Path, options: ReadOptions) -> Iterator[Cells]:
    """The rows below a header, batch by batch. The first batch has the header's notes, the last those of the rest."""
    n_blank = n_headers = 0
    guesses, warnings = header.guesses, header.warnings
    padding: list[str] | None = None
    for grid, is_last in _marking_last(grids, _MAX_FOOTER_ROWS + (options.skip_footer or 0)):
        footer: list[str] = []
        if is_last:
            grid, footer = _cut_footer(grid, options.skip_footer)
        blank, repeated = _blank_rows(grid), _header_rows(grid, header.labels)
        if len(blank) or len(repeated):
            grid = grid.filter(pl.repeat(True, grid.height, eager=True).scatter(pl.concat([blank, repeated]), False))
        n_blank, n_headers = n_blank + len(blank), n_headers + len(repeated)
        padding = _unnamed(grid, header) if padding is None else padding
        padding = [name for name in padding if _is_blank(grid[name]).all()]
        if is_last:
            warnings = warnings + _left_out(n_blank, n_headers, footer)
        yield Cells(grid.drop(padding), source, guesses, warnings)
        guesses, warnings = [], []


def _marking_last(grids: Iterable[pl.DataFrame], n_tail: int) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Each grid, and whether it is the last. A short one joins the one before, so that the last has the footer."""
    held = None
    for grid in grids:
        if held is not None and grid.height > n_tail:
            yield held, False
            held = None
        held = grid if held is None else pl.concat([held, grid])
    if held is not None:
        yield held, True


def _left_out(n_blank: int, n_headers: int, footer: list[str]) -> list[str]:
    notes = {
        f"Left out {counted(n_blank, 'blank row')}.": n_blank,
        f"Left out {counted(n_headers, 'repeat')} of the header.": n_headers,
        f"Left out {counted(len(footer), 'row')} below the table ({quoted(footer)}); see --skip-footer.": len(footer),
    }
    return [note for note, count in notes.items() if count]


def _unnamed(grid: pl.DataFrame, header: Header) -> list[str]:
    """The columns that may be only padding. Without a header, a gap in the middle must keep its place."""
    if not header.present:
        return [name for name in grid.columns[-1:] if grid.width > 1]
    return [name for at, name in enumerate(grid.columns) if at >= len(header.labels) or not header.labels[at]]


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars(" \t\n\xa0\x1a") == "").fill_null(True)


def _blank_rows(grid: pl.DataFrame) -> pl.Series:
    rows = _is_blank(grid.to_series(0)).arg_true()
    for cells in grid:
        if rows.is_empty():
            break
        rows = rows.filter(_is_blank(cells.gather(rows)))
    return rows


def _header_rows(grid: pl.DataFrame, labels: Row) -> pl.Series:
    """Where files that were joined end to end each brought their header."""
    named = [(at, label) for at, label in enumerate(labels) if label]
    if len(named) < 2 or all(is_number(label) for _, label in named[1:]):
        return pl.Series(dtype=pl.get_index_type())
    rows = (grid.to_series(named[0][0]) == named[0][1]).arg_true()
    for at, label in named[1:]:
        if len(rows):
            rows = rows.filter(grid.to_series(at).gather(rows).str.strip_chars() == label)
    return rows


def _cut_footer(grid: pl.DataFrame, n_rows: int | None) -> tuple[pl.DataFrame, list[str]]:
    """The grid without its totals and footnotes, and their text. Blank lines at the very end are no rows at all."""
    blank = set(_blank_rows(grid))
    end = grid.height
    footer: list[str] = []
    while end:
        if end - 1 not in blank:
            if len(footer) == (_MAX_FOOTER_ROWS if n_rows is None else n_rows):
                break
            if n_rows is None and not _is_footer(grid.head(end), blank):
                break
            footer.insert(0, " ".join(filter(None, _row(grid, end - 1))))
        end -= 1
    return grid.head(end), footer


def _row(grid: pl.DataFrame, index: int) -> Row:
    return [(cell or "").strip() for cell in grid.row(index)]


def _is_footer(grid: pl.DataFrame, blank: set[int]) -> bool:
    """Whether the last row of a grid is a footnote or sums up the others."""
    if grid.height < 3:
        return False
    row, first = _row(grid, -1), _row(grid, min(set(range(len(blank) + 1)) - blank))
    words = [at for at, cell in enumerate(row) if not is_number(cell) and fold(cell) not in MISSING_WORDS]
    numbers = [at for at, cell in enumerate(row) if is_number(cell)]
    if len(words) > 1 or (words and (grid.to_series(words[0]) == grid.item(-1, words[0])).sum() > 1):
        return False
    # A word in a column of numbers, or no word in a column of text, shows that this is no ordinary row.
    odd = any(is_number(first[at]) for at in words) or any(
        above and not is_number(above) and not cell for above, cell in zip(first, row, strict=True)
    )
    if not words:
        return not row[0] and len(numbers) > 0 and all(_adds_up(grid.to_series(at)) for at in numbers[:5])
    label = row[words[0]]
    if _TOTAL.fullmatch(fold(label)):
        return odd or not numbers or any(_adds_up(grid.to_series(at), at_least=True) for at in numbers[:5])
    if _SUMMARY.fullmatch(fold(label)) and numbers:
        return odd or _is_footer(grid.head(-1), blank)
    is_alone = not numbers and words == [0] and (sum(map(bool, first)) > 1 or is_number(first[0]))
    return is_alone and (bool(_FOOTNOTE.match(label[:200])) or (grid.height - 2 in blank and 1 not in blank))


def _adds_up(cells: pl.Series, at_least: bool = False) -> bool:
    """Whether the last cell is the sum of the others; or `at_least` that, since they may be only the last batch."""
    numbers = parse_numbers(cells, find_marks(cells).decimal or ".")
    last, others = numbers[-1], numbers.head(-1).drop_nans()
    if not last or (others != 0).sum() < (1 if at_least else 3):
        return False
    total = float(others.sum())
    return abs(last) >= 0.99 * abs(total) if at_least else abs(last - total) <= 1e-6 * abs(total)

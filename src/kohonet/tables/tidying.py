"""Taking out of a grid of text the rows that are no data: blank rows, repeated headers, totals and footnotes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.header import RULE, Header, Row, is_number
from kohonet.tables.summaries import check_one_table, is_footer, subtotal_rows
from kohonet.tables.words import PADDING, counted, quoted

_MAX_FOOTER_ROWS = 20
_LEFT_OUT = {
    "blank row": "",
    "repeated header": "",
    "comment or ruled line": "",
    "subtotal row": "; --skip-footer 0 keeps them",
}


def tidy(grids: Iterable[pl.DataFrame], header: Header, source: Path, options: ReadOptions) -> Iterator[Cells]:
    """The rows below a header, batch by batch. The first batch has the header's notes, the last those of the rest."""
    counts: Counter[str] = Counter()
    guesses, warnings = header.guesses, header.warnings
    padding: list[str] | None = None
    for grid, is_last in _marking_last(grids, _MAX_FOOTER_ROWS + (options.skip_footer or 0)):
        footer: list[str] = []
        if is_last:
            grid, footer = _cut_footer(grid, options.skip_footer)
        unwanted = _sparse_rows(grid) | {"repeated header": _header_rows(grid, header.labels)}
        if is_last and padding is None and options.skip_footer is None:  # reports made by hand fit in one batch
            check_one_table(grid, unwanted["blank row"], unwanted["repeated header"], len(footer))
            unwanted["subtotal row"] = pl.Series(subtotal_rows(grid), dtype=pl.get_index_type())
        if len(rows := pl.concat(unwanted.values())):
            grid = grid.filter(~_mask(rows, grid.height))
        counts.update({kind: len(rows) for kind, rows in unwanted.items()})
        padding = _unnamed(grid, header) if padding is None else padding
        padding = [name for name in padding if _is_blank(grid[name]).all()]
        if is_last:
            warnings = warnings + _left_out(counts, footer)
        yield Cells(grid.drop(padding) if padding else grid, source, guesses, warnings)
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


def _left_out(counts: Counter[str], footer: list[str]) -> list[str]:
    notes = [f"Left out {counted(counts[kind], kind)}{remedy}." for kind, remedy in _LEFT_OUT.items() if counts[kind]]
    if footer:
        notes.append(f"Left out {counted(len(footer), 'row')} below the table ({quoted(footer)}); see --skip-footer.")
    return notes


def _unnamed(grid: pl.DataFrame, header: Header) -> list[str]:
    """The columns that may be only padding. Without a header, a gap in the middle must keep its place."""
    if not header.present:
        return [name for name in grid.columns[-1:] if grid.width > 1]
    return [name for at, name in enumerate(grid.columns) if at >= len(header.labels) or not header.labels[at]]


def _mask(rows: pl.Series, height: int) -> np.ndarray:
    mask = np.zeros(height, bool)
    mask[rows.to_numpy()] = True
    return mask


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars(PADDING) == "").fill_null(True)


def _sparse_rows(grid: pl.DataFrame) -> dict[str, pl.Series]:
    """The rows with nothing in them, and those with only a comment or a ruled line in their first cell."""
    first, *others = grid.get_columns()
    rows = _is_blank(others[0] if others else first).arg_true()
    for cells in others[1:]:
        if rows.is_empty():
            break
        if cells.null_count() < len(cells):
            rows = rows.filter(_is_blank(cells.gather(rows)))
    lone = first.gather(rows)
    return {
        "blank row": rows.filter(_is_blank(lone)),
        "comment or ruled line": rows.filter(lone.str.contains(rf"^#+ +\D|^{RULE}$")),
    }


def _header_rows(grid: pl.DataFrame, labels: Row) -> pl.Series:
    """Where files that were joined end to end each brought their header."""
    named = [(at, label) for at, label in enumerate(labels) if label]
    if len(named) < 2 or all(is_number(label) for _, label in named[1:]):
        return pl.Series(dtype=pl.get_index_type())
    rows = (grid.to_series(named[1][0]).str.contains(named[1][1], literal=True)).arg_true()
    for at, label in named:
        if len(rows):
            rows = rows.filter(grid.to_series(at).gather(rows).str.strip_chars(PADDING) == label)
    return rows


def _cut_footer(grid: pl.DataFrame, n_rows: int | None) -> tuple[pl.DataFrame, list[str]]:
    """The grid without its totals and footnotes, and their text. Blank lines at the very end are no rows at all."""
    blank = _mask(_sparse_rows(grid)["blank row"], grid.height)
    footer: list[str] = []
    for last in map(int, np.flatnonzero(~blank)[::-1]):
        is_enough = len(footer) == (_MAX_FOOTER_ROWS if n_rows is None else n_rows)
        if is_enough or (n_rows is None and not is_footer(grid.head(last + 1), blank)):
            return grid.head(last + 1), footer
        footer.insert(0, " ".join(cell.strip() for cell in grid.row(last) if cell))
    return grid.clear(), footer

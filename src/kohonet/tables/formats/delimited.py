"""CSV, TSV and their kin."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import polars as pl

from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.formats.records import (
    SEPARATORS,
    Record,
    check_not_fixed_width,
    guess_separator,
    read_head,
    read_records,
)
from kohonet.tables.formats.text import BLOCK_LENGTH, guess_encoding, read_blocks
from kohonet.tables.header import Header, Row, column_names, find_header, is_number
from kohonet.tables.limits import MAX_FIELD_LENGTH, check_limit, check_padding
from kohonet.tables.summaries import starts_note
from kohonet.tables.tidying import tidy
from kohonet.tables.words import counted

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'^"((?:[^"\n]|"")*+)"$', re.MULTILINE)


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Cells]:
    encoding = options.encoding or guess_encoding(path)
    blocks = read_blocks(path, encoding)
    text = next(blocks, "")
    if not text.strip():
        raise DataError("It is empty: it has no rows.")
    if text.count("\0", 0, 100) > 2:
        raise DataError("It holds binary data, not a table. If it is text, give --encoding, such as utf-16-le.")
    guesses = []
    if not options.encoding and encoding != "utf_8":
        guesses.append(f"Read the text as {encoding}; if letters look wrong, give --encoding.")
    n_skipped = options.skip_rows or 0
    announced = _SEPARATOR_LINE.match(text)
    start = announced.end() if announced else 0
    separator = options.separator or (announced[1] if announced else guess_separator(text, n_skipped))
    if separator is None and _has_quoted_lines(text):
        text, blocks = _unquote_lines(text), map(_unquote_lines, blocks)
        separator = guess_separator(text, n_skipped)
        guesses.append("Took off the quotes around whole lines; --separator keeps them.")
    if separator in (None, " ") and not options.separator:
        check_not_fixed_width(text)
    if separator is None:
        separator = next((mark for mark in ",;\t" if mark not in text), ",")
        guesses.append("Found no separator, so there is one column; see --separator.")
    elif not options.separator and separator != ",":
        guesses.append(f"Fields are separated by {SEPARATORS.get(separator, repr(separator))}; see --separator.")

    head = read_head(text, separator, n_skipped, start)
    header = find_header([_uncommented(record.fields, separator) for record in head], options)
    header.guesses[:0] = guesses
    names = column_names(header, _width(header, [record.fields for record in head[header.n_above :]]))
    start = head[header.n_above - 1].end if header.n_above else start
    parser = _Parser(separator, names, len(header.labels) if header.present else len(names), options.skip_footer or 0)
    grids = parser.grids(chain([text[start:]], blocks), text.count("\n", 0, start) + 1)
    for cells in tidy(grids, header, path, options):
        yield replace(cells, warnings=cells.warnings + parser.take_warnings())


def _has_quoted_lines(text: str) -> bool:
    """Whether a spreadsheet has opened the file as one column and saved it so, header and all."""
    first = _QUOTED_LINE.match(text)
    return first is not None and any(first[1].count(mark) > 1 for mark in ",;\t")


def _unquote_lines(block: str) -> str:
    return _QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), block)


def _uncommented(fields: Row, separator: str) -> Row:
    """NumPy and gnuplot write the header as a comment. Between spaces, its sign would pass for a column."""
    return fields[1:] if separator == " " and fields[:1] == ["#"] else fields


def _width(header: Header, body: list[Row]) -> int:
    """How many fields a row may have. R leaves out the name of its column of row names."""
    n_labels = len(header.labels)
    rows = [row for row in body if any(row)]
    one_more = len(rows) > 1 and all(len(row) == n_labels + 1 for row in rows) and any(row[-1].strip() for row in rows)
    if header.present and one_more and _are_row_names([row[0] for row in rows]):
        header.labels.insert(0, "")
        header.guesses.append("The header is one name short, so the first column is taken for row names.")
    return max([len(header.labels), 1, *map(len, rows)])


def _are_row_names(cells: list[str]) -> bool:
    counts_up = all(map(str.isdecimal, cells)) and cells == sorted(cells, key=lambda cell: (len(cell), cell))
    return len(set(cells)) == len(cells) and (counts_up or not any(map(is_number, cells)))


@dataclass
class _Parser:
    """Turns the blocks of text below a header into grids."""

    separator: str
    names: Row
    n_allowed: int  # fields past these must be empty
    n_footer_rows: int
    cut_line: int = 0

    def grids(self, blocks: Iterator[str], line: int) -> Iterator[pl.DataFrame]:
        for block in blocks:
            n_lines = block.count("\n")
            check_padding(n_lines, len(self.names), len(block))
            grid = self._parse_quickly(block, n_lines)
            if grid is None or any(grid[name].str.contains(r"\S").any() for name in self.names[self.n_allowed :]):
                grid = self._parse_slowly(block, line)
            line += n_lines
            if self._is_cut_short(block):
                self.cut_line = line
            yield grid

    def take_warnings(self) -> list[str]:
        line, self.cut_line = self.cut_line, 0
        return [f"Line {line:,}, the last, stops before its last field: the file may be cut short."] if line else []

    def _is_cut_short(self, block: str) -> bool:
        last = block[block.rfind("\n") + 1 :]
        return 0 < last.count(self.separator) < self.n_allowed - 1 and '"' not in last and self.separator != " "

    def _parse_quickly(self, block: str, n_lines: int) -> pl.DataFrame | None:
        """The block as polars reads it; None unless it is plain enough for that."""
        separator = self.separator
        if separator == " " or _may_hold_long_field(block):
            return None
        # polars looks at the first line for the width, and for signs of compression.
        source = (separator.join("0" * len(self.names)) + "\n" + block).encode()
        schema = dict.fromkeys(self.names, pl.String)
        scan = pl.scan_csv(source, has_header=False, separator=separator, schema=schema)
        try:
            odd_quotes, grid = pl.collect_all([_odd_quotes(block, separator), scan])
        except pl.exceptions.PolarsError:
            return None
        if odd_quotes.item():
            return None
        grid = grid.slice(1)
        if grid.height < n_lines:  # a field spans lines
            longest = grid.select(pl.max_horizontal(pl.all().str.len_chars().max())).item()
            check_limit(longest or 0, MAX_FIELD_LENGTH, "characters in a field")
        return grid

    def _parse_slowly(self, block: str, first_line: int) -> pl.DataFrame:
        width = len(self.names)
        is_last = len(block) < BLOCK_LENGTH
        footer_start = len(block.rstrip().rsplit("\n", self.n_footer_rows)[0]) + 1 if is_last else len(block)
        rows = []
        for record in read_records(block, self.separator, first_line=first_line):
            fields = self._fitted(record, in_footer=self.n_footer_rows > 0 and record.end > footer_start)
            rows.append([field or None for field in fields[:width]] + [None] * (width - len(fields)))
        return pl.DataFrame(rows, schema=dict.fromkeys(self.names, pl.String), orient="row")

    def _fitted(self, record: Record, in_footer: bool) -> Row:
        """The fields of a row, or the text of a remark as one field. Any other line of the wrong width is refused."""
        fields, spaced = record.fields, self.separator == " "
        # Between spaces nothing shows which cell a short line lacks.
        if not any(map(str.strip, fields[self.n_allowed :])) and not (spaced and 1 < len(fields) < self.n_allowed):
            return fields
        line = self.separator.join(fields)
        if in_footer or starts_note(line if spaced else fields[0]):
            return [line]
        remedy = "Write NA in empty cells, and put" if spaced else "Put"
        raise DataError(
            f"Line {record.line:,} has {counted(len(fields), 'field')}, where {self.n_allowed} were expected. {remedy} "
            f"quotes around cells that hold {self.separator!r}; or give --separator, --skip-rows or --skip-footer."
        )


def _may_hold_long_field(block: str) -> bool:
    step = MAX_FIELD_LENGTH // 2
    return any(block.find("\n", start, start + step) < 0 for start in range(0, len(block) - step, step))


def _odd_quotes(block: str, separator: str) -> pl.LazyFrame:
    """Whether some quote does not enclose a whole field. polars misreads those, not always with an error."""
    mark = f"\\x{ord(separator):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^"{mark}\\n]*)'
    text = pl.LazyFrame({"text": [block if '"' in block else ""]})
    return text.select(~pl.col("text").str.contains(f"\\A{field}(?:[{mark}\\n]{field})*\\z"))

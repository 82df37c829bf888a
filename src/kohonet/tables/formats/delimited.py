"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.dates import is_date
from kohonet.tables.formats.text import guess_encoding, read_blocks
from kohonet.tables.header import HEAD_ROWS, Header, Row, column_names, find_header, is_number
from kohonet.tables.limits import MAX_COLUMNS, MAX_FIELD_LENGTH, check_limit, check_padding
from kohonet.tables.tidying import tidy

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_LINE = re.compile(r".*\n|.+")
_HEAD_LENGTH = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_LENGTH))


@dataclass
class _Record:
    fields: Row
    line: int  # where it starts, counting from 1
    end: int  # the offset in the text after it


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Cells]:
    encoding = options.encoding or guess_encoding(path)
    blocks = read_blocks(path, encoding)
    text = next(blocks, "")
    if not text.strip():
        raise DataError("It is empty: it has no rows.")
    announced = _SEPARATOR_LINE.match(text)
    start = announced.end() if announced else 0
    separator = options.separator or (announced[1] if announced else _guess_separator(text, options.skip_rows or 0))
    head = _head(text, separator, options.skip_rows or 0, start)
    header = find_header([record.fields for record in head], options)
    if not options.separator and separator != ",":
        header.guesses.append(
            f"Fields are separated by {_SEPARATORS.get(separator, repr(separator))}; see --separator."
        )
    if not options.encoding and encoding != "utf_8":
        header.guesses.append(f"Read the text as {encoding}; if letters look wrong, give --encoding.")
    body = [record.fields for record in head[header.n_above :]]
    names = column_names(header, _width(header, body))
    start = head[header.n_above - 1].end if header.n_above else start
    grids = _grids(chain([text[start:]], blocks), separator, names, header, text.count("\n", 0, start) + 1)
    return tidy(grids, header, path, options)


def _records(text: str, separator: str, start: int = 0, first_line: int = 1) -> Iterator[_Record]:
    """The rows as Python's csv module reads them: slowly, but with stray quotes and spaces before a quote."""
    lines: list[str] = []

    def feed() -> Iterator[str]:
        for line in _LINE.finditer(text, start):
            check_limit(line[0].count(separator) if separator != " " else 0, 10 * MAX_COLUMNS, "separators in a line")
            lines.append(line[0])
            yield line[0].replace("\t", " ").strip() + "\n" if separator == " " else line[0]

    end = start
    try:
        for fields in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            if len(lines) > 1 or (fields and fields[-1].endswith("\n")):  # an open quote would swallow rows
                list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
            end += sum(map(len, lines))
            yield _Record(fields, first_line, end)
            first_line += len(lines)
            lines.clear()
    except csv.Error as error:
        raise DataError(
            f"Line {first_line:,} opens a quote that is not closed, or has a field of more than "
            f"{MAX_FIELD_LENGTH:,} characters, which is the limit."
        ) from error


def _head(text: str, separator: str, n_skipped: int, start: int = 0) -> list[_Record]:
    head = []
    for record in islice(_records(text, separator, start, 1 + bool(start)), n_skipped + HEAD_ROWS):
        check_limit(len(record.fields), MAX_COLUMNS, "columns")
        head.append(record)
        if record.end > _HEAD_LENGTH and len(head) > n_skipped + 10:
            break
    return head


def _guess_separator(text: str, n_skipped: int) -> str:
    """The mark that cuts most rows into the same number of fields. Commas lose a tie, as numbers have them too."""
    scores: dict[str, tuple[float, bool]] = {}
    for separator in _SEPARATORS:
        if text.find(separator, 0, _HEAD_LENGTH) < 0 or (separator == " " and scores):
            continue
        with suppress(DataError):
            records = _head(text, separator, n_skipped)[n_skipped:]
            rows = [record.fields for record in records if any(map(str.strip, record.fields))]
            if 3 * sum(len(row) > 1 for row in rows) > len(rows) and not _is_one_column(rows, separator):
                scores[separator] = _score(rows)
    unused = next((mark for mark in ",;\t" if mark not in text), ",")
    return max(scores, key=scores.__getitem__, default=unused)


def _score(rows: list[Row]) -> tuple[float, bool]:
    """The share of rows that have the usual width, and whether the cuts leave no quotes inside fields."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    share = (max(widths.values()) + widths.total()) / 2 / len(rows)  # a short row counts half
    return share, not any('"' in field for row in rows[-5:] for field in row[:50])


def _is_one_column(rows: list[Row], separator: str) -> bool:
    """Whether the marks are part of the cells, as in 1,5 or New York or 31 Jan 2024."""
    last = next(row for row in reversed(rows) if len(row) > 1)
    if separator == " ":
        is_even = sum(len(row) == len(last) for row in rows) >= 0.7 * len(rows)
        is_one_value = is_date(" ".join(last)) or (len(rows[0]) == 1 and is_number(" ".join(last)))
        return not is_even or is_one_value or sum(map(is_number, last)) < 2
    has_lone_name = len(rows[0]) == 1 and all(is_number(",".join(row)) and len(row) <= 2 for row in rows[1:3])
    return separator == "," and has_lone_name and not any("." in row[-1] for row in rows[1:])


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


def _grids(blocks: Iterator[str], separator: str, names: Row, header: Header, line: int) -> Iterator[pl.DataFrame]:
    n_allowed = len(header.labels) if header.present else len(names)
    for block in blocks:
        n_lines = block.count("\n")
        check_padding(n_lines, len(names), len(block))
        grid = _parse_quickly(block, separator, names)
        if grid is None or any(grid[name].str.contains(r"\S").any() for name in names[n_allowed:]):
            grid = _parse_slowly(block, separator, names, n_allowed, line)
        yield grid
        line += n_lines


def _parse_quickly(block: str, separator: str, names: Row) -> pl.DataFrame | None:
    """The block as polars reads it; None unless it is plain enough for that."""
    if separator == " " or _may_hold_long_field(block) or ('"' in block and not _quotes_are_plain(block, separator)):
        return None
    # The first line sets the width for polars, and the first row may be short.
    source = (separator.join("x" * len(names)) + "\n" + block).encode()
    try:
        grid = pl.read_csv(source, has_header=False, separator=separator, schema=dict.fromkeys(names, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return grid.slice(1)


def _may_hold_long_field(block: str) -> bool:
    step = MAX_FIELD_LENGTH // 2
    return any(block.find("\n", start, start + step) < 0 for start in range(0, len(block) - step, step))


def _quotes_are_plain(block: str, separator: str) -> bool:
    """Whether quotes only enclose whole fields. polars misreads others, not always with an error."""
    mark = f"\\x{ord(separator):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^"{mark}\\n]*)'
    return pl.Series([block]).str.contains(f"\\A{field}(?:[{mark}\\n]{field})*\\z").item()


def _parse_slowly(block: str, separator: str, names: Row, n_allowed: int, first_line: int) -> pl.DataFrame:
    rows = []
    for record in _records(block, separator, first_line=first_line):
        if any(map(str.strip, record.fields[n_allowed:])):
            raise DataError(
                f"Line {record.line:,} has {len(record.fields)} fields, where {n_allowed} were expected. Put quotes "
                f"around cells that hold {separator!r}, or give --separator or --skip-rows."
            )
        rows.append(
            [field or None for field in record.fields[: len(names)]] + [None] * (len(names) - len(record.fields))
        )
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")

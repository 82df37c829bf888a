"""Cutting text into rows and fields, and finding the mark that separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice, zip_longest
from typing import NamedTuple

from kohonet.errors import DataError
from kohonet.tables.dates import is_date
from kohonet.tables.header import HEAD_ROWS, Row, is_number
from kohonet.tables.limits import MAX_COLUMNS, MAX_FIELD_LENGTH, check_limit
from kohonet.tables.words import quoted

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", "^": "carets", "~": "tildes", " ": "spaces"}
_LAST_RESORTS = "^~ "
_LINE = re.compile(r".*\n|.+")
_HEAD_LENGTH = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_LENGTH))


class Record(NamedTuple):
    fields: Row
    line: int  # where it starts, counting from 1
    end: int  # the offset in the text after it


def read_records(text: str, separator: str, start: int = 0, first_line: int = 1) -> Iterator[Record]:
    """The rows as Python's csv module reads them: slowly, but with stray quotes and spaces before a quote."""
    lines: list[str] = []

    def feed() -> Iterator[str]:
        for line in _LINE.finditer(text, start):
            check_limit(line[0].count(separator) if separator != " " else 0, 10 * MAX_COLUMNS, "separators in a line")
            lines.append(line[0])
            yield line[0].replace("\t", " ").strip() + "\n" if separator == " " else line[0].removesuffix("\n") + "\n"

    end = start
    try:
        for fields in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            if len(lines) > 1 or (fields and fields[-1].endswith("\n")):  # an open quote would swallow rows
                list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
            end += sum(map(len, lines))
            yield Record(fields, first_line, end)
            first_line += len(lines)
            lines.clear()
    except csv.Error as error:
        raise DataError(
            f"Line {first_line:,} opens a quote that is not closed, or has a field of more than "
            f"{MAX_FIELD_LENGTH:,} characters, which is the limit."
        ) from error


def read_head(text: str, separator: str, n_skipped: int, start: int = 0) -> list[Record]:
    head = []
    for record in islice(read_records(text, separator, start, 1 + bool(start)), n_skipped + HEAD_ROWS):
        check_limit(len(record.fields), MAX_COLUMNS, "columns")
        head.append(record)
        if record.end > _HEAD_LENGTH and len(head) > n_skipped + 10:
            break
    return head


def guess_separator(text: str, n_skipped: int) -> str | None:
    """The mark that cuts most rows into the same number of fields. Commas lose a tie, as numbers have them too."""
    scores: dict[str, tuple[float, bool]] = {}
    problem = None
    for separator in SEPARATORS:
        if text.find(separator, 0, _HEAD_LENGTH) < 0 or (separator in _LAST_RESORTS and scores):
            continue
        try:
            records = read_head(text, separator, n_skipped)[n_skipped:]
        except DataError as error:  # with another separator the line may be sound
            problem = problem or (error if separator not in _LAST_RESORTS else None)
            continue
        rows = [record.fields for record in records if any(map(str.strip, record.fields))]
        if 3 * sum(len(row) > 1 for row in rows) > len(rows) and not _is_one_column(rows, separator):
            scores[separator] = _score(rows)
    if problem and not scores:
        raise problem
    return max(scores, key=scores.__getitem__, default=None)


def check_not_fixed_width(text: str) -> None:
    """Columns that are lined up with spaces cannot be cut at spaces if their cells hold some too."""
    lines = [line for line in text[:_HEAD_LENGTH].split("\n")[1:HEAD_ROWS] if line.strip()][-21:-1]
    if '"' in "".join(lines) or 2 * sum("  " in line.strip() for line in lines) <= max(len(lines), 4):
        return
    is_gutter = [set(characters) == {" "} for characters in zip_longest(*lines, fillvalue=" ")]
    has_columns = [is_blank for is_blank, _ in groupby(is_gutter)].count(False) > 1
    for line in lines if has_columns else []:
        for cell in re.finditer(r"(?<!\S)[^\W\d]\S*(?=( [^\W\d]\S*))", line):
            if not is_gutter[cell.end()]:
                raise DataError(
                    f"Its columns have fixed widths, and cells such as {quoted([cell[0] + cell[1]])} hold spaces. "
                    "Save it as CSV or xlsx, or give --separator."
                )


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

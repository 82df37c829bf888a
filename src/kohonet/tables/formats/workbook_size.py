"""Measuring a workbook before it is opened. Its reader would end the process on running out of memory."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from kohonet.tables.limits import (
    MAX_LINE_LENGTH,
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_BYTES,
    SHEET_COLUMNS,
    check_limit,
    check_packing,
)

_BLOCK_BYTES = 1 << 23
_FILLED_CELL = r"""\sr=["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^/<>])?>"""
_SHARED_TEXT = r"""\st=["']s["'][^<>]*>\s*<[^<>]*>[0-9]+"""
_SHORT_TEXT = 200


def check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_limit(unpacked, MAX_WORKBOOK_BYTES, "bytes when unpacked")
        check_packing(path.stat().st_size, unpacked)
        names = archive.namelist()
        lengths = pl.Series(dtype=pl.Int64)
        for name in (name for name in names if name.lower().endswith("sharedstrings.xml")):
            lengths = _text_lengths(elements(archive, name, "si>"))
        for name in (name for name in names if "worksheets/" in name):
            _check_sheet(elements(archive, name, "row>"), lengths)


def elements(archive: zipfile.ZipFile, name: str, tag_end: str) -> Iterator[pl.Series]:
    """A member's XML, a block at a time, cut wherever a tag ends so."""
    rest = ""
    with archive.open(name) as member:
        while block := member.read(_BLOCK_BYTES):
            elements = pl.Series([rest + block.decode("latin-1")]).str.split(tag_end)[0]
            rest = elements[-1]
            check_limit(len(rest), MAX_LINE_LENGTH, "characters in a row")
            yield elements.head(-1)
    yield pl.Series([rest])


def _text_lengths(blocks: Iterator[pl.Series]) -> pl.Series:
    """The length of each text that cells refer to by its number."""
    lengths = []
    for pieces in blocks:
        for count in re.findall(r"uniqueCount=.0*(\d{1,30})", "".join(pieces.head(1))):
            check_limit(int(count), MAX_SHEET_CELLS, "different texts")
        lengths.append(pieces.filter(pieces.str.contains(r"</(?:\w+:)?$")).str.len_bytes().cast(pl.Int64))
    return pl.concat(lengths)


def _check_sheet(blocks: Iterator[pl.Series], text_lengths: pl.Series) -> None:
    """The reader allocates the whole area that the values span, and a copy of a shared text for each use."""
    long_texts = (text_lengths > _SHORT_TEXT).arg_true().cast(pl.Int64)
    n_rows = n_columns = n_characters = 0
    for pieces in blocks:
        rows = pieces.filter(pieces.str.contains("[<:](?:v|is)[ >]"))
        if rows.is_empty():
            continue
        cells = _found(rows, _FILLED_CELL).str.slice(4, 16)
        numbers = pl.concat([cells.str.extract("[0-9]+", 0), rows.str.extract(r"row\s[^<>]*?\br=.([0-9]{1,12})")])
        n_rows = max(n_rows + len(rows), *numbers.cast(pl.Int64).drop_nulls().top_k(1), 0)
        unplaced = rows.str.count_matches(r"[<:]c[\s/>]").cast(pl.Int64) - rows.str.count_matches(r"\sr=.[A-Za-z]")
        letters = cells.str.extract("[A-Za-z]+", 0).unique().str.to_uppercase()
        n_columns = max(n_columns, max(map(column_number, letters), default=0) + max(unplaced))
        check_limit(n_columns, SHEET_COLUMNS, "columns in a sheet")
        check_limit(n_rows * n_columns, MAX_SHEET_CELLS, "cells in a sheet, counting empty ones between")
        if len(long_texts):
            used = _found(rows, _SHARED_TEXT).str.extract("[0-9]+$", 0).cast(pl.Int64, strict=False)
            n_characters += int(used.replace_strict(long_texts, text_lengths.gather(long_texts), default=0).sum())
            check_limit(n_characters, MAX_WORKBOOK_BYTES // 2, "characters in a sheet")


def _found(rows: pl.Series, pattern: str) -> pl.Series:
    return rows.str.join().str.extract_all(pattern)[0]


def column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))

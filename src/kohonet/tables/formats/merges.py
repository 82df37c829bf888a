"""Cells of a sheet that are merged down a column, as a region's is beside its shops. fastexcel does not list them."""

import re
import zipfile
from collections import defaultdict, deque
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from kohonet.tables.formats.workbook_size import column_number, elements

Spans = list[tuple[int, int]]

_MERGED_DOWN = re.compile(r"mergeCell\s+ref=.([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})")


def merged_rows(path: Path, position: int) -> dict[int, Spans]:
    """For columns of the sheet at a position, the first and last row of each merged range. All count from 0."""
    with zipfile.ZipFile(path) as archive:
        try:
            after_last_row = deque(elements(archive, _sheet_member(archive, position), "row>"), maxlen=1)[0].item()
        except LookupError, StopIteration, ElementTree.ParseError:  # an .ods or .xlsb file, which fastexcel reads too
            return {}
    spans = defaultdict(list)
    for letters, first, last in _MERGED_DOWN.findall(after_last_row):
        spans[column_number(letters) - 1].append((int(first) - 1, int(last) - 1))
    return spans


def fill_down(cells: pl.Series, spans: Spans) -> pl.Series:
    """The column with the first cell of each span repeated in the span's other rows."""
    if not spans:
        return cells
    firsts, lasts = np.sort(spans, axis=0).T
    rows = np.arange(len(cells))
    is_covered = np.searchsorted(firsts, rows) > np.searchsorted(lasts, rows)
    return cells.gather(np.maximum.accumulate(np.where(is_covered, 0, rows)))


def _sheet_member(archive: zipfile.ZipFile, position: int) -> str:
    sheet = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")[position]
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    return "xl/" + target.removeprefix("/").removeprefix("xl/")

"""The text format of SOM_PAK and LVQ_PAK: a line with the dimension, then one vector a line, with its labels."""

import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.formats.delimited import read_delimited
from kohonet.tables.formats.text import guess_encoding, read_blocks
from kohonet.tables.limits import MAX_COLUMNS, check_limit
from kohonet.tables.words import quoted

_FIRST_LINE = re.compile(r"(?P<dimension>[0-9]{1,12})(?P<rest>(?:\s+(?:hexa|rect|lvq|data)\b.*)?)")


class Pak(NamedTuple):
    """What a .dat or .cod file holds."""

    header: list[str]  # the first line's words after the dimension: ["hexa", "12", "8", "bubble"] for a map
    vectors: np.ndarray  # float64, NaN for x
    labels: list[tuple[str, ...]]
    weights: np.ndarray  # 1 unless a line says weight=


def read_pak(path: Path, encoding: str | None = None) -> Pak:
    lines = _lines(path, encoding)
    first = _FIRST_LINE.fullmatch(next(lines, (0, ""))[1])
    if first is None or int(first["dimension"]) == 0:
        raise DataError("A SOM_PAK file starts with the number of components, as in '5' or '5 hexa 12 8 bubble'.")
    dimension = int(first["dimension"])
    check_limit(dimension, MAX_COLUMNS, "columns")
    values, labels, weights = array("d"), [], []
    for number, line in lines:
        words = line.split()
        try:
            vector = [math.nan if word == "x" else float(word) for word in words[:dimension]]
            weight = [float(word.removeprefix("weight=")) for word in words[dimension:] if word.startswith("weight=")]
        except ValueError:
            vector = []
        if len(vector) != dimension:
            raise DataError(f"Line {number:,} should start with {dimension} numbers, or x for a gap: {quoted([line])}.")
        values.extend(vector)
        labels.append(tuple(word for word in words[dimension:] if not word.startswith(("weight=", "fixed="))))
        weights.append(weight[0] if weight else 1.0)
    return Pak(first["rest"].split(), np.array(values).reshape(-1, dimension), labels, np.array(weights))


def read_dat(path: Path, options: ReadOptions) -> Iterator[Cells]:
    """The vectors as columns x0, x1, ..., then `label` and `weight` if any line has one."""
    if options.separator or not _is_pak(path, options.encoding):  # other programs call their tables .dat too
        return read_delimited(path, options)
    pak = read_pak(path, options.encoding)
    columns = [pl.Series(f"x{index}", values, nan_to_null=True) for index, values in enumerate(pak.vectors.T)]
    extras = []
    if any(pak.labels):
        extras.append(pl.Series("label", [" ".join(labels) or None for labels in pak.labels]))
    if np.any(pak.weights != 1):
        extras.append(pl.Series("weight", pak.weights))
    carried = tuple(extra.name for extra in extras if extra.name == "weight")
    return iter([Cells(pl.DataFrame(columns + extras), path, carried=carried)])


def _is_pak(path: Path, encoding: str | None) -> bool:
    first = _FIRST_LINE.fullmatch(next(_lines(path, encoding), (0, ""))[1])
    return first is not None


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Numbered lines, without blanks and comments. A # that does not start a line is a label."""
    blocks = read_blocks(path, encoding or guess_encoding(path))
    lines = (line.strip() for block in blocks for line in block.removesuffix("\n").split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#"))

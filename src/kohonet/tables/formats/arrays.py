"""Parquet and NumPy files, which store their own types."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
import polars as pl

from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.frames import to_polars
from kohonet.tables.limits import MAX_COLUMNS, check_limit

_BATCHES_A_READ = 4  # a row group that two reads share is decoded twice


def scan_parquet(path: Path) -> pl.LazyFrame:
    # Absolute and without globbing, so that polars takes the name for neither a URL nor a pattern.
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def read_parquet(path: Path, options: ReadOptions) -> Iterator[Cells]:
    scan = scan_parquet(path)
    names = scan.collect_schema().names()
    check_limit(len(names), MAX_COLUMNS, "columns")
    n_rows = scan.select(pl.len()).collect().item()
    step = options.batch_rows(n_rows, len(names))
    # Slices, since collect_batches reads ahead by many row groups, however large they are.
    for start in range(0, n_rows, _BATCHES_A_READ * step):
        for frame in scan.slice(start, _BATCHES_A_READ * step).collect().iter_slices(step):
            yield Cells(to_polars(frame), path)


def read_npy(path: Path, options: ReadOptions) -> Iterator[Cells]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise DataError(f"It is damaged, or holds Python objects, which are never loaded ({error}).") from error
    width = int(np.prod(array.shape[1:]))
    check_limit(width, MAX_COLUMNS, "columns")
    if array.ndim == 0 or array.size == 0:
        raise DataError("It has no rows.")
    guesses = [f"Took each {array.shape[1:]} slice of the array for one row."] if array.ndim > 2 else []
    step = options.batch_rows(len(array), width)
    for start in range(0, len(array), step):
        rows = np.array(array[start : start + step])
        yield Cells(to_polars(rows if rows.dtype.names else rows.reshape(len(rows), width)), path, guesses)

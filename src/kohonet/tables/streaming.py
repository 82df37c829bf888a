"""Reading a file, a folder or a glob as one long table, a bounded batch at a time."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from kohonet.errors import DataError
from kohonet.tables.cells import Cells, ReadOptions
from kohonet.tables.formats.arrays import scan_parquet
from kohonet.tables.numerals import find_marks, sets_off_thousands
from kohonet.tables.reading import SUFFIXES, find_format, naming, read_batches, suffix_of
from kohonet.tables.words import match_names, quoted

BATCH_CELLS = 4_000_000
_BYTES_A_CELL = 5
_USUAL_PACKING = 5


def find_files(pattern: str | os.PathLike[str]) -> list[Path]:
    """The file, the tables in the folder and its subfolders, or the files that the glob matches, sorted by name."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file() and _is_table(file.relative_to(path))]
        if any(suffix_of(file) != ".txt" for file in files):  # beside other tables, a .txt file is a read-me
            files = [file for file in files if suffix_of(file) != ".txt"]
    elif path.exists():
        files = [path]
    else:
        files = [Path(name) for name in glob.glob(str(path), recursive=True) if Path(name).is_file()]  # noqa: PTH207
    if not files:
        problem = f"The folder has no file ending in {', '.join(SUFFIXES)}" if path.is_dir() else "No such file"
        raise DataError(f"Cannot read {pattern}. {problem}.")
    return sorted(files)


def covers(pattern: str | os.PathLike[str], path: Path) -> bool:
    """Whether a path lies in the folder, or would match the glob. A pattern that names one file covers nothing."""
    place = Path(pattern).expanduser()
    if place.is_dir():
        return path.resolve().is_relative_to(place.resolve())
    return not place.exists() and path.resolve().full_match(place.resolve())


def estimate_cells(paths: Sequence[Path]) -> int:
    """Roughly the rows times the columns of the files, from their sizes and metadata."""
    return sum(map(_estimate_cells, paths))


def stream_cells(paths: Sequence[Path], batch_cells: int = BATCH_CELLS, **overrides: Any) -> Iterator[Cells]:
    """The rows of the files in order, in batches that have the first file's columns and types.

    No batch is empty. Each guess is noted once, and a warning names its file if there are several.
    """
    options = ReadOptions(batch_cells=batch_cells, **overrides)
    first = None
    noted: set[str] = set()
    pending: list[str] = []
    for path in paths:
        for batch in read_batches(path, options):
            prefix = f"{path.name}: " if len(paths) > 1 else ""
            pending += [prefix + warning for warning in batch.warnings]
            if batch.frame.height == 0:
                continue
            first = first or replace(batch, frame=batch.frame.clear())
            guesses = [guess for guess in batch.guesses if guess not in noted]
            warnings = [warning for warning in dict.fromkeys(pending) if warning not in noted]
            noted.update(guesses, warnings)
            pending.clear()
            yield Cells(_conform(batch, first), path, guesses, warnings, first.carried)
    if first is None:
        raise DataError(f"Cannot read {paths[0]}. It has no rows of data.")


def _is_table(path: Path) -> bool:
    """Whether a path within a folder is a table, and not a hidden file, a job's marker or Excel's lock file."""
    return suffix_of(path) in SUFFIXES and not any(part.startswith((".", "_", "~$")) for part in path.parts)


def _estimate_cells(path: Path) -> int:
    with naming(path):
        kind = find_format(path)
        if kind == "parquet":
            scan = scan_parquet(path)
            return scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        is_packed = kind == "xlsx" or path.suffix.lower() == ".gz"
        return path.stat().st_size * (_USUAL_PACKING if is_packed else 1) // _BYTES_A_CELL


def _conform(batch: Cells, first: Cells) -> pl.DataFrame:
    frame, expected = batch.frame, first.frame.schema
    if frame.schema == expected:
        return frame
    names = match_names(expected, frame.columns)
    lacking = [name for name in expected if name not in names]
    extra = sorted(set(frame.columns) - set(names.values()))
    mismatch = f"{batch.source} does not match {first.source}"
    if lacking or extra:
        problem = f"lacks {quoted(lacking, 10)}" if lacking else f"also has {quoted(extra, 10)}"
        raise DataError(f"{mismatch}: it {problem}. All files need the same columns.")
    columns = {}
    for name, dtype in expected.items():
        cells = frame[names[name]]
        if (converted := _cast_without_loss(cells, dtype)) is None:
            raise DataError(f"{mismatch}: its column {name!r} holds {cells.dtype}, not {dtype}. Save them alike.")
        columns[name] = converted
    return pl.DataFrame(columns)


def _cast_without_loss(cells: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    if cells.dtype == pl.String != dtype and find_marks(cells).doubtful and sets_off_thousands(cells, "."):
        return None  # a cast would take 1.200 for 1.2
    try:
        converted = cells.cast(dtype)
        is_exact = dtype == pl.String or cells.dtype == pl.String or converted.cast(cells.dtype).equals(cells)
    except pl.exceptions.PolarsError:
        return None
    return converted if is_exact else None

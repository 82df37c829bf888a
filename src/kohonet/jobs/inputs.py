"""A file, a folder or a glob as one table: read whole if it is small, and otherwise a batch at a time."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.tables.cells import Cells
from kohonet.tables.conventions import Conventions
from kohonet.tables.reading import read_cells
from kohonet.tables.schema import InfiniteCell, check_spellings
from kohonet.tables.streaming import BATCH_CELLS, estimate_cells, find_files, stream_cells
from kohonet.training.progress import with_progress

MAX_CELLS_IN_MEMORY = 60_000_000  # fixed, so that a table takes the same route on every machine
BATCH_BYTES = 24_000_000
SAMPLE_CELLS = 8_000_000
SAMPLE_ROWS = 20_000, 400_000  # at least, and at most


@dataclass(frozen=True)
class Batch:
    """Some rows of a table, with the number of each one's file and its own number in that file.

    `cells` are as they were typed. Give a model `legible`, in which no file's spelling can pass for another's.
    """

    cells: pl.DataFrame
    files: NDArray[np.uint32]
    rows: NDArray[np.int64]
    converted: pl.DataFrame | None = None
    notes: Sequence[str] = ()  # on the converted columns

    @property
    def legible(self) -> pl.DataFrame:
        return self.cells if self.converted is None else self.converted

    def __len__(self) -> int:
        return self.cells.height

    def take(self, numbers: NDArray[np.intp] | slice) -> Batch:
        return Batch(self.cells[numbers], self.files[numbers], self.rows[numbers])

    @classmethod
    def joined(cls, batches: Iterable[Self]) -> Self:
        cells, files, rows = zip(*((batch.cells, batch.files, batch.rows) for batch in batches), strict=True)
        return cls(pl.concat(cells), np.concatenate(files), np.concatenate(rows))


class TableFiles:
    """The files of one table. A pass over them fills in what is known of it.

    Attributes
    ----------
    paths : list of Path
    options, spellings : dict
        The overrides that `read_table` describes: those for files, and `decimal` and `date_order`.
    conventions : Conventions
    streamed : bool
    lengths : list of int
        The rows in each file.
    notes : dict
        What was guessed or left out, as keys.
    carried : tuple of str
        Columns that the format says are no measurements.
    """

    def __init__(self, paths: list[Path], options: dict[str, Any], stream: bool | None = None) -> None:
        self.paths, self.options = paths, dict(options)
        self.spellings = {name: self.options.pop(name, None) for name in ("decimal", "date_order")}
        check_spellings(**self.spellings)
        chosen = {"number": self.spellings["decimal"], "date": self.spellings["date_order"]}
        self.conventions = Conventions(self.names, chosen)
        self.n_cells = estimate_cells(paths)
        self.streamed = self.n_cells > MAX_CELLS_IN_MEMORY if stream is None else stream
        self.lengths = [0] * len(paths)
        self.notes: dict[str, None] = {}
        self.carried: tuple[str, ...] = ()
        self._numbers = {path: number for number, path in enumerate(paths)}
        self._n_pieces: int | None = None

    @classmethod
    def find(
        cls,
        patterns: Iterable[str],
        options: dict[str, Any],
        stream: bool | None = None,
        results: Collection[Path] = (),
    ) -> Self:
        """The files that the patterns name. `results` are no part of a folder's or a glob's table."""
        written, found = {path.resolve() for path in results}, []
        for pattern in patterns:
            named = Path(pattern).expanduser()
            found += [(path, path != named and path.resolve() in written) for path in find_files(pattern)]
        paths = list(dict.fromkeys(path for path, is_result in found if not is_result))
        if not paths:
            raise DataError(f"{found[0][0]} is both the data and a result. Choose another place for results with -o.")
        return cls(paths, options, stream)

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    @cached_property
    def names(self) -> list[str]:
        """Each file's name, with as many of its folders as tell it from the others."""
        paths = [path.absolute() for path in self.paths]
        root = os.path.commonpath([path.parent for path in paths])
        return [path.relative_to(root).as_posix() for path in paths]

    def read(self, seed: int = 0) -> Batch:
        """All the rows or, if they are streamed, a sample in their order. Either way, every file is read."""
        if self.streamed:
            return self._read_by_file(_sample(ahead(_evened(self._pieces("Reading"))), seed))
        return self._read_by_file(Batch.joined(self._pieces()))

    def batches(self, activity: str | None = None, n_features: int = 0) -> Iterator[Batch]:
        """One pass over rows that will be encoded `n_features` wide. With an `activity`, it shows its progress."""
        return ahead(map(self._read_by_file, _evened(self._pieces(activity), n_features)))

    def apart(self) -> Iterator[TableFiles]:
        """Each file that has rows, as a streamed table that another machine can read with no look at the rest."""
        self.conventions.survey(self._all_cells())
        for number in np.flatnonzero(self.lengths).tolist():
            part = TableFiles([self.paths[number].absolute()], self.options, stream=True)
            part.conventions = self.conventions.of_file(number)
            yield part

    @contextmanager
    def locating(self, batch: Batch) -> Iterator[None]:
        """Make an error about a cell of the batch name its file, and its row in that file."""
        try:
            yield
        except InfiniteCell as error:
            cell = InfiniteCell(int(batch.rows[error.row]), error.column)
            raise DataError(f"{self.paths[batch.files[error.row]]}: {cell}") from None

    def _read_by_file(self, batch: Batch) -> Batch:
        if len(self.paths) == 1 and not self.streamed:
            return batch
        converted, notes = self.conventions.read(batch.cells, batch.files, self._all_cells() if self.streamed else None)
        return replace(batch, converted=converted, notes=notes)

    def _all_cells(self) -> Iterator[tuple[int, pl.DataFrame]]:
        """A pass that can run beside another, and reads nothing until it is asked."""
        for piece in stream_cells(self.paths, BATCH_CELLS, **self.options):
            yield self._numbers[piece.source], piece.frame

    def _pieces(self, activity: str | None = None) -> Iterator[Batch]:
        pieces: Iterable[Cells]
        if len(self.paths) == 1 and not self.streamed:
            pieces = [read_cells(self.paths[0], **self.options)]
        else:
            pieces = stream_cells(self.paths, BATCH_CELLS, **self.options)
        lengths, n_pieces = [0] * len(self.paths), 0
        for piece in with_progress(pieces, self._n_pieces, None if activity else False, activity or ""):
            self.notes |= dict.fromkeys(piece.notes)
            self.carried = piece.carried
            number, height = self._numbers[piece.source], piece.frame.height
            yield Batch(piece.frame, np.full(height, number, np.uint32), lengths[number] + np.arange(height))
            lengths[number] += height
            n_pieces += 1
        self.lengths, self._n_pieces = lengths, n_pieces


def _evened(pieces: Iterable[Batch], n_features: int = 0) -> Iterator[Batch]:
    """Batches of about one size, as read or as encoded. Memory bounds them, and the search prunes large ones best."""
    pending, size = [], 0
    for piece in pieces:
        row_bytes = max(int(piece.cells.estimated_size()) // len(piece), 4 * piece.cells.width, 4 * n_features)
        step = BATCH_BYTES // row_bytes + 1
        for start in range(0, len(piece), step):
            pending.append(piece.take(slice(start, start + step)))
            size += len(pending[-1]) * row_bytes
            if size >= BATCH_BYTES:
                yield Batch.joined(pending)
                pending, size = [], 0
    if pending:
        yield Batch.joined(pending)


def ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The items, each made on another thread while the one before is used. Stages of a pass then keep cores busy."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _sample(batches: Iterable[Batch], seed: int) -> Batch:
    """The rows that draw the lowest random keys. Which those are depends only on the seed and the rows' numbers."""
    rng = np.random.default_rng([seed, *b"sample"])  # the bare seed may be the very one that made the data
    bar = 1.0
    kept: list[Batch] = []
    keys: list[NDArray[np.float64]] = []
    for batch in batches:
        size = int(np.clip(SAMPLE_CELLS // batch.cells.width, *SAMPLE_ROWS))
        drawn = rng.random(len(batch))
        chosen = np.flatnonzero(drawn <= bar)
        kept.append(batch.take(chosen))
        keys.append(drawn[chosen])
        if sum(map(len, keys)) > 1.5 * size:
            sample, lowest = _lowest(kept, keys, size)
            kept, keys, bar = [sample], [lowest], lowest.max()
    return _lowest(kept, keys, size)[0]


def _lowest(batches: list[Batch], keys: list[NDArray[np.float64]], size: int) -> tuple[Batch, NDArray[np.float64]]:
    joined = np.concatenate(keys)
    chosen = np.sort(np.argpartition(joined, min(size, len(joined)) - 1)[:size])
    return Batch.joined(batches).take(chosen), joined[chosen]

"""Where training rows live. The batch loop is the same for all; a source only decides who computes the totals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import add, methodcaller
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.kernels.hashing import checksum
from kohonet.training.devices import CPU
from kohonet.training.rows import BLOCK_BYTES, Rows, check_weights, read_only, refuse_infinite
from kohonet.training.search import Nearest, Search
from kohonet.training.totals import Totals

Answer = TypeVar("Answer", Totals, int, list[Any])  # what the pieces of a source can add up


class Hints(NamedTuple):
    """The last search, which tells the next one where to look first. That sets the order of its sums too."""

    prototypes: NDArray[np.float64]
    winners: Any


class Source(ABC):
    """Rows that can be summed by winner, and picked by number."""

    shape: tuple[int, int]
    weights: NDArray[np.float64] | None = None
    n_jobs: int | None = None
    hints: Hints | None = None
    device: str = CPU
    first_row: int = 0  # the number of its first row, if it is a piece of a larger source

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        """One pass over all the rows."""

    @abstractmethod
    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        """The rows with the given numbers, which are in rising order. An infinite value among them is refused."""

    @abstractmethod
    def nearest(self, prototypes: NDArray[np.float64], metric: str, distances: bool = True, k: int = 1) -> Nearest:
        """Each row's k nearest units."""

    @abstractmethod
    def checksum(self) -> int:
        """A number that changes if any value does, and is the same for the same rows in any source."""

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> Any:
        """Each row's winner, or None where the rows are too many to keep anything for each."""
        return self.nearest(prototypes, metric, distances=False).units[:, 0]

    def subset(self, numbers: NDArray[np.intp], weights: NDArray[np.float64] | None) -> Source:
        """Some of the rows, with new weights, as a source of their own."""
        return source_of(self.take(numbers), weights, self.n_jobs, device=self.device)


class MemorySource(Source):
    """Rows that this process can address: an array, a memory map, a sparse matrix or a frame.

    It remembers each row's last winner, which tells the next pass where to look first.
    """

    def __init__(self, X: Any, sample_weight: Any = None, n_jobs: int | None = None, first_row: int = 0) -> None:
        self.rows = Rows.of(X)
        self.shape = self.rows.shape
        self.weights = check_weights(sample_weight, len(self.rows))
        self.n_jobs, self.first_row = n_jobs, first_row

    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        search = self._search(prototypes, metric)
        totals = search.totals(self.weights)
        self.hints = Hints(prototypes, search.units[:, 0])
        return totals

    def nearest(self, prototypes: NDArray[np.float64], metric: str, distances: bool = True, k: int = 1) -> Nearest:
        found = self._search(prototypes, metric, k).nearest(distances)
        self.hints = Hints(prototypes, found.units[:, 0])
        return found

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        block = self.rows.take(numbers)
        refuse_infinite(block, self.first_row + self.rows.origins(numbers))
        return block

    def subset(self, numbers: NDArray[np.intp], weights: NDArray[np.float64] | None) -> Source:
        if not self.rows.in_place and len(numbers) * self.rows.row_bytes <= BLOCK_BYTES:  # then convert them only once
            return super().subset(numbers, weights)
        return MemorySource(self.rows.pick(numbers), weights, self.n_jobs, self.first_row)

    def checksum(self) -> int:
        return checksum_of(self.rows.blocks(), self.first_row)

    def _search(self, prototypes: NDArray[np.float64], metric: str, k: int = 1) -> Search:
        hints = self.hints.winners if self.hints and len(self.hints.prototypes) == len(prototypes) else None
        self.hints = None
        return Search(self.rows, prototypes, k, metric, self.n_jobs, hints=hints, first_row=self.first_row)


class StreamSource(Source):
    """Rows that come a block at a time. Each call of `blocks` must yield the same rows in the same order."""

    def __init__(
        self, blocks: Callable[[], Iterable[Any]], n_rows: int, n_features: int, n_jobs: int | None = None
    ) -> None:
        self.blocks, self.shape, self.n_jobs = blocks, (n_rows, n_features), n_jobs

    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        return self.fold(methodcaller("totals", prototypes, metric))

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        return np.concatenate(self.fold(partial(_take_own, numbers)))

    def nearest(self, prototypes: NDArray[np.float64], metric: str, distances: bool = True, k: int = 1) -> Nearest:
        found = self.fold(partial(_list_nearest, prototypes, metric, distances, k))
        return Nearest(*map(np.concatenate, zip(*found, strict=True)))

    def checksum(self) -> int:
        return self.fold(methodcaller("checksum")) % 2**64

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> Any:
        return None

    def fold(self, question: Callable[[Source], Answer]) -> Answer:
        """One pass: put a question to each piece of the rows, and add up the answers in order."""
        return reduce(add, map(question, self._pieces()))

    def _pieces(self) -> Iterator[Source]:
        n_rows = 0
        for block in self.blocks():
            if block.shape[0]:
                yield source_of(block, None, self.n_jobs, self.first_row + n_rows, self.device)
                n_rows += block.shape[0]
        if n_rows != len(self):
            raise DataError(f"Expected {len(self):,} rows but read {n_rows:,}. Did the data change during training?")


def source_of(
    X: Any, sample_weight: Any = None, n_jobs: int | None = None, first_row: int = 0, device: str = CPU
) -> Source:
    """Rows that this process can address, as a source that computes on the given device."""
    if device == CPU:
        return MemorySource(X, sample_weight, n_jobs, first_row)
    from kohonet.training.tensor_source import TensorSource

    return TensorSource(X, sample_weight, n_jobs, first_row, device)


def checksum_of(blocks: Iterable[tuple[int, NDArray]], first_row: int) -> int:
    """The checksum of blocks, each given with the number of its first row counted from `first_row`."""
    return sum(int(checksum(read_only(block), first_row + start)) for start, block in blocks) % 2**64


def _take_own(numbers: NDArray[np.intp], piece: Source) -> list[NDArray]:
    start, stop = np.searchsorted(numbers, [piece.first_row, piece.first_row + len(piece)])
    return [piece.take(numbers[start:stop] - piece.first_row)] if stop > start else []


def _list_nearest(prototypes: NDArray, metric: str, distances: bool, k: int, piece: Source) -> list[Nearest]:
    return [piece.nearest(prototypes, metric, distances, k)]

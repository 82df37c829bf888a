"""Where training rows live. The batch loop is the same for all; a source only decides who computes the totals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.training.rows import Rows, check_weights, refuse_infinite
from kohonet.training.search import Nearest, Search
from kohonet.training.totals import Totals


class Source(ABC):
    """Rows that can be summed by winner, and picked by number."""

    shape: tuple[int, int]
    weights: NDArray[np.float64] | None = None
    n_jobs: int | None = None

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        """One pass over all the rows."""

    @abstractmethod
    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        """The rows with the given numbers, which are in rising order. An infinite value among them is refused."""

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> Any:
        """Each row's winner, or None where the rows are too many to keep anything for each."""
        return None

    def subset(self, numbers: NDArray[np.intp], weights: NDArray[np.float64] | None) -> "MemorySource":
        """Some of the rows, with new weights, as a source of their own."""
        return MemorySource(self.take(numbers), weights, self.n_jobs)


class MemorySource(Source):
    """Rows that this process can address: an array, a memory map, a sparse matrix or a frame.

    It remembers each row's last winner, which tells the next pass where to look first.
    """

    def __init__(self, X: Any, sample_weight: Any = None, n_jobs: int | None = None, first_row: int = 0) -> None:
        self.rows = Rows.of(X)
        self.shape = self.rows.shape
        self.weights = check_weights(sample_weight, len(self.rows))
        self.n_jobs, self.first_row = n_jobs, first_row
        self._hints: NDArray[np.int32] | None = None
        self._hinted_units = 0

    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        search = self._search(prototypes, metric)
        totals = search.totals(self.weights)
        self._hints = search.units[:, 0]
        return totals

    def nearest(self, prototypes: NDArray[np.float64], metric: str, distances: bool = True) -> Nearest:
        found = self._search(prototypes, metric).nearest(distances)
        self._hints = found.units[:, 0]
        return found

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> NDArray[np.int32]:
        return self.nearest(prototypes, metric, distances=False).units[:, 0]

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        block = self.rows.take(numbers)
        refuse_infinite(block, self.first_row + numbers)
        return block

    def _search(self, prototypes: NDArray[np.float64], metric: str) -> Search:
        hints = self._hints if self._hinted_units == len(prototypes) else None
        self._hints, self._hinted_units = None, len(prototypes)
        return Search(self.rows, prototypes, 1, metric, self.n_jobs, hints=hints, first_row=self.first_row)


class StreamSource(Source):
    """Rows that come a block at a time. Each call of `blocks` must yield the same rows in the same order."""

    def __init__(
        self, blocks: Callable[[], Iterable[Any]], n_rows: int, n_features: int, n_jobs: int | None = None
    ) -> None:
        self.blocks, self.shape, self.n_jobs = blocks, (n_rows, n_features), n_jobs

    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        return reduce(add, (piece.totals(prototypes, metric) for piece in self._pieces()))

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        taken = []
        for piece in self._pieces():
            start, stop = np.searchsorted(numbers, [piece.first_row, piece.first_row + len(piece)])
            if stop > start:
                taken.append(piece.take(numbers[start:stop] - piece.first_row))
        return np.concatenate(taken)

    def _pieces(self) -> Iterator[MemorySource]:
        n_rows = 0
        for block in self.blocks():
            if block.shape[0]:
                yield MemorySource(block, n_jobs=self.n_jobs, first_row=n_rows)
                n_rows += block.shape[0]
        if n_rows != len(self):
            raise DataError(f"Expected {len(self):,} rows but read {n_rows:,}. Did the data change during training?")

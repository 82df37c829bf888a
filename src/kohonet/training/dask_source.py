"""Rows that Dask holds. Each partition is summed where it lies, and the sums are added as a tree."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any, Self
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.training.rows import check_weights
from kohonet.training.sources import Answer, Source, StreamSource, source_of

FAN_IN = 8  # answers that one task of the tree adds


class DaskSource(StreamSource):
    """Rows in partitions, on whichever scheduler is active. The tree is fixed, so the sums do not depend on timing.

    A partition is a matrix, a frame, or a function that yields blocks of rows. `n_jobs` is the threads of each task.
    """

    def __init__(self, partitions: Sequence[Delayed], n_features: int, lengths: Sequence[int] | None = None) -> None:
        self.partitions = partitions
        self.lengths = tuple(dask.compute(*map(dask.delayed(_count), partitions)) if lengths is None else lengths)
        self.shape = (sum(self.lengths), n_features)
        if 0 in self.shape:
            raise DataError(f"X must have at least one row and one column; got shape {self.shape}.")
        self._collection: Any = None
        self._weights: Sequence[Delayed] = ()

    @classmethod
    def of(cls, X: Any, sample_weight: Any = None) -> Self:
        """The rows of a Dask array or frame."""
        X = whole_rows(X)
        known = isinstance(X, da.Array) and not math.isnan(X.shape[0])
        partitions = X.to_delayed().ravel().tolist() if isinstance(X, da.Array) else X.to_delayed()
        source = cls(partitions, X.shape[1], X.chunks[0] if known else None)
        source._collection, source.weights = X, check_weights(sample_weight, len(source))
        if source.weights is not None:  # sent once, not with every pass
            source._weights = da.from_array(source.weights, (source.lengths,)).persist().to_delayed().tolist()
        return source

    @classmethod
    def of_streams(
        cls, streams: Sequence[Callable[[], Iterable[Any]]], n_features: int, lengths: Sequence[int] | None = None
    ) -> Self:
        """The rows that some picklable functions yield. Workers call them afresh on every pass."""
        return cls([dask.delayed(stream, traverse=False) for stream in streams], n_features, lengths)

    def fold(self, question: Callable[[Source], Answer]) -> Answer:
        name = uuid4().hex
        shared = DataNode(f"question-{name}", question)  # it holds the prototypes, so each worker gets it once
        level, first_row = [], 0
        for index, (partition, length) in enumerate(zip(self.partitions, self.lengths, strict=True)):
            if length:
                ask = partial(_ask, (length, self.shape[1]), first_row, self.n_jobs, self.device)
                weights = TaskRef(self._weights[index].key) if self._weights else None
                level.append(Task((f"search-{name}", index), ask, shared.ref(), TaskRef(partition.key), weights))
            first_row += length
        tasks = [shared, *level]
        while len(level) > 1:
            groups = [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)]
            level = [
                Task((f"add-{name}", len(tasks) + index), _add, *(task.ref() for task in group))
                for index, group in enumerate(groups)
            ]
            tasks += level
        layer = {task.key: task for task in tasks}
        graph = HighLevelGraph.from_collections(name, layer, [*self.partitions, *self._weights])
        return Delayed(level[0].key, graph, layer=name).compute()

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> Any:
        if self._collection is None:
            return None
        return lazy_winners(self._collection, prototypes, metric, self.n_jobs, self.device)


def lazy_winners(X: Any, prototypes: NDArray[np.float64], metric: str, n_jobs: int | None, device: str) -> Any:
    """The winners of `whole_rows`, not yet computed: a Dask array for an array, and a series for a frame."""
    settings = dask.delayed(prototypes.copy(), traverse=False), metric, n_jobs, device
    if isinstance(X, da.Array):
        return X.map_blocks(_winners, *settings, drop_axis=1, meta=np.empty(0, np.int32))
    return X.map_partitions(_winner_series, *settings, meta=("unit", np.int32))


def whole_rows(X: Any) -> Any:
    """X with no row split between partitions."""
    if getattr(X, "ndim", 0) != 2 or math.isnan(X.shape[1]):
        raise DataError(f"X must be a Dask frame, or a Dask array of rows by a known number of columns; got {X!r}.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def _count(partition: Any) -> int:
    return sum(block.shape[0] for block in partition()) if callable(partition) else partition.shape[0]


def _ask(
    shape: tuple[int, int],
    first_row: int,
    n_jobs: int | None,
    device: str,
    question: Callable[[Source], Answer],
    partition: Any,
    weights: NDArray[np.float64] | None,
) -> Answer:
    source = StreamSource(partition if callable(partition) else lambda: [partition], *shape, n_jobs or 1)
    source.first_row, source.weights, source.device = first_row, weights, device
    return source.fold(question)


def _add(*answers: Answer) -> Answer:
    return reduce(add, answers)


def _winners(block: Any, prototypes: NDArray[np.float64], metric: str, n_jobs: int | None, device: str) -> NDArray:
    if block.shape[0] == 0:
        return np.empty(0, np.int32)
    try:
        return source_of(block, None, n_jobs or 1, device=device).labels(prototypes, metric)
    except DataError as error:
        raise DataError(f"In one partition of X: {error}") from None


def _winner_series(frame: Any, *settings: Any) -> Any:
    return frame.iloc[:, :0].assign(unit=_winners(frame, *settings))["unit"]

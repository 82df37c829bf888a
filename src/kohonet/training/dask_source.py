"""Rows that Dask holds. Each partition is summed where it lies, and the sums are added as a tree."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import add, getitem, methodcaller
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
from kohonet.training.sources import Answer, Hints, Source, StreamSource, source_of
from kohonet.training.totals import Totals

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
        self._weights: dict[int, Delayed] = {}

    @classmethod
    def of(cls, X: Any, sample_weight: Any = None) -> Self:
        """The rows of a Dask array or frame."""
        X = whole_rows(X)
        known = isinstance(X, da.Array) and not math.isnan(X.shape[0])
        partitions = X.to_delayed().ravel().tolist() if isinstance(X, da.Array) else X.to_delayed()
        source = cls(partitions, X.shape[1], X.chunks[0] if known else None)
        source._collection, source.weights = X, check_weights(sample_weight, len(source))
        if source.weights is not None:  # sent once, not with every pass
            source._weights = dict(enumerate(da.from_array(source.weights, (source.lengths,)).persist().to_delayed()))
        return source

    @classmethod
    def of_streams(
        cls, streams: Sequence[Callable[[], Iterable[Any]]], n_features: int, lengths: Sequence[int] | None = None
    ) -> Self:
        """The rows that some picklable functions yield. Workers call them afresh on every pass."""
        return cls([dask.delayed(stream, traverse=False) for stream in streams], n_features, lengths)

    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        if self._collection is None:  # streams keep nothing for each row
            return super().totals(prototypes, metric)
        # Hints are results of tasks rather than state, so a pass gives the same bits on whichever worker it runs.
        totals, *hints = dask.persist(*self._plan(methodcaller("totals", prototypes, metric)))
        self.hints = Hints(prototypes, dict(zip(np.flatnonzero(self.lengths).tolist(), hints, strict=True)))
        return totals.compute()

    def fold(self, question: Callable[[Source], Answer]) -> Answer:
        return self._plan(question)[0].compute()

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> Any:
        if self._collection is None:
            return None
        return lazy_winners(self._collection, prototypes, metric, self.n_jobs, self.device)

    def _plan(self, question: Callable[[Source], Answer]) -> list[Delayed]:
        """The sum of the partitions' answers, followed by the hints that each is left with."""
        name = uuid4().hex
        shared = DataNode(f"question-{name}", question)  # it holds the prototypes, so each worker gets it once
        old_hints, starts = self.hints.winners if self.hints else {}, np.cumsum([0, *self.lengths]).tolist()
        searches = []
        for index in np.flatnonzero(self.lengths).tolist():
            ask = partial(_ask, (self.lengths[index], self.shape[1]), starts[index], self.n_jobs or 1, self.device)
            inputs = self.partitions[index], self._weights.get(index), old_hints.get(index)
            references = [None if each is None else TaskRef(each.key) for each in inputs]
            searches.append(Task((f"search-{name}", index), ask, shared.ref(), *references))
        answers, hints = (
            [Task((f"{part}-{name}", index), getitem, search.ref(), place) for index, search in enumerate(searches)]
            for place, part in enumerate(("answer", "hints"))
        )
        tree = _tree(f"add-{name}", answers)
        layer = {task.key: task for task in (shared, *searches, *hints, *tree)}
        needed = [*self.partitions, *self._weights.values(), *old_hints.values()]
        graph = HighLevelGraph.from_collections(name, layer, needed)
        return [Delayed(task.key, graph, layer=name) for task in (tree[-1], *hints)]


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
    n_jobs: int,
    device: str,
    question: Callable[[Source], Answer],
    partition: Any,
    weights: NDArray[np.float64] | None,
    hints: Hints | None,
) -> tuple[Answer, Hints | None]:
    if callable(partition):
        stream = StreamSource(partition, *shape, n_jobs)
        stream.first_row, stream.device = first_row, device
        return stream.fold(question), None
    if partition.shape != shape:
        raise DataError(f"A partition has shape {partition.shape}, not {shape}. Did the data change during training?")
    source = source_of(partition, None, n_jobs, first_row, device)
    source.weights, source.hints = weights, hints
    return question(source), source.hints


def _tree(name: str, leaves: list[Task]) -> list[Task]:
    """The leaves, and tasks that add them up. The last gives the whole sum."""
    tasks, level = list(leaves), leaves
    while len(level) > 1:
        groups = [[task.ref() for task in level[start : start + FAN_IN]] for start in range(0, len(level), FAN_IN)]
        level = [Task((name, index), _add, *group) for index, group in enumerate(groups, len(tasks))]
        tasks += level
    return tasks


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

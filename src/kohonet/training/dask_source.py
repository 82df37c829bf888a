"""Rows that Dask holds. Each partition is summed where it lies, and the sums are added as a tree."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, Self

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.training.dask_graphs import Graph
from kohonet.training.rows import check_weights
from kohonet.training.sources import Answer, Hints, Source, StreamSource, source_of
from kohonet.training.totals import Totals


class Reply(NamedTuple):
    """What a pass leaves of one partition. Only the answer is sent on."""

    answer: Any
    hints: Hints | None = None


class DaskSource(StreamSource):
    """Rows in partitions, on whichever scheduler is active.

    A partition is a matrix, a frame, or a function that yields blocks of rows. `n_jobs` is the threads of each task.
    """

    def __init__(self, partitions: Sequence[Delayed], n_features: int, lengths: Sequence[int] | None = None) -> None:
        if lengths is None:
            graph = Graph(partitions)
            graph.sum([graph.task("count", _count, partition) for partition in partitions], "lengths")
            lengths = graph.persist("lengths")[0].compute()
        self.partitions, self.lengths = partitions, tuple(lengths)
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
        cls, streams: Sequence[Callable[[], Iterable[Any]]], n_features: int, lengths: Sequence[int]
    ) -> Self:
        """The rows that some picklable functions yield. Workers call them afresh on every pass."""
        return cls([dask.delayed(stream, traverse=False) for stream in streams], n_features, lengths)

    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        # Hints are results of tasks rather than state, so a pass gives the same bits on whichever worker it runs.
        totals, replies = self._pass(methodcaller("totals", prototypes, metric))
        if self._collection is not None:  # streams keep nothing for each row
            self.hints = Hints(prototypes, replies)
        return totals

    def fold(self, question: Callable[[Source], Answer]) -> Answer:
        return self._pass(question)[0]

    def labels(self, prototypes: NDArray[np.float64], metric: str) -> Any:
        if self._collection is None:
            return None
        return lazy_winners(self._collection, prototypes, metric, self.n_jobs, self.device)

    def _pass(self, question: Callable[[Source], Answer]) -> tuple[Answer, dict[int, Delayed]]:
        """The whole answer and, still on the workers, the reply of each partition that has rows."""
        last: dict[int, Delayed] = self.hints.winners if self.hints else {}
        starts = np.cumsum([0, *self.lengths]).tolist()
        graph = Graph([*self.partitions, *self._weights.values(), *last.values()])
        shared, filled, answers = graph.share(question), np.flatnonzero(self.lengths).tolist(), []
        for i in filled:
            ask = partial(_ask, (self.lengths[i], self.shape[1]), starts[i], self.n_jobs or 1, self.device)
            reply = graph.task("search", ask, shared, self.partitions[i], self._weights.get(i), last.get(i))
            answers.append(graph.task("answer", attrgetter("answer"), reply))
        graph.sum(answers, "search")
        kept = graph.persist("search")
        return kept[-1].compute(), dict(zip(filled, kept[:-1], strict=True))


def lazy_winners(X: Any, prototypes: NDArray[np.float64], metric: str, n_jobs: int | None, device: str) -> Any:
    """The winners of `whole_rows`, not yet computed."""
    return lazy_labels(X, partial(_winners, prototypes.copy(), metric, n_jobs, device), "unit")


def lazy_labels(X: Any, label: Callable[[Any], NDArray[np.int32]], name: str) -> Any:
    """What `label` gives for each partition of `whole_rows`: a Dask array for an array, and a series for a frame."""
    shared = dask.delayed(label, traverse=False)  # sent to each worker once
    if isinstance(X, da.Array):
        return X.map_blocks(_labels, shared, drop_axis=1, meta=np.empty(0, np.int32))
    return X.map_partitions(_label_series, shared, name, meta=(name, np.int32))


def whole_rows(X: Any) -> Any:
    """X with no row split between partitions."""
    if getattr(X, "ndim", 0) != 2 or math.isnan(X.shape[1]):
        given = f"shape {X.shape}" if isinstance(X, da.Array) else f"a {type(X).__name__}"
        raise DataError(f"X must be a Dask frame, or a Dask array of rows by a known number of columns; got {given}.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def _count(partition: Any) -> list[int]:
    return [partition.shape[0]]


def _ask(
    shape: tuple[int, int],
    first_row: int,
    n_jobs: int,
    device: str,
    question: Callable[[Source], Answer],
    partition: Any,
    weights: NDArray[np.float64] | None,
    last: Reply | None,
) -> Reply:
    if callable(partition):
        stream = StreamSource(partition, *shape, n_jobs)
        stream.first_row, stream.device = first_row, device
        return Reply(stream.fold(question))
    if partition.shape != shape:
        raise DataError(f"A partition has shape {partition.shape}, not {shape}. Did the data change during training?")
    if isinstance(partition, np.ndarray):  # off the network it is misaligned, and one copy costs less than many small
        partition = np.require(partition, requirements="A")
    source = source_of(partition, None, n_jobs, first_row, device)
    source.weights, source.hints = weights, last.hints if last else None
    return Reply(question(source), source.hints)


def _winners(prototypes: NDArray[np.float64], metric: str, n_jobs: int | None, device: str, block: Any) -> NDArray:
    return source_of(block, None, n_jobs or 1, device=device).labels(prototypes, metric)


def _labels(partition: Any, label: Callable[[Any], NDArray[np.int32]]) -> NDArray[np.int32]:
    try:
        return label(partition) if partition.shape[0] else np.empty(0, np.int32)
    except DataError as error:
        raise DataError(f"In one partition of X: {error}") from None


def _label_series(frame: Any, label: Callable[[Any], NDArray[np.int32]], name: str) -> Any:
    return frame.iloc[:, :0].assign(**{name: _labels(frame, label)})[name]

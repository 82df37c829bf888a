"""TableMap on a Dask frame or array. A sample decides the encoding and the clusters, and every row trains the map."""

from copy import copy
from typing import Any

import dask
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohonet.training.dask_graphs import Graph
from kohonet.training.dask_source import DaskSource, lazy_labels, whole_rows
from kohonet.training.sampling import draw_rows, draw_seed

SAMPLE_ROWS = 100_000


def fit_table(model: Any, X: Any) -> tuple[str, ...]:
    """Fit a TableMap, and return its notes on the sample. A table no larger than a sample is fitted in memory."""
    table = DaskSource.of(X)
    rng = np.random.default_rng([draw_seed(model.random_state or 0), 8])  # never afresh, or no checkpoint would match
    sample = _take(table, draw_rows(table, SAMPLE_ROWS, rng)[0])
    if len(sample) == len(table):
        placed = model.fit_place(sample)
    else:
        placed = model.fit_place(sample, lambda fitting: _encoded(fitting, table))
        model.recount(np.rint(_encoded(model, table).totals(model.som_.prototypes_, model.som_.metric).hits))
    model.labels_ = lazy_clusters(model, X)
    return placed.notes


def lazy_clusters(model: Any, X: Any) -> Any:
    """Each row's cluster, not yet computed: a Dask array for an array, and a series for a frame."""
    return lazy_labels(whole_rows(X), _for_workers(model).predict, "cluster")


def _take(table: DaskSource, numbers: NDArray[np.intp]) -> Any:
    graph, starts = Graph(table.partitions), np.cumsum([0, *table.lengths[:-1]])
    shares = zip(table.partitions, np.split(numbers, np.searchsorted(numbers, starts[1:])), starts, strict=True)
    graph.sum([graph.task("take", _rows, part, own - start) for part, own, start in shares if len(own)], "sample")
    pieces = graph.persist("sample")[0].compute()
    return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pd.concat(pieces)


def _encoded(model: Any, table: DaskSource) -> DaskSource:
    shared = dask.delayed(_for_workers(model), traverse=False)
    partitions = [dask.delayed(_matrix)(partition, shared) for partition in table.partitions]
    source = DaskSource(partitions, model.encoder_.n_features, table.lengths)
    source.device = model.device
    return source


def _for_workers(model: Any) -> Any:
    """The model as it is now, less its labels, which may be large or lazy."""
    model = copy(model)
    model.labels_, model.n_jobs = None, model.n_jobs or 1
    if hasattr(model, "som_"):
        model.som_ = copy(model.som_)
        model.som_.labels_ = None
    return model


def _rows(partition: Any, numbers: NDArray[np.intp]) -> list[Any]:
    return [partition.take(numbers, axis=0)]


def _matrix(partition: Any, model: Any) -> NDArray:
    return model.encode(partition).matrix

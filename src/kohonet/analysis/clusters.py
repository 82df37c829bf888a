"""Clusters of a map's units: natural groups where the rows leave gaps, and segments of one cloud where they do not."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.analysis.cuts import Cuts
from kohonet.analysis.graph import Graph, normalised
from kohonet.analysis.grouping import Labels, covering_groups, single
from kohonet.analysis.mixture import polished
from kohonet.analysis.quality import count_hits
from kohonet.analysis.slices import MAX_COLUMNS, Slices
from kohonet.analysis.splitting import split_groups
from kohonet.checks import check_count, is_auto
from kohonet.errors import DataError, ParameterError
from kohonet.training.rows import Rows
from kohonet.training.search import winners
from kohonet.training.threads import serial_blas

FEW_UNITS = 6  # on a map this small, each unit is meant as a cluster


class MapClusters:
    """The ways to divide a trained map into clusters, judged by the rows that lie on it.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The rows. NaN is a gap.
    prototypes : ndarray of shape (n_units, n_features)
    units : ndarray of shape (n_rows,), optional
        Each row's winner, if it is known already.
    metric : str
        The map's metric.
    """

    @serial_blas()
    def __init__(self, X: Any, prototypes: NDArray, units: NDArray | None = None, metric: str = "euclidean") -> None:
        rows = Rows.of(X)
        self.prototypes = np.asarray(prototypes, dtype=np.float64)
        units = winners(rows, self.prototypes, metric=metric) if units is None else units
        self.hits = count_hits(units, len(prototypes))
        if not self.hits.any():
            raise DataError("No row has any value, so there is nothing to cluster.")
        self.graph = Graph.build(rows, self.prototypes, units, directions=metric == "cosine")
        self._cuts, self._rows, self._units, self._metric = Cuts(self.graph), rows, units, metric

    @property
    def max_clusters(self) -> int:
        return int(np.count_nonzero(self.hits))

    @property
    def n_clusters(self) -> int:
        """The automatic count."""
        if len(self.prototypes) <= FEW_UNITS:
            return self.max_clusters
        with serial_blas():
            return self._cuts.best.n_parts if self._cuts.best else min(2, len(self.graph))

    @property
    def n_groups(self) -> int:
        """How many natural groups there are: the largest count whose borders all lie in gaps. 1 if there is none."""
        with serial_blas():
            return self._cuts.groups.n_parts if self._cuts.groups else 1

    def is_overlapping(self, n_clusters: int) -> bool:
        """Whether the rows thin out between the clusters of this count, though they leave no clear gaps."""
        with serial_blas():
            best = self._cuts.best
        return bool(best and self.n_groups < n_clusters == best.n_parts and best.dip < 1 and best.solid)

    @serial_blas()
    def are_slices(self, n_clusters: int) -> bool:
        """Whether the clusters of this count are k-means slices of one cloud."""
        if self._metric != "euclidean" or not 1 < n_clusters < len(self.graph):
            return False
        is_narrow = self._rows.shape[1] <= MAX_COLUMNS
        return self._cuts.only_chip(n_clusters) or (is_narrow and self._cuts.is_arbitrary(n_clusters))

    @cached_property
    def slices(self) -> Slices:
        return Slices(self._rows, self._units)

    @serial_blas()
    def partition(self, n_clusters: int | str = "auto") -> Labels:
        """Each unit's cluster, empty units included. Clusters are numbered from 0 by falling number of rows."""
        count = self.n_clusters if is_auto(n_clusters) else check_count("n_clusters", n_clusters)
        if count > self.max_clusters:
            raise ParameterError(
                f"Cannot make {count} clusters: the rows fall on only {self.max_clusters} of the map's units. "
                "Ask for fewer clusters, or train a larger map."
            )
        if count in (1, len(self.graph)):
            clusters = self.graph.node_of_unit % count
        elif (sliced := self._sliced(count)) is not None:
            clusters = sliced
        elif count < len(self.graph) and (nodes := self._node_labels(count)) is not None:
            clusters = polished(self.graph, nodes)[self.graph.node_of_unit]
        else:
            clusters = self._compact_clusters(count)
        first_units = np.unique(clusters, return_index=True)[1]
        by_size = np.lexsort([first_units, -np.bincount(clusters, self.hits)])
        return np.argsort(by_size)[clusters]

    def _sliced(self, count: int) -> Labels | None:
        if not self.are_slices(count):
            return None
        labels = self.slices.of_units(self.prototypes, count)
        return labels if np.bincount(labels, self.hits, count).all() else None

    def _node_labels(self, count: int) -> Labels | None:
        cuts = self._cuts
        if base := cuts.base_to_split(count):
            labels = split_groups(self.graph, base.labels, count)
            if labels is not None:
                return labels
        cut = cuts.into(count)
        return cut.labels if cut else None

    def _compact_clusters(self, count: int) -> Labels:
        used = np.flatnonzero(self.hits)
        points = normalised(self.prototypes, self.prototypes[used], directions=False)
        labels = covering_groups(points[used], self.hits[used].astype(np.float64), count)
        nearest_used = winners(single(points), points[used])
        nearest_used[used] = np.arange(len(used))
        return labels[nearest_used]


def cluster_units(X: Any, prototypes: NDArray, n_clusters: int | str = "auto", metric: str = "euclidean") -> Labels:
    """Each unit's cluster, numbered from 0 by size. Index it with the rows' winners to label the rows."""
    return MapClusters(X, prototypes, metric=metric).partition(n_clusters)

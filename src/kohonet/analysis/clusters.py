"""Clusters of a map's units: natural groups where the rows leave gaps, and segments of one cloud where they do not."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.spatial.distance import squareform

from kohonet.analysis.graph import Graph
from kohonet.analysis.grouping import Labels, covering_groups, renumbered
from kohonet.analysis.spectral import Spectrum
from kohonet.checks import check_count, is_auto
from kohonet.errors import DataError, ParameterError
from kohonet.training.rows import Rows
from kohonet.training.search import winners
from kohonet.training.threads import serial_blas

MAX_SEGMENTS = 12
MAX_GROUPS = 64
FEW_UNITS = 6  # on a map this small, each unit is meant as a cluster
MIN_GROUP_ROWS = 5
GAP = 0.45  # a leak below this marks a gap
DOMINANT = 0.6  # a cluster with more than this share of the rows says little, unless it stands well apart
WELL_APART = 0.3  # silhouette
DOUBT = 2.5
JUMP = 4
LEAST = 0.01


class Candidate(NamedTuple):
    """One way to cut the graph."""

    labels: Labels
    leak: float
    in_gaps: bool
    silhouette: float
    sizes: NDArray[np.float64]

    @property
    def informative(self) -> bool:
        return self.silhouette >= WELL_APART or self.sizes.max() <= DOMINANT * self.sizes.sum()

    @property
    def merit(self) -> float:
        """Compact clusters are good, and so are borders that few rows lie on."""
        return self.silhouette / max(self.leak, GAP) ** (1 / 3)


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

    def __init__(self, X: Any, prototypes: NDArray, units: NDArray | None = None, metric: str = "euclidean") -> None:
        rows = Rows.of(X)
        self.prototypes = np.asarray(prototypes, dtype=np.float64)
        units = winners(rows, self.prototypes, metric=metric) if units is None else units
        self.hits = np.bincount(units + 1, minlength=len(prototypes) + 1)[1:]
        if not self.hits.any():
            raise DataError("No row has any value, so there is nothing to cluster.")
        self.graph = Graph.build(rows, self.prototypes, units, directions=metric == "cosine")
        self._min_rows = min(MIN_GROUP_ROWS, max(self.hits.sum() / 10, 2))
        self._candidates: dict[int, Candidate | None] = {}

    @property
    def max_clusters(self) -> int:
        return int(np.count_nonzero(self.hits))

    @cached_property
    def n_clusters(self) -> int:
        """The automatic count."""
        if len(self.prototypes) <= FEW_UNITS:
            return self.max_clusters
        with serial_blas():
            return self.n_groups if self._groups_suffice else self._best_segment_count()

    @cached_property
    def n_groups(self) -> int:
        """How many natural groups there are: the largest count whose borders all lie in gaps. 1 if there is none."""
        with serial_blas():
            for count in self._likely_counts():
                candidate = self._candidate(count)
                if candidate and candidate.in_gaps and candidate.sizes.min() >= self._min_rows:
                    return count
        return 1

    def is_natural(self, n_clusters: int) -> bool:
        """Whether gaps divide all the clusters of this count."""
        return 1 < n_clusters <= self.n_groups

    def partition(self, n_clusters: int | str = "auto") -> Labels:
        """Each unit's cluster, empty units included. Clusters are numbered from 0 by falling number of rows."""
        count = self.n_clusters if is_auto(n_clusters) else check_count("n_clusters", n_clusters)
        if count > self.max_clusters:
            raise ParameterError(
                f"Cannot make {count} clusters: the rows fall on only {self.max_clusters} of the map's units. "
                "Ask for fewer clusters, or train a larger map."
            )
        with serial_blas():
            nodes = self._node_labels(count)
            clusters = self._compact_clusters(count) if nodes is None else nodes[self.graph.node_of_unit]
        by_size = np.argsort(-np.bincount(clusters, self.hits), kind="stable")
        return np.argsort(by_size)[clusters]

    def _node_labels(self, count: int) -> Labels | None:
        if count > len(self.graph):
            return None
        if count in (1, len(self.graph)):
            return np.arange(len(self.graph)) % count
        if count > self.n_groups and self._groups_suffice:
            return self._split_groups(count)
        candidate = self._candidate(count)
        return candidate.labels if candidate else None

    def _compact_clusters(self, count: int) -> Labels:
        used = np.flatnonzero(self.hits)
        labels = covering_groups(self.prototypes[used], self.hits[used].astype(np.float64), count)
        return labels[winners(self.prototypes, self.prototypes[used])]

    @cached_property
    def _core(self) -> NDArray[np.bool_]:
        """The nodes that are not strays: islands with too few rows to be a group."""
        island_sizes = np.bincount(self.graph.islands, self.graph.sizes)[self.graph.islands]
        core = island_sizes >= self._min_rows
        return core if self.graph.sizes[core].sum() >= 0.8 * self.graph.sizes.sum() else np.ones_like(core)

    @cached_property
    def _spectrum(self) -> Spectrum:
        graph, core = self.graph, np.ix_(self._core, self._core)
        sizes, gaps = graph.sizes[self._core], graph.squared_gaps[core]
        # Faint links by distance alone say which islands to join when few clusters are wanted.
        faint = 1e-5 * np.outer(sizes, sizes) / sizes.sum() / (1 + gaps / (gaps.mean() or 1)) ** 4
        return Spectrum(graph.near_links[core] + faint, sizes, MAX_GROUPS + 1)

    def _candidate(self, count: int) -> Candidate | None:
        if count not in self._candidates:
            labels = self._spectrum.cut(count) if count <= len(self._spectrum.rates) else None
            self._candidates[count] = None if labels is None else self._judged(labels)
        return self._candidates[count]

    def _judged(self, core_labels: Labels) -> Candidate:
        graph = self.graph
        labels = _spread_labels(core_labels, self._core, graph)
        sizes = np.bincount(labels, graph.sizes)
        silhouette = graph.silhouette(labels, rivals=sizes >= 0.03 * sizes.max())
        leak = self._spectrum.leak(core_labels)
        doubt = 0 if self._spectrum.jumps[len(sizes)] >= JUMP else DOUBT * graph.grain**0.5
        return Candidate(labels, leak, self._spectrum.leak(core_labels, doubt) < GAP, silhouette, sizes)

    def _likely_counts(self) -> list[int]:
        """Counts worth testing for natural groups, the largest first. Above a dozen, the spectrum must hint at them."""
        jumps = self._spectrum.jumps[:-1]
        counts = np.arange(len(jumps))
        hinted = (jumps >= 1.5) & (counts <= len(self.graph) / 2)
        return counts[(counts > 1) & ((counts <= MAX_SEGMENTS) | hinted)][::-1].tolist()

    @cached_property
    def _groups_suffice(self) -> bool:
        """Whether the natural groups are the answer, or one of them is a wide cloud that holds most of the rows."""
        groups = self._candidate(self.n_groups) if self.n_groups > 1 else None
        return groups is not None and (groups.informative or self.graph.unexplained < 0.05)

    def _best_segment_count(self) -> int:
        most = min(self.n_groups + MAX_SEGMENTS - 1, len(self.graph) // 2)
        options = {count: each for count in range(self.n_groups + 1, most + 1) if (each := self._candidate(count))}
        merits = {count: each.merit for count, each in options.items() if each.informative}
        if not merits:
            return min(max(self.n_groups, 2), len(self.graph))
        best = max(merits.values())
        return min(count for count, merit in merits.items() if merit >= best - 0.05 * abs(best))

    def _split_groups(self, count: int) -> Labels | None:
        """More clusters than natural groups: what lies farthest from the rest of its group comes off first."""
        graph = self.graph
        groups = self._candidate(self.n_groups).labels
        distances = np.sqrt(graph.squared_gaps)
        distances += 2 * distances.max() * (groups != groups[:, None])
        merges = linkage(squareform(distances, checks=False), "average")[:, :2].astype(np.intp)
        branch_of = np.full(len(graph), 2 * len(graph) - 2)
        members = [np.array([node]) for node in range(len(graph))]
        for left, right in merges:
            members.append(np.concatenate([members[left], members[right]]))
        least = max(self._min_rows, LEAST * graph.sizes.sum())
        island_sizes = np.bincount(graph.islands, graph.sizes)[graph.islands]
        group_sizes = np.bincount(groups, graph.sizes)[groups]
        needed = np.minimum(np.minimum(np.maximum(island_sizes, 3), group_sizes), least)
        for pair in merges[::-1]:
            for branch in pair:
                branch_of[members[branch]] = branch
            sizes = np.bincount(branch_of, graph.sizes)
            standing = sizes[branch_of] >= needed
            if len(np.unique(branch_of[standing])) == count:
                return _spread_labels(renumbered(branch_of[standing]), standing, graph)
        return None


def _spread_labels(labels: Labels, labelled: NDArray[np.bool_], graph: Graph) -> Labels:
    """Labels for all nodes, from those of the `labelled` ones: each other takes that of the nearest."""
    spread = labels[graph.squared_gaps[:, labelled].argmin(axis=1)]
    spread[labelled] = labels
    return spread


def cluster_units(X: Any, prototypes: NDArray, n_clusters: int | str = "auto", metric: str = "euclidean") -> Labels:
    """Each unit's cluster, numbered from 0 by size. Index it with the rows' winners to label the rows."""
    return MapClusters(X, prototypes, metric=metric).partition(n_clusters)

"""A map's rows, reduced to a small weighted graph in which clusters can be sought.

A node is a unit that holds rows or, on a large map, a compact group of such units. Each row shares itself out among its
few nearest nodes, and two nodes are linked as strongly as they share rows. So links are weak where rows are sparse.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from kohonet.analysis.grouping import (
    Labels,
    affordable_rows,
    covering_groups,
    group_means,
    links_between,
    memberships,
    single,
    stratified_rows,
)
from kohonet.analysis.quality import count_hits
from kohonet.training.codebook import unit_length
from kohonet.training.rows import Rows
from kohonet.training.search import nearest, winners

MAX_NODES = 450
MIN_ROWS_PER_NODE = 12  # in the sample, so that rare groups are in it
N_SHARES = 4
FLAT = 0.65  # a node's variance over its squared spacing: about 0.3 in a plane, 1 in five dimensions
FAR = 2.5  # nodes so many times farther apart than their radii together are never linked


@dataclass(frozen=True, eq=False)
class Graph:
    """The nodes of a map and the links between them.

    Attributes
    ----------
    sizes, spreads : ndarray of shape (n_nodes,)
        The number of rows, and their mean squared distance to their mean.
    means : ndarray of shape (n_nodes, n_features)
    links : ndarray of shape (n_nodes, n_nodes)
        The rows that two nodes share.
    node_of_unit : ndarray of shape (n_units,)
        An empty unit belongs to the nearest node.
    sample, sample_nodes : ndarray of shape (n_sampled, n_features) and (n_sampled,)
        The rows that were looked at, with their gaps filled, and the node of each.
    """

    sizes: NDArray[np.float64]
    spreads: NDArray[np.float64]
    means: NDArray[np.float64]
    links: NDArray[np.float64]
    node_of_unit: Labels
    sample: NDArray[np.float64]
    sample_nodes: Labels

    @classmethod
    def build(cls, rows: Rows, prototypes: NDArray, units: NDArray[np.integer], directions: bool = False) -> Self:
        """The graph of `rows`, whose winners are `units`. With `directions`, lengths are ignored."""
        hits = count_hits(units, len(prototypes)).astype(np.float64)
        used = np.flatnonzero(hits)
        n_nodes = min(len(used), MAX_NODES, max(int(hits.sum()) // 2, 20))
        node_of_unit = np.full(len(prototypes) + 1, -1)  # the last is for rows with no winner
        points = normalised(prototypes, prototypes[used], directions)
        node_of_unit[used] = (
            covering_groups(points[used], hits[used], n_nodes) if n_nodes < len(used) else range(n_nodes)
        )
        sizes = np.bincount(node_of_unit[used], hits[used]).astype(np.float64)

        chosen = stratified_rows(node_of_unit[units], affordable_rows(rows.shape[1]), MIN_ROWS_PER_NODE)
        nodes = node_of_unit[units[chosen]]
        weights = (sizes / np.bincount(nodes))[nodes]
        sample = rows.take(chosen)
        gaps = np.isnan(sample)
        sample = np.where(gaps, prototypes[units[chosen]], sample) if gaps.any() else sample
        sample = normalised(sample, prototypes[used], directions)
        # Values filled in from a few rows would show those rows as groups, so a column counts as far as it is known.
        known = 1 - gaps.mean(axis=0)
        sample *= known
        means = group_means(sample, nodes, weights)
        sample_offsets = sample - means[nodes]
        spreads = np.bincount(nodes, np.einsum("ij,ij->i", sample_offsets, sample_offsets)) / np.bincount(nodes)

        node_of_unit = np.where(hits > 0, node_of_unit[:-1], winners(single(points * known), means))
        return cls(sizes, spreads, means, _shared_rows(sample, weights, means), node_of_unit, sample, nodes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def grain(self) -> float:
        """How many rows each one that was looked at stands for."""
        return self.sizes.sum() / len(self.sample)

    @cached_property
    def squared_gaps(self) -> NDArray[np.float64]:
        """The squared distances between the nodes' means."""
        lengths = np.einsum("ij,ij->i", self.means, self.means)
        gaps = np.maximum(lengths + lengths[:, None] - 2 * self.means @ self.means.T, 0)
        np.fill_diagonal(gaps, 0)
        return gaps

    @cached_property
    def row_distances(self) -> NDArray[np.float64]:
        """The root mean squared distance between a row of one node and a row of another."""
        return np.sqrt(self.squared_gaps + self.spreads + self.spreads[:, None])

    @cached_property
    def unexplained(self) -> float:
        """The share of the rows' variance that lies within nodes."""
        shares = self.sizes / self.sizes.sum()
        within = shares @ self.spreads
        return float(within / (within + shares @ self.squared_gaps @ shares / 2 or 1))

    @cached_property
    def is_flat(self) -> bool:
        """Whether the rows lie along lines or sheets, where nodes are narrow for their spacing."""
        spacings, counts = np.partition(self.squared_gaps, 1, axis=1)[:, 1], np.bincount(self.sample_nodes)
        widths = self.spreads * counts / np.maximum(counts - 1, 1) / np.maximum(spacings, 1e-200)
        return bool(counts.max() > 1 and np.median(widths[counts > 1]) < FLAT)

    @cached_property
    def near_links(self) -> NDArray[np.float64]:
        """The links, without those that exist only because a remote row has to have nearest nodes."""
        radii = np.sqrt(np.maximum(self.spreads, np.average(self.spreads, weights=self.sizes)))
        return np.where(self.squared_gaps <= (FAR * (radii + radii[:, None])) ** 2, self.links, 0)

    @cached_property
    def islands(self) -> Labels:
        """The connected part of the graph that each node is in."""
        return connected_components(sparse.csr_array(self.near_links), directed=False)[1].astype(np.intp)

    def spread(self, labels: Labels, labelled: NDArray[np.bool_]) -> Labels:
        """Labels for all nodes, from those of the `labelled` ones: each other takes that of the nearest."""
        spread = np.empty(len(self), np.intp)
        spread[labelled] = labels
        spread[~labelled] = labels[self.squared_gaps[~labelled][:, labelled].argmin(axis=1)]
        return spread

    def normalised_cut(self, labels: Labels) -> float:
        """The sum over the clusters of the share of their links that leave them."""
        between = links_between(self.near_links, labels)
        return float((1 - between.diagonal() / np.maximum(between.sum(axis=1), 1e-300)).sum())

    def silhouettes(self, labels: Labels, rivals: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Each cluster's mean silhouette, where only clusters marked in `rivals` count as another place to be."""
        distances = self.row_distances @ (np.eye(len(rivals))[labels] * self.sizes[:, None])
        distances /= np.bincount(labels, self.sizes)
        own = distances[np.arange(len(self)), labels]
        others = labels[:, None] != np.arange(len(rivals))
        other = np.where(rivals & others, distances, np.inf).min(axis=1)
        other = np.where(np.isinf(other), own, other)
        scores = (other - own) / np.maximum(np.maximum(own, other), 1e-300)
        return np.bincount(labels, scores * self.sizes) / np.bincount(labels, self.sizes)


def normalised(points: NDArray, reference: NDArray, directions: bool) -> NDArray[np.float64]:
    """Points moved and scaled so that their squares can be summed, whatever the data's offset and size."""
    if directions:
        return unit_length(points)
    moved = points - np.median(reference, axis=0)
    moved /= np.abs(reference - reference[0]).max() or 1
    return moved


def _shared_rows(sample: NDArray, weights: NDArray[np.float64], means: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row goes to its nearest nodes, by how much nearer each is than the first node that gets nothing."""
    if len(means) == 1:
        return weights.sum().reshape(1, 1)
    nodes, distances = nearest(single(sample), means, min(N_SHARES + 1, len(means)))
    shares = distances[:, -1:] ** 2 - distances[:, :-1] ** 2
    shares[:, 0] += 1e-300
    shares *= (np.sqrt(weights) / shares.sum(axis=1))[:, None]
    members = memberships(nodes[:, :-1], shares, len(means))
    return (members @ members.T).toarray()

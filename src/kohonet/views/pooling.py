"""Pools of neighbouring units, each with enough rows that its mean gives no single row away.

A report holds one mean for each pool and column, and works out every other mean from those. Since the pools of a column
do not overlap, no sum or difference of what the report holds narrows down to a part of a pool.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree

from kohonet.lattice import Lattice


def rank_links(
    lattice: Lattice, distances: NDArray[np.floating], clusters: NDArray[np.integer], others: NDArray[np.integer]
) -> NDArray[np.intp]:
    """The pairs of units that may be pooled, the most alike first. They form a tree over the whole map.

    `distances` has one value for each of the lattice's edges. A border of `clusters` is crossed last of all, which
    keeps their means exact, and the borders of the `others`, shape (n_partitions, n_units), as late as can be.
    """
    a, b = lattice.edges.T
    edges = lattice.edges[np.lexsort((distances, (others[:, a] != others[:, b]).sum(axis=0)))]
    inside = clusters[edges[:, 0]] == clusters[edges[:, 1]]
    by_cluster = np.lexsort((*others, clusters))
    bridges = np.column_stack([by_cluster[:-1], by_cluster[1:]])  # these join the islands of a cluster
    bridges = bridges[clusters[bridges[:, 0]] == clusters[bridges[:, 1]]]
    links = np.concatenate([edges[inside], bridges, edges[~inside]])

    firsts = np.unique(links[:, 0] * lattice.n_units + links[:, 1], return_index=True)[1]
    ranks = sparse.csr_array((firsts + 1.0, links[firsts].T.astype(np.int32)), shape=(lattice.n_units,) * 2)
    return links[np.sort(minimum_spanning_tree(ranks).data).astype(np.intp) - 1]


def find_pools(
    links: NDArray[np.intp], hits: NDArray[np.integer], counts: list[NDArray[np.integer]], minimum: int
) -> tuple[NDArray[np.intp], list[NDArray[np.intp]]]:
    """Each unit's pool of rows, and its pool for each column, given the `counts` of values that each unit has.

    A column with gaps joins whole pools of rows, so a cluster that is made of its pools still has its exact mean.
    """
    row_pools = _link_up(links, hits[:, None], minimum)[0]
    sizes = (np.bincount(row_pools, line).astype(np.intp) for line in counts)
    short = {index: line for index, line in enumerate(sizes) if line.min() < minimum}
    pools = [row_pools] * len(counts)
    if short:
        joined = _link_up(row_pools[links], np.column_stack(list(short.values())), minimum)
        for index, line in zip(short, joined, strict=True):
            pools[index] = line[row_pools]
    return row_pools, pools


def pooled_means(sums: NDArray, counts: NDArray, pools: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each unit, the mean over its whole pool."""
    return np.bincount(pools, sums)[pools] / np.bincount(pools, counts)[pools]


def _link_up(links: NDArray[np.intp], counts: NDArray[np.integer], minimum: int) -> list[NDArray[np.intp]]:
    """Each member's pool, numbered from 0, for each column of `counts`.

    This is single linkage along `links`, except that two groups which both hold `minimum` values keep their own pools.
    So a pool falls short only if the whole map does.
    """
    totals = counts.copy()
    leaders = np.indices(totals.shape)[0]
    groups = DisjointSet(range(len(totals)))
    wanting = list(totals.min(axis=1) < minimum)
    for a, b in links.tolist():
        kept, gone = groups[a], groups[b]
        if not groups.merge(a, b):
            continue
        if groups[a] != kept:
            a, b, kept, gone = b, a, gone, kept
        if wanting[kept] or wanting[gone]:
            short = totals[gone] < minimum
            leaders[gone, short] = a
            leaders[kept, (totals[kept] < minimum) & ~short] = b
            totals[kept] += totals[gone]
            wanting[kept] = totals[kept].min() < minimum
    return [np.unique(_follow(line), return_inverse=True)[1] for line in leaders.T]


def _follow(leaders: NDArray[np.intp]) -> NDArray[np.intp]:
    while not np.array_equal(further := leaders[leaders], leaders):
        leaders = further
    return leaders

"""Pools of neighbouring units, each with enough rows that its mean gives no single row away.

A report holds one mean for each pool and column, and works out every other mean from those. Since the pools of a column
do not overlap, no sum or difference of what the report holds narrows down to a part of a pool.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from kohonet.lattice import Lattice


def rank_links(
    lattice: Lattice, distances: NDArray[np.floating], clusters: NDArray[np.integer], others: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Pairs of units in the order in which they may be pooled, the most alike first.

    `distances` has one value for each of the lattice's edges. A border of `clusters` is crossed last of all, which
    keeps their means exact, and the borders of the `others`, shape (n_partitions, n_units), as late as can be.
    """
    a, b = lattice.edges.T
    crossed = (others[:, a] != others[:, b]).sum(axis=0)
    edges = lattice.edges[np.lexsort((distances, crossed))]
    inside = clusters[edges[:, 0]] == clusters[edges[:, 1]]
    by_cluster = np.lexsort((*others, clusters))
    bridges = np.column_stack([by_cluster[:-1], by_cluster[1:]])  # these join the islands of a cluster
    bridges = bridges[clusters[bridges[:, 0]] == clusters[bridges[:, 1]]]
    return np.concatenate([edges[inside], bridges, edges[~inside]])


def find_pools(links: NDArray[np.intp], counts: NDArray[np.integer], minimum: int) -> NDArray[np.intp]:
    """Each unit's pool, named by one of its units, for each line of `counts`, shape (n_columns, n_units).

    This is single linkage along `links`, except that two groups which both hold `minimum` values keep their own pools.
    So a pool falls short only if the whole map does.
    """
    totals = counts.T.copy()
    leaders = np.indices(totals.shape)[0]
    groups = DisjointSet(range(len(totals)))
    for a, b in links.tolist():
        kept, gone = groups[a], groups[b]
        if not groups.merge(a, b):
            continue
        if groups[a] != kept:
            a, b, kept, gone = b, a, gone, kept
        short = totals[gone] < minimum
        leaders[gone, short] = a
        leaders[kept, (totals[kept] < minimum) & ~short] = b
        totals[kept] += totals[gone]
    return np.array([_follow(line) for line in leaders.T])


def pooled_means(sums: NDArray[np.number], counts: NDArray[np.number], pools: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each unit, the mean over its whole pool."""
    return np.bincount(pools, sums)[pools] / np.bincount(pools, counts)[pools]


def _follow(leaders: NDArray[np.intp]) -> NDArray[np.intp]:
    while not np.array_equal(further := leaders[leaders], leaders):
        leaders = further
    return leaders

"""More clusters than there are natural groups: what lies farthest from the rest of its group comes off first."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from kohonet.analysis.graph import Graph
from kohonet.analysis.grouping import Labels, renumbered

FEWEST_ROWS = 25
LEAST_SHARE = 0.003


def split_groups(graph: Graph, groups: Labels, count: int) -> Labels | None:
    """The nodes in `count` clusters within the `groups`, by average linkage; None if so many cannot be had.

    A branch with too few rows stays with its nearest neighbours, unless it is an island.
    """
    distances = graph.row_distances.copy()
    for parts in (graph.islands, groups):
        distances += 2 * distances.max() * (parts != parts[:, None])
    merges = linkage(squareform(distances, checks=False), "average")[:, :2].astype(np.intp)
    members = list(np.arange(len(graph))[:, None])
    for left, right in merges:
        members.append(np.concatenate([members[left], members[right]]))

    n_rows = graph.sizes.sum()
    least = max(min(FEWEST_ROWS, n_rows / 10), LEAST_SHARE * n_rows)
    island_sizes, group_sizes = (np.bincount(parts, graph.sizes)[parts] for parts in (graph.islands, groups))
    needed = np.minimum(np.minimum(np.maximum(island_sizes, 3), group_sizes), least)
    branch_of = np.zeros(len(graph), np.intp)
    for pair in merges[::-1]:
        for branch in pair:
            branch_of[members[branch]] = branch
        standing = np.bincount(branch_of, graph.sizes)[branch_of] >= needed
        if np.count_nonzero(np.bincount(branch_of[standing])) == count:
            return graph.spread(renumbered(branch_of[standing]), standing)
    return None

"""Moving borders to where a mixture of Gaussians puts them. A few hundred rows show a group's shape only roughly."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from kohonet.analysis.graph import Graph
from kohonet.analysis.grouping import Labels, group_sums

MAX_ROWS = 1000
COLUMNS = range(3, 101)  # in a plane, even few rows show a shape
N_ROUNDS = 20


def polished(graph: Graph, labels: Labels) -> Labels:
    """The nodes' labels as the mixture has them, unless it drains a cluster or cuts many more links."""
    if len(graph.sample) > MAX_ROWS or graph.sample.shape[1] not in COLUMNS:
        return labels
    shares = _memberships(graph.sample, labels[graph.sample_nodes])
    moved = group_sums(shares, graph.sample_nodes, np.ones(len(shares))).argmax(axis=1)
    if (np.bincount(moved, graph.sizes, shares.shape[1]) < np.bincount(labels, graph.sizes) / 3).any():
        return labels
    return moved if graph.normalised_cut(moved) <= 2 * graph.normalised_cut(labels) else labels


def _memberships(rows: NDArray[np.float64], labels: NDArray[np.integer]) -> NDArray[np.float64]:
    """Each row's share in each group, by expectation-maximisation from `labels`, with one covariance for all groups.

    The fewer the rows are for their columns, the more that covariance is shrunk towards a sphere.
    """
    n_rows, n_columns = rows.shape
    rows = rows - rows.mean(axis=0)
    scatter, shrinkage = rows.T @ rows, min(n_columns**2 / n_rows + 0.02, 1)
    shares = np.eye(labels.max() + 1)[labels]
    for _ in range(N_ROUNDS):
        sizes = shares.sum(axis=0) + 1e-12
        means = shares.T @ rows / sizes[:, None]
        within = (scatter - means.T * sizes @ means) / n_rows
        sphere = np.eye(n_columns) * max(within.trace(), 1e-12 * scatter.trace(), 1e-200) / n_columns
        slopes = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, means.T)
        shares = softmax(rows @ slopes - (means * slopes.T).sum(axis=1) / 2 + np.log(sizes), axis=1)
    return shares

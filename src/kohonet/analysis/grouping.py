"""Small deterministic tools for putting weighted points into groups. Labels always run from 0 without holes."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from kohonet.tables.frames import spread
from kohonet.training.search import nearest, winners

Labels = NDArray[np.intp]
MAX_ROUNDS = 30


def single(points: NDArray) -> NDArray[np.float32]:
    """Centred and scaled points as rows to search. In float64 they would cost a first run a second compilation."""
    return points.astype(np.float32, copy=False)


def renumbered(labels: NDArray[np.integer]) -> Labels:
    return np.unique(labels, return_inverse=True)[1]


def memberships(labels: NDArray[np.integer], weights: NDArray[np.float64], n_groups: int) -> sparse.csc_array:
    """A sparse matrix of groups by rows, from each row's group and weight, or a line of them for each row."""
    starts = np.arange(len(labels) + 1) * (labels.size // len(labels))
    return sparse.csc_array((weights.ravel(), labels.ravel(), starts), shape=(n_groups, len(labels)))


def group_sums(values: NDArray, labels: NDArray[np.integer], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The weighted sum of each group's rows of `values`."""
    return memberships(labels, weights, labels.max() + 1) @ values


def group_means(values: NDArray, labels: NDArray[np.integer], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    return group_sums(values, labels, weights) / np.bincount(labels, weights)[:, None]


def links_between(links: NDArray[np.float64], labels: Labels) -> NDArray[np.float64]:
    """The summed links from each group to each group."""
    members = np.eye(labels.max() + 1)[labels]
    return members.T @ links @ members


def refined(points: NDArray, weights: NDArray[np.float64], labels: Labels, rounds: int = MAX_ROUNDS) -> Labels:
    """Weighted k-means from a first labelling. It stops rather than lose a group."""
    for _ in range(rounds):
        moved = winners(single(points), group_means(points, labels, weights), n_jobs=1).astype(np.intp)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=labels.max() + 1).all():
            break
        labels = moved
    return labels


def covering_groups(points: NDArray, weights: NDArray[np.float64], n_groups: int) -> Labels:
    """So many compact groups. Most seeds are evenly spaced; the rest are points that those would serve worst."""
    seeds = np.linspace(0, len(points) - 1, n_groups - n_groups // 4).round().astype(np.intp)
    for n_more in np.diff(np.linspace(len(seeds), n_groups, 4).round().astype(int)):
        losses = weights * nearest(single(points), points[seeds]).distances[:, 0] ** 2
        losses[seeds] = -1
        seeds = np.append(seeds, np.argsort(-losses, kind="stable")[:n_more])
    labels = winners(single(points), points[seeds]).astype(np.intp)
    labels[seeds] = np.arange(n_groups)
    return refined(points, weights, labels, rounds=2)


def affordable_rows(n_columns: int, most_rows: int = 20_000, most_cells: int = 4_000_000) -> int:
    """The size of a sample, which is smaller for a wide table."""
    return min(most_rows, max(most_cells // n_columns, 1000))


def even_rows(labels: NDArray[np.integer], total: int) -> NDArray[np.intp]:
    """At most `total` row numbers from all over the table, without the rows labelled -1."""
    return spread(pl.Series(np.flatnonzero(labels >= 0)), total).to_numpy()


def stratified_rows(labels: NDArray[np.integer], total: int, at_least: int) -> NDArray[np.intp]:
    """About `total` row numbers, evenly spread within each label, and `at_least` of even the rarest; none of -1."""
    sizes = np.bincount(labels + 1)
    skipped, sizes = sizes[0], sizes[1:]
    quotas = np.minimum(np.maximum(np.ceil(sizes * total / (sizes.sum() or 1)).astype(np.intp), at_least), sizes)
    owners = np.repeat(np.arange(len(sizes)), quotas)
    ranks = np.arange(len(owners)) - (quotas.cumsum() - quotas)[owners]
    places = skipped + (sizes.cumsum() - sizes)[owners] + ranks * sizes[owners] // quotas[owners]
    return np.sort(order_by_label(labels)[places])


def order_by_label(labels: NDArray[np.integer]) -> NDArray[np.intp]:
    # NumPy sorts 16-bit integers in linear time.
    return np.argsort(labels.astype(np.int16) if labels.max() < 2**15 else labels, kind="stable")

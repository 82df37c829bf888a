"""The planes of a report: each column's pooled means, with its colour scale and its place in the orders."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from kohonet.tables.categories import OTHER
from kohonet.views.pooling import find_pools, pooled_means

MAX_CATEGORY_VALUES = 900_000  # units x categories in all; past that, each column's rarest become one
FEWEST_CATEGORIES = 6
TAILS = np.array([0.01, 0.99])  # a colour scale spans these quantiles, so that a wild unit does not bleach the rest
SIMILARITY_UNITS = 1000


@dataclass(frozen=True)
class ColumnTotals:
    """One column, summed over the rows of each unit. The page gets these only after pooling."""

    name: str
    kind: str  # "number", "date" (days since 1970) or "category"
    supplementary: bool
    categories: tuple[str, ...]
    counts: NDArray[np.integer]  # (n_units,): the rows that have a value
    sums: NDArray[np.number]  # (n_units, 1), or the rows of each category, (n_units, n_categories)
    spread: float  # the standard deviation of a column of numbers or dates


@dataclass(frozen=True)
class Plane:
    """A column as the report shows it. It has one layer for a number, or one for the share of each category."""

    name: str
    kind: str
    supplementary: bool
    categories: tuple[str, ...]
    values: NDArray[np.float64]  # (n_layers, n_units)
    means: NDArray[np.float64]  # (n_layers,), of the whole table
    spreads: NDArray[np.float64]
    filled: NDArray[np.float64]  # (n_units,): the share of rows that have a value
    weights: NDArray[np.float64]  # and so their number

    @cached_property
    def deviations(self) -> NDArray[np.float64]:
        return (self.values - self.means[:, None]) / np.where(self.spreads > 0, self.spreads, np.inf)[:, None]

    def scales(self) -> list[tuple[float, float]]:
        """The ends of each layer's colour scale."""
        ends = []
        for layer, mean in zip(self.values, self.means.tolist(), strict=True):
            order = layer.argsort()
            rows_so_far = self.weights[order].cumsum()
            low, high = layer[order[rows_so_far.searchsorted(rows_so_far[-1] * TAILS)]].tolist()
            ends.append((min(low, mean), max(high, mean)))
        return ends

    def cluster_means(self, clusters: NDArray[np.integer]) -> NDArray[np.float64]:
        """Each layer's mean in each cluster, as the page works it out. Shape (n_clusters, n_layers)."""
        sizes = np.bincount(clusters, self.weights)
        sums = np.column_stack([np.bincount(clusters, self.weights * layer) for layer in self.values])
        return sums / np.where(sizes > 0, sizes, np.nan)[:, None]


def pool_planes(
    columns: list[ColumnTotals], hits: NDArray[np.integer], links: NDArray[np.intp], fewest_rows: int
) -> tuple[list[Plane], NDArray[np.intp]]:
    """The planes of the columns that have enough values, and the pools of a column without gaps."""
    columns = [column for column in columns if column.counts.sum() >= fewest_rows]
    row_pools, pools = find_pools(links, hits, [column.counts for column in columns], fewest_rows)
    n_categorical = sum(column.kind == "category" for column in columns)
    most_categories = max(FEWEST_CATEGORIES, MAX_CATEGORY_VALUES // (len(hits) * n_categorical or 1))
    planes = [
        _plane(_merge_rare(column, fewest_rows, most_categories), column_pools, hits, row_pools)
        for column, column_pools in zip(columns, pools, strict=True)
    ]
    return planes, row_pools


def cluster_offsets(planes: list[Plane], partitions: list[NDArray[np.integer]]) -> Iterator[tuple[NDArray, NDArray]]:
    """For each plane, how far every cluster of every partition lies from the table, and its share of the values.

    The shapes are (n_clusters, n_layers), in standard deviations, and (n_clusters, 1).
    """
    clusters = (np.array(partitions) + first_clusters(partitions)[:, None]).ravel()
    members = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)) % len(partitions[0]))))
    for plane in planes:
        totals = members @ np.vstack([plane.deviations * plane.weights, plane.weights]).T
        yield totals[:, :-1] / np.maximum(totals[:, -1:], 1e-9), totals[:, -1:] / plane.weights.sum()


def first_clusters(partitions: list[NDArray[np.integer]]) -> NDArray[np.intp]:
    """Where each partition starts in a list of all their clusters."""
    return np.cumsum([0, *(clusters.max() + 1 for clusters in partitions[:-1])])


def separations(planes: list[Plane], partitions: list[NDArray[np.integer]]) -> list[NDArray[np.float64]]:
    """For each plane, the share of a layer's variance that lies between clusters, shape (n_layers, n_partitions)."""
    starts = first_clusters(partitions)
    return [np.add.reduceat(shares * offsets**2, starts).T for offsets, shares in cluster_offsets(planes, partitions)]


def similarity_ranks(planes: list[Plane]) -> list[int]:
    """Each plane's place in an order that puts like patterns side by side, and mirror images too."""
    if len(planes) < 3:
        return list(range(len(planes)))
    some = slice(None, None, 1 + len(planes[0].weights) // SIMILARITY_UNITS)
    candidates = (plane.deviations[:, some] * np.sqrt(plane.weights[some]) for plane in planes)
    patterns = np.array([max(layers, key=np.linalg.norm) for layers in candidates])
    patterns /= np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-12)
    unlikeness = squareform(np.maximum(1 - np.abs(patterns @ patterns.T), 0), checks=False)
    return np.argsort(leaves_list(linkage(unlikeness, "average"))).tolist()


def _merge_rare(column: ColumnTotals, fewest_rows: int, most: int) -> ColumnTotals:
    """The column with one unnamed category in place of those too rare to name, or too many to draw."""
    if column.kind != "category":
        return column
    totals = column.sums.sum(axis=0)
    named = (totals >= fewest_rows) & (np.array(column.categories) != OTHER)
    named[np.argsort(-totals * named, kind="stable")[most:]] = False
    names = [name for name, keep in zip(column.categories, named, strict=True) if keep]
    rest = column.sums[:, ~named].sum(axis=1)
    if not rest.any():
        return replace(column, categories=tuple(names), sums=column.sums[:, named])
    return replace(column, categories=(*names, OTHER), sums=np.column_stack([column.sums[:, named], rest]))


def _plane(
    column: ColumnTotals, pools: NDArray[np.intp], hits: NDArray[np.integer], row_pools: NDArray[np.intp]
) -> Plane:
    values = np.array([pooled_means(sums, column.counts, pools) for sums in column.sums.T])
    means = column.sums.sum(axis=0) / column.counts.sum()
    spreads = np.sqrt(means * (1 - means)) if column.categories else np.array([column.spread])
    filled = pooled_means(column.counts, hits, row_pools)
    about = (column.name, column.kind, column.supplementary, column.categories)
    return Plane(*about, values, means, spreads, filled, filled * hits)

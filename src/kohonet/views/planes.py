"""The planes of a report: each column's pooled means, with its colour scale and its place in the orders."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kohonet.tables.categories import OTHER
from kohonet.views.findings import ColumnTotals
from kohonet.views.pooling import find_pools, pooled_means

MAX_CATEGORY_VALUES = 1_200_000  # units x categories in all; past that, each column's rarest become one
FEWEST_CATEGORIES = 6
TAILS = 0.01  # the share of rows past each end of a colour scale, so that a wild unit does not bleach the rest
SIMILARITY_UNITS = 1000


@dataclass(frozen=True)
class Layer:
    """The mean of a number, or the share of one category, at each unit."""

    category: str | None
    values: NDArray[np.float64]
    mean: float
    spread: float

    @property
    def deviations(self) -> NDArray[np.float64]:
        return (self.values - self.mean) / (self.spread or np.inf)


@dataclass(frozen=True)
class Plane:
    """A column as the report shows it."""

    column: ColumnTotals
    layers: list[Layer]
    filled: NDArray[np.float64]  # the share of rows that have a value
    weights: NDArray[np.float64]  # and so their number

    def scale(self, layer: Layer) -> tuple[float, float]:
        """The ends of a layer's colour scale."""
        low, high = np.quantile(layer.values, [TAILS, 1 - TAILS], weights=self.weights, method="inverted_cdf")
        return min(low, layer.mean), max(high, layer.mean)

    def separation(self, layer: Layer, partitions: list[NDArray[np.integer]]) -> list[float]:
        """The share of a layer's variance that lies between the clusters of each partition."""
        weighted = self.weights * layer.deviations
        shares = []
        for clusters in partitions:
            sizes = np.bincount(clusters, self.weights)
            shares.append((np.bincount(clusters, weighted)[sizes > 0] ** 2 / sizes[sizes > 0]).sum() / sizes.sum())
        return shares


def pool_planes(
    columns: list[ColumnTotals], hits: NDArray[np.integer], links: NDArray[np.intp], fewest_rows: int
) -> tuple[list[Plane], NDArray[np.intp]]:
    """The planes of the columns that have enough values, and the pools of a column without gaps."""
    columns = [column for column in columns if column.counts.sum() >= fewest_rows]
    patterns = {counts.tobytes(): counts for counts in [hits, *(column.counts for column in columns)]}
    pools = dict(zip(patterns, find_pools(links, np.array(list(patterns.values())), fewest_rows), strict=True))
    row_pools = pools[hits.tobytes()]
    n_categorical = sum(column.kind == "category" for column in columns)
    most_categories = max(FEWEST_CATEGORIES, MAX_CATEGORY_VALUES // (len(hits) * n_categorical or 1))
    planes = []
    for column in columns:
        filled = pooled_means(column.counts, hits, row_pools)
        layers = _layers(_merge_rare(column, fewest_rows, most_categories), pools[column.counts.tobytes()])
        planes.append(Plane(column, layers, filled, filled * hits))
    return planes, row_pools


def similarity_ranks(planes: list[Plane]) -> list[int]:
    """Each plane's place in an order that puts like patterns side by side, and mirror images too."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    if len(planes) < 3:
        return list(range(len(planes)))
    some = slice(None, None, 1 + len(planes[0].weights) // SIMILARITY_UNITS)
    candidates = ([(layer.deviations * np.sqrt(plane.weights))[some] for layer in plane.layers] for plane in planes)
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


def _layers(column: ColumnTotals, pools: NDArray[np.intp]) -> list[Layer]:
    layers = []
    for category, sums in zip(column.categories or [None], column.sums.T, strict=True):
        mean = float(sums.sum() / column.counts.sum())
        spread = column.spread if category is None else (mean * (1 - mean)) ** 0.5
        layers.append(Layer(category, pooled_means(sums, column.counts, pools), mean, spread))
    return layers

"""Each column's values in each cluster and in the whole table, in original units."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.grouping import order_by_label, stratified_rows
from kohonet.tables.columns import Column
from kohonet.tables.parallel import map_parts

MAX_SORTED_CELLS = 500_000  # beyond this, quartiles and contrasts come from an even sample of the rows
MIN_SORTED_ROWS = 5_000
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column across the clusters. In `counts`, `means` and `quartiles`, the last row is the whole table.

    Attributes
    ----------
    name, kind, categories
        As in the schema.
    supplementary : bool
    counts : ndarray of shape (n_clusters + 1,)
        The number of values that are not missing.
    means : ndarray of shape (n_clusters + 1, 1) or (n_clusters + 1, n_categories)
        The mean, or each category's share. NaN where there are too few values.
    quartiles : ndarray of shape (n_clusters + 1, 3)
        NaN for categories.
    contrasts : ndarray of shape (n_clusters, 1) or (n_clusters, n_categories)
        How many standard deviations a cluster lies above the whole table, with extreme values toned down.
    is_flag : bool
        Whether its numbers are all 0 or 1.
    """

    name: str
    kind: str
    supplementary: bool
    categories: tuple[str, ...]
    counts: NDArray[np.intp]
    means: NDArray[np.float64]
    quartiles: NDArray[np.float64]
    contrasts: NDArray[np.float64]
    is_flag: bool

    def censored(self, min_rows: int) -> Self:
        """The same, with NaN for whatever rests on fewer values than this."""
        shown = np.where(self.counts >= max(min_rows, 1), 1, np.nan)[:, None]
        return replace(
            self, means=self.means * shown, quartiles=self.quartiles * shown, contrasts=self.contrasts * shown[:-1]
        )


def group_totals(values: pl.Series, groups: NDArray[np.integer], n_groups: int) -> tuple[NDArray[np.intp], NDArray]:
    """For each group, the number of values, and their sum (one column) or the count of each category.

    Gaps are skipped, and so are rows whose group is -1.
    """
    slots, filled = groups.astype(np.intp, copy=False) + 1, values.to_physical().to_numpy()
    if values.null_count():
        gaps = np.isnan(filled)
        slots[gaps], filled = 0, np.where(gaps, 0, filled)
    if isinstance(values.dtype, pl.Enum):
        width = len(values.dtype.categories)
        slots *= width
        slots += filled.astype(np.uint8 if width < 256 else np.intp, copy=False)
        tallies = np.bincount(slots, minlength=(n_groups + 1) * width).reshape(-1, width)[1:]
        return tallies.sum(axis=1), tallies
    return np.bincount(slots, minlength=n_groups + 1)[1:], np.bincount(slots, filled, n_groups + 1)[1:, None]


def profile_columns(
    typed: pl.DataFrame, columns: Collection[Column], clusters: NDArray[np.integer], n_clusters: int, min_rows: int
) -> list[ColumnProfile]:
    """The profile of each of the `columns` of a typed frame. Whatever rests on fewer than `min_rows` values is NaN."""
    numbers = [column.name for column in columns if not column.categories]
    shapes = dict(zip(numbers, _number_shapes(typed, numbers, clusters, n_clusters), strict=True))

    def profile(column: Column) -> ColumnProfile:
        counts, sums = group_totals(typed[column.name], clusters, n_clusters)
        counts, sums = np.append(counts, counts.sum()), np.vstack([sums, sums.sum(axis=0)])
        means = sums / np.maximum(counts, 1)[:, None]
        about = (column.name, column.kind, column.role == "supplementary", column.categories)
        return ColumnProfile(*about, counts, means, *(shapes.get(column.name) or _category_shape(means))).censored(
            min_rows
        )

    return map_parts(profile, list(columns), typed.height)


Shape = tuple[NDArray[np.float64], NDArray[np.float64], bool]  # quartiles, contrasts, is_flag


def _category_shape(shares: NDArray[np.float64]) -> Shape:
    variances = np.maximum(shares[-1] * (1 - shares[-1]), 0.05)  # a few rows of a rare category are no trait
    return np.full((len(shares), 3), np.nan), (shares[:-1] - shares[-1]) / np.sqrt(variances), False


def _number_shapes(
    typed: pl.DataFrame, names: Sequence[str], clusters: NDArray[np.integer], n_clusters: int
) -> list[Shape]:
    if not names:
        return []
    rows = stratified_rows(clusters, max(MAX_SORTED_CELLS // len(names), MIN_SORTED_ROWS), at_least=50)
    values = typed[names][rows[order_by_label(clusters[rows])]].to_numpy().T
    borders = np.bincount(clusters[rows], minlength=n_clusters).cumsum()[:-1]
    quartiles = np.stack([_quartiles(part) for part in [*np.split(values, borders, axis=1), values]], axis=1)

    offsets = values - quartiles[:, -1, 1:2]
    tempered = np.arcsinh(offsets / np.maximum(_means(np.abs(offsets)), 1e-300)[:, None] / 2)
    tempered -= _means(tempered)[:, None]
    tempered /= np.maximum(np.sqrt(_means(tempered**2)), 1e-300)[:, None]
    parts = np.split(tempered, borders, axis=1)
    contrasts = np.column_stack([_means(part) for part in parts])
    flags = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=1)
    return list(zip(quartiles, contrasts[:, :, None], flags.tolist(), strict=True))


def _counts(lines: NDArray[np.float64]) -> NDArray[np.intp]:
    return lines.shape[1] - np.isnan(lines).sum(axis=1)


def _means(lines: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each line's mean without its gaps; 0 if it has nothing else."""
    return np.nansum(lines, axis=1) / np.maximum(_counts(lines), 1)


def _quartiles(lines: NDArray[np.float64]) -> NDArray[np.float64]:
    """As np.nanquantile, which is many times slower on many lines."""
    if lines.shape[1] == 0:
        return np.full((len(lines), 3), np.nan)
    ordered, places = np.sort(lines, axis=1), np.maximum(_counts(lines) - 1, 0)[:, None] * _QUARTILES
    below, above = (np.take_along_axis(ordered, way(places).astype(np.intp), axis=1) for way in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)

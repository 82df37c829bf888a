"""What sets each cluster apart, as a table and in words."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.quality import count_hits
from kohonet.analysis.statistics import ColumnProfile, profile_columns
from kohonet.analysis.wording import format_range, format_share, format_value
from kohonet.tables.columns import Column
from kohonet.tables.frames import to_polars
from kohonet.tables.schema import Schema
from kohonet.tables.words import distinct_names

NOTABLE = 0.25  # standard deviations from the whole table
MOSTLY = 0.6
N_PHRASES = 3
N_DISTINCTIVE = 5


class Trait(NamedTuple):
    """One way in which a cluster differs from the whole table."""

    column: ColumnProfile
    slot: int  # the category; 0 for a number
    strength: float


@dataclass(frozen=True, eq=False)
class Profiles:
    """The clusters of one table, described in original units.

    Attributes
    ----------
    sizes : ndarray of shape (n_clusters,)
    columns : list of ColumnProfile
    distinctive : list of list of str
        For each cluster, the columns that set it apart, the strongest first.
    phrases : list of list of str
        For each cluster, a few such as "high Income (150-260)" or "Home mostly owner".
    """

    sizes: NDArray[np.intp]
    columns: list[ColumnProfile]
    distinctive: list[list[str]]
    phrases: list[list[str]]

    @property
    def descriptions(self) -> list[str]:
        return [", ".join(phrases) for phrases in self.phrases]

    def censored(self, min_rows: int) -> Profiles:
        """The same, without anything that rests on fewer values than this."""
        return describe_clusters(self.sizes, [column.censored(min_rows) for column in self.columns], min_rows)

    def table(self) -> dict[str, list[Any]]:
        """Columns of plain values, with one entry for each cluster."""
        columns = [
            ("cluster", list(range(len(self.sizes)))),
            ("size", self.sizes.tolist()),
            ("share", (self.sizes / (self.sizes.sum() or 1)).tolist()),
            ("description", self.descriptions),
            ("distinctive", [", ".join(names) for names in self.distinctive]),
        ]
        for column in self.columns:
            columns += _category_cells(column) if column.categories else _number_cells(column)
        return dict(zip(distinct_names(name for name, _ in columns), (cells for _, cells in columns), strict=True))


def profile_typed(
    typed: pl.DataFrame, columns: Collection[Column], clusters: NDArray[np.integer], n_clusters: int, min_rows: int
) -> Profiles:
    """Profiles from a frame that `Schema.parse` gave. Nothing is told that rests on fewer than `min_rows` values."""
    profiles = profile_columns(typed, columns, clusters, n_clusters, min_rows)
    return describe_clusters(count_hits(clusters, n_clusters), profiles, min_rows)


def describe_clusters(sizes: NDArray[np.intp], profiles: list[ColumnProfile], min_rows: int) -> Profiles:
    """Words for clusters of these sizes, from the profiles of their columns."""
    distinctive, phrases = [], []
    for cluster, size in enumerate(sizes):
        traits = _traits(profiles, cluster, min_rows)
        distinctive.append([trait.column.name for trait in _strongest(traits, N_DISTINCTIVE)])
        worded = [_phrase(trait, cluster) for trait in _strongest(_without_echoes(traits), N_PHRASES)]
        phrases.append(worded or ["close to the average" if size >= max(min_rows, 1) else "too few rows to describe"])
    return Profiles(sizes, profiles, distinctive, phrases)


def profile_clusters(table: Any, clusters: NDArray[np.integer]) -> Profiles:
    """Profiles of any frame or array, given each row's cluster (-1 for none)."""
    cells, clusters = to_polars(table), np.asarray(clusters)
    schema = Schema.infer(cells)
    return profile_typed(schema.parse(cells).frame, schema.trained, clusters, clusters.max() + 1, min_rows=1)


def _traits(columns: list[ColumnProfile], cluster: int, min_rows: int) -> list[Trait]:
    """The notable traits, at most one for each column, the strongest first."""
    traits = []
    for column in columns:
        if column.categories:
            holders = (column.means[cluster] * column.counts[cluster]).round()
            strengths = np.where(holders >= min_rows, column.contrasts[cluster], 0)
            slot = int(strengths.argmax())
            traits.append(Trait(column, slot, strengths[slot]))
        else:
            narrowness = 0 if column.is_flag else _narrowness(column, cluster)
            traits.append(Trait(column, 0, max(abs(column.contrasts[cluster, 0]), narrowness)))
    return sorted((trait for trait in traits if trait.strength >= NOTABLE), key=lambda trait: -trait.strength)


def _narrowness(column: ColumnProfile, cluster: int) -> float:
    """A cluster in the middle of a column's range still stands out if it takes only a sliver of that range."""
    own, whole = column.quartiles[[cluster, -1], 2] - column.quartiles[[cluster, -1], 0]
    return 0.5 - own / whole / 2 if whole > 0 else 0


def _without_echoes(traits: list[Trait]) -> list[Trait]:
    """Leaves out a category that holds the same rows as a stronger one, such as "no internet" in six columns."""
    first: dict[bytes | str, Trait] = {}
    for trait in traits:
        key = trait.column.means[:, trait.slot].tobytes() if trait.column.categories else trait.column.name
        first.setdefault(key, trait)
    return list(first.values())


def _strongest(traits: list[Trait], count: int) -> list[Trait]:
    """The first few, and the first supplementary one if none is among them."""
    supplementary = [place for place, trait in enumerate(traits) if trait.column.supplementary][:1]
    return [trait for place, trait in enumerate(traits) if place < count or place in supplementary]


def _phrase(trait: Trait, cluster: int) -> str:
    column, (mean, overall) = trait.column, trait.column.means[[cluster, -1], trait.slot]
    if column.categories:
        return _share_phrase(column.name, column.categories[trait.slot], mean, overall)
    if column.is_flag:
        value, shares = ("1", (mean, overall)) if mean > overall else ("0", (1 - mean, 1 - overall))
        return _share_phrase(column.name, value, *shares)
    low, median, high = column.quartiles[cluster]
    contrast = column.contrasts[cluster, 0]
    if abs(contrast) < NOTABLE:
        return f"{column.name} {format_range(low, high, column.kind)}"
    if low == high == column.quartiles[-1, 1] and (mean - median) * contrast > 0:  # a few rows make the difference
        values = f"mean {format_value(mean, column.kind)}"
    else:
        values = format_range(low, high, column.kind)
    levels = ("early", "late") if column.kind == "date" else ("low", "high")
    return f"{levels[int(contrast > 0)]} {column.name} ({values})"


def _share_phrase(name: str, value: str, share: float, overall: float) -> str:
    if share == 1:
        return f"{name} = {value}"
    if share > MOSTLY and share - overall > 0.15:
        return f"{name} mostly {value} ({format_share(share)})"
    return f"{name} more often {value} ({format_share(share)} vs {format_share(overall)})"


def _number_cells(column: ColumnProfile) -> list[tuple[str, list[Any]]]:
    def cells(values: NDArray[np.float64]) -> list[Any]:
        is_date = column.kind == "date"
        return [None if x != x else format_value(x, "date") if is_date else x for x in values.tolist()]

    medians = cells(column.quartiles[:, 1])
    return [
        (column.name, medians[:-1]),
        (f"{column.name}: mean", cells(column.means[:-1, 0])),
        (f"{column.name}: median of all rows", medians[-1:] * len(medians[:-1])),
    ]


def _category_cells(column: ColumnProfile) -> list[tuple[str, list[Any]]]:
    slots = [None if np.isnan(shares[0]) else shares.argmax() for shares in column.means[:-1]]
    own = [None if slot is None else shares[slot].item() for slot, shares in zip(slots, column.means, strict=False)]
    return [
        (column.name, [None if slot is None else column.categories[slot] for slot in slots]),
        (f"{column.name}: share", own),
        (
            f"{column.name}: share of all rows",
            [None if slot is None else column.means[-1, slot].item() for slot in slots],
        ),
    ]

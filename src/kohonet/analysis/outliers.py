"""Rows that lie far from the map, the columns to blame, and whether a whole table has drifted away."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.grouping import even_rows
from kohonet.analysis.intruders import BREAK, first_intruder
from kohonet.analysis.quality import count_hits
from kohonet.analysis.wording import format_share
from kohonet.checks import check_number
from kohonet.lattice import Lattice
from kohonet.neighborhoods import Neighborhood, neighborhood_weights, resolve_neighborhood
from kohonet.training.codebook import unit_length
from kohonet.training.rows import Rows
from kohonet.training.search import nearest
from kohonet.training.smoothing import smooth

MAX_ROWS = 30_000
COMPANY = 5  # rows
MARGIN = 0.7  # the limit aims below the stated share, since its estimate errs both ways
SURE = 4  # and lower still, the more that the rows expected beyond it fall short of this


@dataclass(frozen=True, eq=False)
class OutlierLimit:
    """How far from a map a fresh row from the same source may be expected to lie.

    Distance is to the nearest anchor, a unit that holds several rows: a lone outlier can draw a unit to itself.

    Attributes
    ----------
    share : float
        The share of such rows that is expected beyond `distance`.
    distance, upper_quartile : float
    anchors : ndarray of bool, shape (n_units,)
    """

    share: float
    distance: float
    upper_quartile: float
    anchors: NDArray[np.bool_]

    @classmethod
    def calibrate(cls, som: Any, X: Any, share: float = 0.01, units: NDArray[np.integer] | None = None) -> Self:
        """The limit for a fitted SOM, from leave-one-out distances of its training rows, whose winners are `units`."""
        share = check_number("outlier_share", share, high=0.5, above=True)
        units = som.predict(X) if units is None else units
        hits = count_hits(units, len(som.prototypes_))
        enough = min(max(int(hits.sum() // np.count_nonzero(hits)) // 2, 2), COMPANY)
        if np.count_nonzero(hits > enough) < np.count_nonzero(hits) / 8:
            enough = 1
        chosen = even_rows(units, max(MAX_ROWS, round(10 / share)))
        rows = Rows.of(X).take(chosen)
        left_out = partial(_left_out_distances, som, rows, units[chosen], hits, enough)
        anchors = hits >= enough
        distances = left_out(anchors)
        if enough < COMPANY:  # so that a few like outliers cannot vouch for each other
            kept = anchors & _with_company(som, hits, 2 * _upper_limit(np.sort(distances), 0.25), rows.dtype)
            if 0.9 * hits[anchors].sum() <= hits[kept].sum() < hits[anchors].sum():
                anchors, distances = kept, left_out(kept)
        distances = _without_intruders(np.sort(distances))
        aim = share * min(MARGIN, max(share * len(distances) / SURE, MARGIN / 3))
        # The floor keeps rounding errors from counting as outliers where every row lies on a prototype.
        floor = max(1e-6 * np.ptp(som.prototypes_, axis=0).max() * (som.metric != "cosine"), 1e-300)
        return cls(share, max(_upper_limit(distances, aim), floor), _upper_limit(distances, 0.25), anchors)

    def nearest_anchors(self, som: Any, X: Any, units: NDArray, distances: NDArray) -> tuple[NDArray, NDArray]:
        """Each row's nearest anchor and the distance to it, given the same for its winner."""
        astray = np.flatnonzero(~np.append(self.anchors, True)[units])
        if len(astray):
            units, distances, anchors = units.copy(), distances.copy(), np.flatnonzero(self.anchors)
            found = nearest(Rows.of(X).take(astray), som.prototypes_[anchors], metric=som.metric, n_jobs=som.n_jobs)
            units[astray], distances[astray] = anchors[found.units[:, 0]], found.distances[:, 0]
        return units, distances

    def scores(self, som: Any, X: Any) -> NDArray[np.float64]:
        """Each row's distance as a multiple of the limit: above 1 is an outlier. NaN for a row with no values."""
        units, distances = som.nearest(X)
        return self.nearest_anchors(som, X, units[:, 0], distances[:, 0])[1] / self.distance

    def drift(self, scores: NDArray[np.float64]) -> str | None:
        """A sentence, if rows with these scores fit worse than chance and a rough calibration can explain."""
        n_rows, n_outliers = int(np.sum(scores >= 0)), int(np.sum(scores > 1))
        n_far = int(np.sum(scores > max(self.upper_quartile / self.distance, 0.01)))
        if _clearly_more(n_outliers, n_rows, 3 * self.share):
            found, expected = f"{format_share(n_outliers / n_rows)} are outliers", self.share
        elif _clearly_more(n_far, n_rows, 0.5):
            found, expected = f"{format_share(n_far / n_rows)} lie farther from the map than is usual", 0.25
        else:
            return None
        return (
            f"These rows fit the map clearly worse than the training rows: {found}, "
            f"where about {format_share(expected)} would be expected."
        )

    def _check_loaded(self) -> None:
        sound = self.anchors.dtype == bool and self.anchors.ndim == 1 and self.anchors.any()
        if not (sound and 0 < self.share <= 0.5 and self.distance > 0 and self.upper_quartile >= 0):
            raise ValueError("the outlier limit is out of range")


def blame_shares(rows: NDArray, prototypes: NDArray, slices: Mapping[str, slice], metric: str) -> NDArray[np.float64]:
    """Each column's share in the squared difference of each row from its prototype. `slices` gives the columns."""
    if metric == "cosine":
        rows, prototypes = unit_length(rows), unit_length(np.where(np.isnan(rows), np.nan, prototypes))
    squares = np.nan_to_num(unit_length(rows - prototypes)) ** 2
    return np.add.reduceat(squares, [columns.start for columns in slices.values()], axis=1)


def blamed_names(shares: NDArray[np.float64], names: Sequence[str]) -> pl.Series:
    """For each line of shares, up to three columns in one text: the largest, and any with a third as much."""
    ranked = np.argsort(-shares, axis=1, kind="stable")[:, :3]
    largest = np.take_along_axis(shares, ranked, axis=1)
    ranked[largest < largest[:, :1] / 3] = len(names)
    labels = pl.Series([*names, None], dtype=pl.String)
    return pl.select(pl.concat_str(map(labels.gather, ranked.T), separator=", ", ignore_nulls=True)).to_series()


def _left_out_distances(
    som: Any, rows: NDArray, units: NDArray, hits: NDArray, enough: int, is_anchor: NDArray
) -> NDArray[np.float64]:
    """Each row's distance to the nearest anchor, had the map been trained without that row.

    A prototype is a weighted mean of rows. Without one that has the share s of its weight, it is 1 / (1 - s) as far.
    """
    anchors = np.flatnonzero(is_anchor)
    found = nearest(rows, som.prototypes_[anchors], min(3, len(anchors)), metric=som.metric, n_jobs=som.n_jobs)
    near = anchors[found.units]
    shares = _weight_shares(som.lattice_, resolve_neighborhood(som.neighborhood), _last_sigma(som), hits, units, near)
    distances = found.distances / np.maximum(1 - shares, 1e-3) ** (2 if som.metric == "cosine" else 1)
    if len(anchors) > 1:
        distances[(near == units[:, None]) & (hits[near] == enough)] = np.inf
    return distances.min(axis=1)


def _last_sigma(som: Any) -> float:
    return float(som.sigmas_[-1]) if len(som.sigmas_) else 0.0


def _weight_shares(
    lattice: Lattice, neighborhood: Neighborhood, sigma: float, hits: NDArray, units: NDArray, near: NDArray
) -> NDArray[np.float64]:
    """The share that a row, won by one of `units`, has in the weight behind each of the units `near` it."""

    def attraction(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
        return np.maximum(neighborhood(distance, sigma), 0)

    totals = smooth(hits[:, None].astype(np.float64), lattice, attraction, sigma)[:, 0]
    weights = neighborhood_weights(attraction, lattice.distance(units[:, None], near), sigma)
    return weights / np.maximum(totals[near], 1e-300)


def _with_company(som: Any, hits: NDArray, reach: float, dtype: np.dtype) -> NDArray[np.bool_]:
    """The units that have several rows, their own and those of the units within reach together."""
    used = np.flatnonzero(hits)
    as_rows = som.prototypes_.astype(dtype)  # for which the search is compiled already
    found = nearest(as_rows, som.prototypes_[used], min(COMPANY, len(used)), metric=som.metric, n_jobs=1)
    return (hits[used][found.units] * (found.distances <= reach)).sum(axis=1) >= COMPANY


def _without_intruders(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sorted distances, less those that are cut off from the rest.

    They may yet be the source's own heavy tail, so one stays, as near as an intruder can be.
    """
    median, high = np.quantile(distances, [0.5, 0.9])
    natural_reach = high * (high / median) ** 1.5 if median > 1e-9 * high else 0.0  # a heavy tail takes wide steps
    kept = distances[distances < first_intruder(distances, natural_reach)]
    return kept if len(kept) == len(distances) else np.append(kept, BREAK * kept[-1])


def _upper_limit(distances: NDArray[np.float64], share: float) -> float:
    """The distance that a fresh row exceeds with probability `share`, from sorted ones. Too few are extrapolated."""
    rank = math.ceil((len(distances) + 1) * (1 - share))
    if rank <= len(distances):
        return float(distances[rank - 1])
    median, high = np.quantile(distances, [0.5, 0.9])
    return float(distances[-1] + (high - median) * math.log(1 / share / (len(distances) + 1), 5))


def _clearly_more(count: int, n_rows: int, share: float) -> bool:
    expected = n_rows * share
    return count >= 5 and count > expected + 3 * math.sqrt(expected * max(1 - share, 0))

"""The targets' side of counter-propagation: their say in the map, and what each of its units answers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kohonet.checks import check_number, is_auto
from kohonet.errors import DataError
from kohonet.training.rows import Rows
from kohonet.training.search import nearest

Array = NDArray[np.float64]

SPREAD_SAMPLE = 1000
NEIGHBOURS = (2, 4, 8, 16, 32, 64)
STRENGTHS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)


def with_targets(rows: Rows, targets: Array, weight: float) -> Array:
    """The rows beside their targets, which get `weight` times the rows' spread: full counter-propagation's input."""
    X = rows.block(0, len(rows))
    sample = X[:: len(X) // SPREAD_SAMPLE + 1]
    centre = np.ma.median(np.ma.masked_invalid(sample.astype(np.float64)), axis=0).filled(0)
    distances = nearest(sample, centre[None], n_jobs=1).distances
    spread = np.ma.median(np.ma.masked_invalid(distances), axis=0).filled(0)  # a median, so that no outlier counts

    known = np.ma.masked_array(targets, np.isnan(targets) | np.isnan(X).all(axis=1, keepdims=True))
    offsets = known - known.mean(axis=0)
    reach = np.abs(offsets).max(axis=0).filled(0)
    offsets = offsets[:, reach > 0] / reach[reach > 0]
    scale = weight * spread / (np.sqrt(offsets.var(axis=0).filled(0).sum()) or 1)
    return np.hstack([X, offsets.filled(np.nan) * scale])


@dataclass(frozen=True)
class OutputLayer:
    """Each unit's mean target or, for classes, the share of each."""

    values: Array  # (units, outputs or classes)
    overall: Array  # the answer for a row with no winner

    def answer(self, units: NDArray) -> Array:
        """The outputs for rows with these winners, shape (n_rows, n_outputs)."""
        answers = self.values[units]
        answers[units < 0] = self.overall
        return answers

    def likeliest(self, units: NDArray) -> NDArray[np.intp]:
        """The index of each row's most probable class."""
        return np.append(self.values.argmax(axis=1), self.overall.argmax())[units]

    def _check_loaded(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1:] != self.overall.shape or self.values.size == 0:
            raise ValueError("the output layer has the wrong shape")
        if not (np.isfinite(self.values).all() and np.isfinite(self.overall).all()):
            raise ValueError("the output layer is not finite")


@dataclass(frozen=True)
class Outstar:
    """Fits output layers to a map's prototypes, given the winners of its rows (-1 for none).

    A unit answers with the mean of its own rows and of `smoothing` imaginary ones, which have the mean of the
    nearest other units. So an empty unit answers as they do. "auto" takes the least leave-one-out error.
    A unit with fewer than `least_rows` rows makes up the number from a pool, so that it gives no row away.
    """

    prototypes: Array
    units: NDArray
    metric: str = "euclidean"
    smoothing: float | str = "auto"
    least_rows: int = 0

    def for_classes(self, codes: NDArray, n_classes: int) -> OutputLayer:
        """`codes` numbers each row's class from 0, or is -1 for a row without one."""
        known = (codes >= 0) & (self.units >= 0)
        cells = self.units[known].astype(np.int64) * n_classes + codes[known]
        sums = np.bincount(cells, minlength=len(self.prototypes) * n_classes).reshape(-1, n_classes).astype(np.float64)
        return OutputLayer(*self._estimate(sums, sums.sum(axis=1), sums.sum(axis=1)))

    def for_numbers(self, targets: Array) -> OutputLayer:
        """`targets` has a column for each output, with NaN where a row has no value for it."""
        values, overall = zip(*(self._one_output(column) for column in targets.T), strict=True)
        return OutputLayer(np.hstack(values), np.hstack(overall))

    def _one_output(self, targets: Array) -> tuple[Array, Array]:
        known = ~np.isnan(targets) & (self.units >= 0)
        origin = targets[known.argmax()]
        offsets = targets[known] - origin
        scale = np.abs(offsets).max(initial=0) or 1.0  # squares neither overflow nor drown in an offset
        hits, sums, squares = (
            np.bincount(self.units[known], (offsets / scale) ** power, len(self.prototypes)) for power in range(3)
        )
        values, overall = self._estimate(sums[:, None], hits, squares)
        return origin + scale * values, origin + scale * overall

    def _estimate(self, sums: NDArray, hits: NDArray, squares: NDArray) -> tuple[Array, Array]:
        strengths = STRENGTHS if is_auto(self.smoothing) else (check_number("smoothing", self.smoothing),)
        taught = np.flatnonzero(hits)
        if len(taught) == 0:
            raise DataError("No row has both a target and a value in X, so there is nothing to learn from.")
        overall = sums.sum(axis=0) / hits.sum()
        if len(taught) == 1:
            return np.tile(overall, (len(hits), 1)), overall

        others, closeness = self._nearest_others(taught)
        best, least_error = sums, np.inf
        for count in NEIGHBOURS:
            prior = _pooled_mean(others[:, :count], closeness[:, :count], sums, hits)
            for strength in strengths:
                error = _left_out_error(sums, hits, squares, prior, strength)
                if error < least_error * (1 - 1e-6):
                    best, least_error = _blend(sums, hits, prior, strength), error
        if self.least_rows:
            pool = np.column_stack([np.arange(len(hits)), others[:, : self.least_rows]])
            pooled = _pooled_mean(pool, np.ones(pool.shape), sums, hits)
            best += np.where(hits > 0, np.maximum(1 - hits / self.least_rows, 0), 0)[:, None] * (pooled - best)
        return best, overall

    def _nearest_others(self, taught: NDArray) -> tuple[NDArray, Array]:
        """For each unit, the nearest other units that have targets, and weights that fall with squared distance."""
        count = min(NEIGHBOURS[-1] + 1, len(taught))
        found, distances = nearest(self.prototypes, self.prototypes[taught], count, metric=self.metric, n_jobs=1)
        is_self = taught[found] == np.arange(len(found))[:, None]
        self_last = np.argsort(is_self, axis=1, kind="stable")
        others = np.take_along_axis(taught[found], self_last, axis=1)
        distances = np.take_along_axis(np.where(is_self, np.inf, distances), self_last, axis=1)
        ratios = np.divide(distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0)
        return others, ratios**2


def _pooled_mean(members: NDArray, weights: Array, sums: Array, hits: Array) -> Array:
    """For each unit, the weighted mean over the rows of the units in its row of `members`."""
    starts = np.arange(0, members.size + 1, members.shape[1])
    pool = sparse.csr_array((weights.ravel(), members.ravel(), starts), shape=(len(hits), len(hits)))
    return pool @ sums / (pool @ hits)[:, None]


def _blend(sums: Array, hits: Array, prior: Array, strength: float | Array) -> Array:
    imagined = np.where(hits > 0, strength, 1.0)[:, None]
    return (sums + imagined * prior) / (hits[:, None] + imagined)


def _left_out_error(sums: Array, hits: Array, squares: Array, prior: Array, strength: float) -> float:
    """The summed squared error of predicting each row from all the others, which needs only the units' totals."""
    strengths = np.where(hits == 1, 1.0, strength)  # a unit's only row is predicted by the prior, at any strength
    values = _blend(sums, hits, prior, strengths)
    residuals = squares - 2 * (sums * values).sum(axis=1) + hits * (values**2).sum(axis=1)
    inflation = (hits + strengths) / np.where(hits > 0, hits + strengths - 1, 1)
    return float(np.maximum(residuals, 0) @ inflation**2)

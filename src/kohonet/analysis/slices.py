"""Slices of a cloud of rows, where no gap or dip says where a border belongs.

A border between units follows their cells, which differ from map to map. So k-means draws the borders from the rows
alone, and the prototypes beside them are moved a little, until their cells end there too.
"""

import numpy as np
from numpy.typing import NDArray

from kohonet.analysis.grouping import Labels, affordable_rows, even_rows, memberships, single
from kohonet.training.rows import Rows
from kohonet.training.search import nearest, winners

MAX_COLUMNS = 200  # wider rows, such as images, lie on curved sheets, which flat borders suit badly
MAX_CELLS = 1_000_000
N_STARTS = 16
HEAT_ROWS, FINAL_ROWS = 4_000, 10_000
HEAT_ROUNDS, FINAL_ROUNDS = 8, 50
MIN_ROWS_PER_UNIT = 3  # with fewer, moved prototypes would only learn the sample by heart
N_RIVALS, N_MOVES, RATE = 10, 16, 2
SOFTNESS = 0.12  # of the mean squared distance to the winner


class Slices:
    """The k-means clusters of a sample of the rows that have a winner among `units`."""

    def __init__(self, rows: Rows, units: NDArray[np.integer]) -> None:
        sample = rows.take(even_rows(units, affordable_rows(rows.shape[1], most_cells=MAX_CELLS))).astype(np.float64)
        self._origin = np.nansum(sample, axis=0) / np.maximum(np.isfinite(sample).sum(axis=0), 1)
        self._scale = np.nanmax(np.abs(sample - self._origin)) or 1
        self._sample = single(self._scaled(sample))

    def of_units(self, prototypes: NDArray[np.float64], count: int) -> Labels:
        """The slice that each prototype lies in."""
        return winners(single(self._scaled(prototypes)), _centres(self._sample, count), n_jobs=1).astype(np.intp)

    def aligned(self, prototypes: NDArray[np.float64], count: int) -> NDArray[np.float64]:
        """The prototypes, moved by soft LVQ so that a row and its winner lie in the same slice."""
        sample, start = self._sample, self._scaled(prototypes)
        if len(sample) < MIN_ROWS_PER_UNIT * len(start):
            return prototypes
        centres, moved = _centres(sample, count), start.copy()
        row_slices, unit_slices = winners(sample, centres, n_jobs=1), winners(single(start), centres, n_jobs=1)
        units, distances = nearest(sample, start, min(N_RIVALS, len(start)), n_jobs=1)
        softness = SOFTNESS * np.mean(distances[:, 0] ** 2) + 1e-300
        rates = RATE / (np.bincount(units[:, 0], minlength=len(start)) + len(sample) / len(start))

        disputed = (unit_slices[units] != row_slices[:, None]).any(axis=1)
        rows, row_slices = sample[disputed], row_slices[disputed, None]
        filled = np.where(np.isnan(rows), start[units[disputed, 0]], rows)
        # Each row pulls the near units of its own slice, and pushes the others away as far as they claim it.
        for _ in range(N_MOVES if len(rows) else 0):
            units, distances = nearest(rows, moved, units.shape[1], n_jobs=1)
            claims = np.exp((distances[:, :1] ** 2 - distances**2) / softness)
            pulls = _shares(claims * (unit_slices[units] == row_slices)) - _shares(claims)
            on_units = memberships(units, pulls, len(moved))
            moved += rates[:, None] * (on_units @ filled - on_units.sum(axis=1)[:, None] * moved)
        return prototypes + (moved - start) * self._scale

    def _scaled(self, points: NDArray) -> NDArray[np.float64]:
        return (points - self._origin) / self._scale


def _shares(claims: NDArray[np.float64]) -> NDArray[np.float64]:
    return claims / np.maximum(claims.sum(axis=1, keepdims=True), 1e-300)


def _centres(sample: NDArray[np.float32], count: int) -> NDArray[np.float64]:
    """K-means as a knockout: all starts run together, and after each heat the worse half drops out.

    That takes a quarter of the time of scikit-learn's ten starts, and the report asks for a dozen counts.
    """
    rng = np.random.default_rng(0)
    sample = sample[rng.permutation(len(sample))[:FINAL_ROWS]]
    # With a column of ones, one product gives the scores, and another both the sums and the sizes.
    rows = np.column_stack([np.nan_to_num(sample), np.ones(len(sample))]).astype(np.float32)
    centres = rows[rng.integers(len(rows), size=(N_STARTS, count))]
    while len(centres) > 1:
        centres, fits = _lloyd(rows[:HEAT_ROWS], centres, HEAT_ROUNDS)
        centres = centres[np.argsort(-fits, kind="stable")[: len(centres) // 2]]
    return _lloyd(rows, centres, FINAL_ROUNDS)[0][0, :, :-1].astype(np.float64)


def _lloyd(rows: NDArray, centres: NDArray, n_rounds: int) -> tuple[NDArray, NDArray[np.float64]]:
    """Some rounds of Lloyd's iteration for each set of centres, and how well each then fits."""
    columns = np.ascontiguousarray(rows.T)
    for _ in range(n_rounds):
        centres[..., -1] = np.square(centres[..., :-1]).sum(axis=-1) / -2
        scores = (centres.reshape(-1, len(columns)) @ columns).reshape(len(centres), -1, len(rows))
        best = scores.max(axis=1, keepdims=True)
        totals = ((scores == best).reshape(-1, len(rows)).astype(np.float32) @ rows).reshape(centres.shape)
        centres = totals / np.maximum(totals[..., -1:], 1)
    return centres, best.sum(axis=(1, 2), dtype=np.float64)

"""Slices of a cloud of rows, where no gap or dip says where a border belongs. K-means draws them."""

import numpy as np
from numpy.typing import NDArray

from kohonet.analysis.grouping import Labels, affordable_rows, even_rows, single
from kohonet.training.rows import Rows
from kohonet.training.search import winners

MAX_COLUMNS = 200  # wider rows, such as images, lie on curved sheets, which flat borders suit badly
MAX_CELLS = 1_000_000
N_STARTS = 16
HEAT_ROWS, FINAL_ROWS = 4_000, 10_000
HEAT_ROUNDS, FINAL_ROUNDS = 8, 50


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

    def _scaled(self, points: NDArray) -> NDArray[np.float64]:
        return (points - self._origin) / self._scale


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

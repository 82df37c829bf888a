"""Filling gaps from the prototypes that lie nearest in the columns that a row has."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_count
from kohonet.kernels.blending import fill_gaps
from kohonet.training.rows import Rows, read_only
from kohonet.training.search import Search
from kohonet.training.threads import run_parts, serial_blas

PART_BYTES = 2 << 20


def impute(
    X: Any,
    prototypes: NDArray[np.float64],
    n_neighbors: int = 5,
    *,
    metric: str = "euclidean",
    n_jobs: int | None = None,
) -> NDArray:
    """A copy of X with each gap filled from the nearest prototypes, weighted by inverse distance.

    A row with no values at all gets the prototypes' mean.
    """
    rows, k = Rows.of(X), min(check_count("n_neighbors", n_neighbors), len(prototypes))
    filled = np.empty(rows.shape, rows.dtype)
    size, weights = max(PART_BYTES // rows.row_bytes, 256), np.full(rows.shape[1], 1 / rows.shape[1], rows.dtype)

    def fill_part(start: int) -> None:
        block, result = rows.block(start, start + size), filled[start : start + size]
        result[:] = block
        with np.errstate(invalid="ignore", over="ignore"):
            incomplete = np.flatnonzero(~np.isfinite(block @ weights))  # far quicker than a test of each cell
        if len(incomplete):
            search = Search(Rows(block).pick(incomplete), prototypes, k, metric, 1, prune=False, first_row=start)
            units, distances = search.nearest()
            fill_gaps(result, incomplete, units, distances, read_only(prototypes), metric == "cosine")
            result[incomplete[units[:, 0] < 0]] = mean

    mean = prototypes.mean(axis=0)
    with serial_blas():
        run_parts(fill_part, range(0, len(rows), size), n_jobs)
    return filled

"""Filling gaps from the prototypes that lie nearest in the columns that a row has."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_count
from kohonet.kernels.blending import fill_gaps
from kohonet.training.rows import Rows, read_only, refuse_infinite
from kohonet.training.search import nearest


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
    for start, block in rows.blocks():
        refuse_infinite(block, start)
        result = filled[start : start + len(block)]
        result[:] = block
        incomplete = np.flatnonzero(np.isnan(block).any(axis=1))
        if len(incomplete):
            units, distances = nearest(block[incomplete], prototypes, k, metric=metric, n_jobs=n_jobs)
            fill_gaps(result, incomplete, units, distances, read_only(prototypes), metric == "cosine")
            result[incomplete[units[:, 0] < 0]] = prototypes.mean(axis=0)
    return filled

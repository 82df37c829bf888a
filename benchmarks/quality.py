"""Judging a rectangular map with none of kohonet's code."""

import numpy as np
from sklearn.neighbors import NearestNeighbors


def map_errors(X, prototypes, shape):
    """Quantization and topographic error, by scikit-learn's float64 search."""
    index = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(prototypes.astype(np.float64))
    distances, units = index.kneighbors(X.astype(np.float64))
    apart = [np.abs(cells[:, 0] - cells[:, 1]) > 1 for cells in np.unravel_index(units, shape)]
    return distances[:, 0].mean(), np.any(apart, axis=0).mean()


def is_equal_quality(ours, theirs):
    """Whether one pair of errors is as good as a peer's."""
    return ours[0] <= 1.02 * theirs[0] and ours[1] <= theirs[1] + 0.015

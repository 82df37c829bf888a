"""Distances from rows to winners that are known already."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import lean_kernel
from kohonet.kernels.distances import distance


@lean_kernel
def distances_to_units(rows: NDArray, prototypes: NDArray, units: NDArray, metric: int, distances: NDArray) -> None:
    """NaN for a row whose unit is -1."""
    for i in range(len(rows)):
        distances[i] = distance(rows[i], prototypes[units[i]], metric) if units[i] >= 0 else np.nan

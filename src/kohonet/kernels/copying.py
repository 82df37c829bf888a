"""Bringing rows into the layout that the search reads."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import lean_kernel

BAND = 128  # rows copied at once: few enough that their cache lines last from one column to the next


@lean_kernel
def copy_columns(source: NDArray, target: NDArray) -> None:
    """Copy a column-major matrix into a row-major one, several times faster than NumPy does."""
    n_rows, n_columns = source.shape
    for start in range(0, n_rows, BAND):
        for j in range(n_columns):
            for i in range(start, min(start + BAND, n_rows)):
                target[np.uint64(i), j] = source[np.uint64(i), j]

"""Bringing rows into the layout that the search reads."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import lean_kernel

BAND, GROUP = 512, 16  # rows and columns copied at once: long reads, and writes of a whole cache line


@lean_kernel
def copy_columns(source: NDArray, target: NDArray) -> None:
    """Copy a column-major matrix into a row-major one, several times faster than NumPy does."""
    n_rows, n_columns = source.shape
    grouped = n_columns - n_columns % GROUP
    for start in range(0, n_rows, BAND):
        band = range(start, min(start + BAND, n_rows))
        for first in range(0, grouped, GROUP):
            for i in band:
                for j in range(GROUP):
                    target[np.uint64(i), np.uint64(first + j)] = source[np.uint64(i), np.uint64(first + j)]
        for j in range(grouped, n_columns):
            for i in band:
                target[np.uint64(i), j] = source[np.uint64(i), j]

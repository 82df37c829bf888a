"""A checksum of rows that does not depend on their type, or on how they are cut into blocks."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, lean_kernel

ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@lean_kernel
def checksum(rows: NDArray, first_row: int) -> np.uint64:
    """The sum, modulo 2^64, of a hash of each value and its place. Checksums of separate rows add up."""
    total, n_columns = np.uint64(0), rows.shape[1]
    for i in range(len(rows)):
        for j in range(n_columns):
            value = np.float64(rows[i, j]) + 0.0  # which turns -0 into 0
            bits = np.float64(value if value == value else np.inf).view(np.uint64)  # NaN has many spellings
            total += _scramble(_scramble(bits) + np.uint64((first_row + i) * n_columns + j) * ODD)
    return total


@inlined
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(32))) * ODD
    return bits ^ (bits >> np.uint64(29))

"""The size and spread of columns, found in bounded memory and without overflow."""

import math

import numpy as np
from numpy.typing import NDArray

from kohonet.training.rows import Rows

SAFE_EXPONENT = 200  # of 2: squares of such numbers, and sums of them, are far from both ends of float64


def mean_and_spread(rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's mean and standard deviation. A column that varies only by rounding has a spread of exactly 0."""
    origin = rows.block(0, 1)[0].astype(np.float64)
    reach = np.max([np.abs(block - origin).max(axis=0) for _, block in rows.blocks()], axis=0)
    varies = reach > 4 * np.finfo(np.float64).eps * np.abs(origin)
    reach = np.where(varies, reach, np.inf)
    sums, squares = np.zeros((2, rows.shape[1]))
    for _, block in rows.blocks():
        offsets = (block - origin) / reach
        sums += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    mean = sums / len(rows)
    reach[~varies] = 0
    return origin + reach * mean, reach * np.sqrt(np.maximum(squares / len(rows) - mean**2, 0))


def inverse(spread: NDArray[np.float64]) -> NDArray[np.float64]:
    """The factors that standardise columns. A constant column gets 0, so it never counts."""
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def safe_unit(*tables: Rows) -> float:
    """1 or, for values whose squares would leave float64, a power of two of their size. Dividing by it is exact."""
    sizes = [np.fmax.reduce(np.abs(block), axis=None, initial=0) for rows in tables for _, block in rows.blocks()]
    exponent = math.frexp(max(sizes))[1]
    return 1.0 if abs(exponent) <= SAFE_EXPONENT else math.ldexp(0.5, exponent)

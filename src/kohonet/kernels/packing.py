"""Turning prototypes into the float32 table that the search scores against."""

import math

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import lean_kernel, reduction
from kohonet.kernels.distances import inverse_length, largest_gap


@lean_kernel
def fill_table(
    points: NDArray, typical: NDArray, centre: NDArray, table: NDArray, bias: NDArray
) -> tuple[float, float]:
    """Fill the arrays of a `Packed`, around the mean of the `typical` points. Returns its scale and largest entry."""
    limits, (n_units, n_columns) = np.finfo(centre.dtype), points.shape
    for j in range(n_columns):
        mean = 0.0
        for i in range(len(typical)):
            mean += typical[i, j] / len(typical)
        centre[j] = mean if abs(mean) < limits.max else 0
    largest = 0.0
    for unit in range(n_units):
        gap = largest_gap(points[unit], centre)
        largest = gap if gap > largest else largest
    exponent = math.frexp(largest)[1]
    scale = math.ldexp(1.0, -exponent if abs(exponent) < limits.maxexp - 2 else 0)
    for unit in range(n_units):
        bias[0, unit], bias[1, unit] = _fill_row(points[unit], centre, scale, table[unit]) / 2, 0
    _fill_row(points[0], centre, scale, table[n_units])
    bias[0, n_units] = bias[1, n_units] = np.inf
    return scale, largest * scale


@lean_kernel
def normalize_rows(points: NDArray) -> None:
    for i in range(len(points)):
        factor = inverse_length(points[i])
        for j in range(points.shape[1]):
            points[i, j] *= factor


@reduction
def _fill_row(point: NDArray, centre: NDArray, scale: float, row: NDArray) -> float:
    squares = 0.0
    for j in range(len(point)):
        row[j] = value = np.float32((centre[j] - point[j]) * scale)
        squares += np.float64(value) * value
    return squares

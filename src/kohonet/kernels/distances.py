"""Distances in float64, which have the last word on every winner. Gaps in the row are skipped."""

import math

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, lean_kernel, reduction, routine

EUCLIDEAN, COSINE, MANHATTAN, CHEBYSHEV = range(4)
METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN, "chebyshev": CHEBYSHEV}

NO_VALUES = -1  # in place of a winner, for a row that is all gaps
INFINITE = -2  # in place of a winner, for a row with an infinite value
SMALLEST_SUM, LARGEST_SUM = 1e-280, 1e280  # outside these, squares may have under- or overflowed


@lean_kernel
def distance(row: NDArray, prototype: NDArray, metric: int) -> float:
    """The distance from a row to a prototype. The cosine distance is 1 - cos, and 1 if either is all zeros."""
    if metric == EUCLIDEAN:
        squares = _sum_of_squares(row, prototype)
        return math.sqrt(squares) if SMALLEST_SUM < squares < LARGEST_SUM else _extreme_euclidean(row, prototype)
    if metric == COSINE:
        return _cosine(row, prototype)
    return _sum_of_gaps(row, prototype) if metric == MANHATTAN else largest_gap(row, prototype)


@inlined
def inverse_length(row: NDArray) -> float:
    """What scales a row to length 1, or 0 if nothing does."""
    squares = _squared_length(row)
    length = math.sqrt(squares) if SMALLEST_SUM < squares < LARGEST_SUM else _extreme_length(row, row)
    return 1 / length if length > 1e-308 else 0.0


@routine
def defect(row: NDArray) -> int:
    """NO_VALUES or INFINITE if the row can have no winner, else 0."""
    found = NO_VALUES
    for j in range(len(row)):
        if math.isinf(row[j]):
            return INFINITE
        if row[j] == row[j]:
            found = 0
    return found


@inlined
def offer(units: NDArray, distances: NDArray, unit: int, gap: float) -> None:
    """Put a unit in its place in a sorted shortlist, if it has one. A tie goes to the lowest index."""
    for place in range(len(units)):
        if units[place] < 0 or gap < distances[place] or (gap == distances[place] and unit < units[place]):
            unit, units[place] = units[place], unit
            gap, distances[place] = distances[place], gap
            if unit < 0:
                return


@lean_kernel
def compare_with_all(rows: NDArray, prototypes: NDArray, metric: int, units: NDArray, distances: NDArray) -> None:
    """Brute force, for so few rows that preparing the codebook would take longer."""
    for i in range(len(rows)):
        problem = defect(rows[i])
        for place in range(units.shape[1]):
            units[i, place], distances[i, place] = min(problem, NO_VALUES), np.nan
        for unit in range(0 if problem else len(prototypes)):
            offer(units[i], distances[i], unit, distance(rows[i], prototypes[unit], metric))


@lean_kernel
def paired_distances(prototypes: NDArray, pairs: NDArray, metric: int, distances: NDArray) -> None:
    """The distance between the two prototypes of each pair."""
    for i in range(len(pairs)):
        distances[i] = distance(prototypes[pairs[i, 0]], prototypes[pairs[i, 1]], metric)


@reduction
def _sum_of_squares(row: NDArray, prototype: NDArray) -> float:
    total = 0.0
    for j in range(len(row)):
        gap = row[j] - prototype[j]
        total += gap * gap if gap == gap else 0.0
    return total


@reduction
def _squared_length(row: NDArray) -> float:
    total = 0.0
    for j in range(len(row)):
        value = np.float64(row[j])
        total += value * value if value == value else 0.0
    return total


@reduction
def _sum_of_gaps(row: NDArray, prototype: NDArray) -> float:
    total = 0.0
    for j in range(len(row)):
        gap = abs(row[j] - prototype[j])
        total += gap if gap == gap else 0.0
    return total


@reduction
def largest_gap(row: NDArray, prototype: NDArray) -> float:
    # Positive floats sort as their bits do, and a maximum of integers vectorises where one of floats does not.
    largest = np.int64(0)
    for j in range(len(row)):
        gap = abs(row[j] - prototype[j])
        bits = np.float64(gap if gap == gap else 0.0).view(np.int64)
        largest = bits if bits > largest else largest
    return np.int64(largest).view(np.float64)


@reduction
def _products(row: NDArray, prototype: NDArray) -> tuple[float, float, float]:
    product = row_squares = prototype_squares = 0.0
    for j in range(len(row)):
        present = row[j] == row[j]
        x, w = np.float64(row[j]) if present else 0.0, prototype[j] if present else 0.0
        product += x * w
        row_squares += x * x
        prototype_squares += w * w
    return product, row_squares, prototype_squares


@routine
def _cosine(row: NDArray, prototype: NDArray) -> float:
    product, row_squares, prototype_squares = _products(row, prototype)
    if SMALLEST_SUM < row_squares < LARGEST_SUM and SMALLEST_SUM < prototype_squares < LARGEST_SUM:
        cosine = product / (math.sqrt(row_squares) * math.sqrt(prototype_squares))
    else:
        row_length, prototype_length = _extreme_length(row, row), _extreme_length(prototype, row)
        cosine = 0.0
        for j in range(len(row)):
            term = (row[j] / row_length) * (prototype[j] / prototype_length)
            cosine += term if term == term else 0.0
    return 1 - cosine if cosine < 1 else 0.0


@routine
def _extreme_euclidean(row: NDArray, prototype: NDArray) -> float:
    length = 0.0
    for j in range(len(row)):
        if abs(row[j] - prototype[j]) > 0:
            length = math.hypot(length, row[j] - prototype[j])
    return length


@routine
def _extreme_length(vector: NDArray, row: NDArray) -> float:
    """A vector's length over the columns that the row has, whatever its magnitude."""
    length = 0.0
    for j in range(len(row)):
        if row[j] == row[j] and vector[j] != 0:
            length = math.hypot(length, np.float64(vector[j]))
    return length

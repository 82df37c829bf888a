"""Blending a row's nearest prototypes into its gaps."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import kernel


@kernel
def fill_gaps(
    rows: NDArray, numbers: NDArray, units: NDArray, distances: NDArray, prototypes: NDArray, rescale: bool
) -> None:
    """Fill the numbered rows in place. With `rescale`, prototypes are directions, and a blend takes its row's size."""
    blend = np.empty(rows.shape[1])
    for i, number in enumerate(numbers):
        if units[i, 0] < 0:
            continue
        row, total = rows[number], 0.0
        for j in range(len(row)):
            blend[j] = 0
        for place in range(units.shape[1]):
            weight = distances[i, 0] / distances[i, place] if distances[i, place] > 0 else 1.0
            prototype, total = prototypes[units[i, place]], total + weight
            for j in range(len(row)):
                blend[j] += weight * prototype[j]
        product = squares = 0.0
        for j in range(len(row) if rescale else 0):
            if row[j] == row[j]:
                product, squares = product + row[j] * blend[j], squares + blend[j] * blend[j]
        divisor = squares / product if product else total
        for j in range(len(row)):
            row[j] = row[j] if row[j] == row[j] else blend[j] / divisor

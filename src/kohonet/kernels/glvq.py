"""The cost of generalized LVQ (Sato and Yamada, 1995) and its gradient."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import kernel

IDENTITY, SIGMOID, SWISH = range(3)
ACTIVATIONS = {"identity": IDENTITY, "sigmoid": SIGMOID, "swish": SWISH}


@kernel
def standardize(rows: NDArray, centre: NDArray, factors: NDArray) -> NDArray:
    result = np.empty(rows.shape)
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            result[i, j] = (rows[i, j] - centre[j]) * factors[j]
    return result


@kernel
def _activate(margin: float, activation: int, steepness: float) -> tuple[float, float]:
    """f and its derivative."""
    if activation == IDENTITY:
        return margin, 1.0
    gate = 1 / (1 + np.exp(-steepness * margin))
    slope = steepness * gate * (1 - gate)
    return (gate, slope) if activation == SIGMOID else (margin * gate, gate + margin * slope)


@kernel
def _rivals(rows: NDArray, codes: NDArray, prototypes: NDArray, owners: NDArray) -> tuple[NDArray, NDArray]:
    """Each row's nearest prototype of its class, and its nearest of any other. The inner loop vectorises over rows."""
    products = prototypes @ rows.T
    right, wrong = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    best_right, best_wrong = np.full(len(rows), np.inf), np.full(len(rows), np.inf)
    for unit in range(len(owners)):
        owner, half_norm = owners[unit], prototypes[unit] @ prototypes[unit] / 2
        for i in range(len(rows)):
            score, is_own = half_norm - products[unit, i], codes[i] == owner
            if is_own & (score < best_right[i]):
                right[i], best_right[i] = unit, score
            if (not is_own) & (score < best_wrong[i]):
                wrong[i], best_wrong[i] = unit, score
    return right, wrong


@kernel
def cost_and_gradients(
    rows: NDArray, codes: NDArray, prototypes: NDArray, owners: NDArray, activation: int, steepness: float
) -> tuple[float, NDArray, NDArray]:
    """The sum of f(mu) over centred rows, and its gradients by the prototypes and by the rows themselves."""
    rights, wrongs = _rivals(rows, codes, prototypes, owners)
    by_prototypes, by_rows = np.zeros(prototypes.shape), np.empty(rows.shape)
    cost = 0.0
    for i in range(len(rows)):
        right, wrong = rights[i], wrongs[i]
        to_right = to_wrong = 0.0
        for j in range(rows.shape[1]):
            to_right += (rows[i, j] - prototypes[right, j]) ** 2
            to_wrong += (rows[i, j] - prototypes[wrong, j]) ** 2
        total = max(to_right + to_wrong, 1e-100)
        value, slope = _activate((to_right - to_wrong) / total, activation, steepness)
        cost += value
        pull, push = 4 * slope * to_wrong / total**2, 4 * slope * to_right / total**2
        for j in range(rows.shape[1]):
            by_rows[i, j] = pull * (rows[i, j] - prototypes[right, j])
            by_prototypes[right, j] -= by_rows[i, j]
        for j in range(rows.shape[1]):
            repulsion = push * (rows[i, j] - prototypes[wrong, j])
            by_rows[i, j] -= repulsion
            by_prototypes[wrong, j] += repulsion
    return cost, by_prototypes, by_rows

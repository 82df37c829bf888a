"""GLVQ's cost as a function of the prototypes and the metric, and its minimisation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from kohonet.kernels.glvq import cost_and_gradients, standardize
from kohonet.training.blocks import share_blocks
from kohonet.training.rows import Rows

Array = NDArray[np.float64]

NUMBERS_PER_BLOCK = 1 << 17


def project(points: NDArray, projection: Array) -> Array:
    """Apply a factor for each column, or a matrix of shape (n_components, n_features)."""
    return points * projection if projection.ndim == 1 else points @ projection.T


@dataclass(frozen=True)
class Objective:
    """The mean of f(mu) over the rows, each taken as `(row - centre) * factors`."""

    rows: Rows
    codes: NDArray[np.int64]
    centre: Array
    factors: Array
    owners: NDArray[np.int64]
    activation: int
    steepness: float
    n_jobs: int | None = None

    def __call__(self, prototypes: Array, projection: Array) -> tuple[float, Array, Array]:
        """The cost, and its gradients by the prototypes and by the projection. An empty projection is none."""
        projected = project(prototypes, projection) if projection.size else prototypes
        size = max(NUMBERS_PER_BLOCK // max(self.rows.shape[1], len(prototypes)), 64)
        parts = share_blocks(partial(self._add_up, projected, projection), len(self.rows), size, self.n_jobs)
        cost, by_projected, by_projection = (np.sum(terms, 0) / len(self.rows) for terms in zip(*parts, strict=True))
        if projection.size == 0:
            return cost, by_projected, by_projection
        by_projection += _pull_back(by_projected, prototypes, projection)
        return cost, project(by_projected, projection.T), by_projection

    def _add_up(self, projected: Array, projection: Array, blocks: list[slice]) -> tuple[float, Array, Array]:
        cost, by_projected, by_projection = 0.0, np.zeros_like(projected), np.zeros_like(projection)
        for here in blocks:
            block = standardize(self.rows.block(here.start, here.stop), self.centre, self.factors)
            points = project(block, projection) if projection.size else block
            block_cost, by_prototypes, by_points = cost_and_gradients(
                points, self.codes[here], projected, self.owners, self.activation, self.steepness
            )
            cost += block_cost
            by_projected += by_prototypes
            if projection.size:
                by_projection += _pull_back(by_points, block, projection)
        return cost, by_projected, by_projection


def minimise(
    objective: Objective, prototypes: Array, projection: Array, max_iter: int, tol: float
) -> tuple[Array, Array, int]:
    """The prototypes and projection that L-BFGS reaches, and its number of iterations."""

    def split(flat: Array) -> tuple[Array, Array]:
        return flat[: prototypes.size].reshape(prototypes.shape), flat[prototypes.size :].reshape(projection.shape)

    def cost_and_gradient(flat: Array) -> tuple[float, Array]:
        cost, by_prototypes, by_projection = objective(*split(flat))
        return cost, np.append(by_prototypes, by_projection)

    options = {"maxiter": max_iter, "ftol": tol, "gtol": 0}
    result = minimize(
        cost_and_gradient, np.append(prototypes, projection), jac=True, method="L-BFGS-B", options=options
    )
    return *split(result.x), int(result.nit)


def _pull_back(by_projected: Array, points: Array, projection: Array) -> Array:
    """A gradient by projected points, as one by the projection."""
    return np.einsum("ij,ij->j", by_projected, points) if projection.ndim == 1 else by_projected.T @ points

"""Spreading each unit's values over its lattice neighbourhood, with no units-by-units matrix."""

import math
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import ParameterError
from kohonet.lattice import Lattice
from kohonet.neighborhoods import NEGLIGIBLE, Neighborhood, gaussian, neighborhood_weights

BAND = 64  # cells along an axis that are computed at once


def smooth(
    values: NDArray[np.float64], lattice: Lattice, neighborhood: Neighborhood, sigma: float, xp: ModuleType = np
) -> NDArray[np.float64]:
    """For each unit i, the sum over units j of h(i, j) values[j]. `values` has shape (n_units, m).

    With `xp=torch` it is a tensor, and the work is done on its device.
    """
    if sigma == 0:
        return values
    if lattice.hexagonal:
        grid = xp.zeros((*lattice.grid_shape, values.shape[1]), dtype=values.dtype, device=values.device)
        grid[tuple(lattice.cells.T)] = values
    else:
        grid = values.reshape(*lattice.shape, -1)

    if neighborhood is gaussian:  # the product of one Gaussian along each axis
        for axis, spans in enumerate(lattice.axis_distances):
            weights = gaussian(spans, sigma)
            weights[weights < NEGLIGIBLE] = 0
            grid = _convolve_axis(grid, weights, axis, xp)
    else:
        weights = neighborhood_weights(neighborhood, lattice.offset_distances, sigma)
        if weights.min() < 0:
            raise ParameterError(
                "This neighborhood has negative weights, which batch training cannot average. "
                "Choose another, or algorithm='online'."
            )
        grid = _convolve(grid, weights, 0, xp)
    return grid[tuple(lattice.cells.T)] if lattice.hexagonal else grid.reshape(values.shape)


def _convolve(
    grid: NDArray[np.float64], weights: NDArray[np.float64], axis: int, xp: ModuleType
) -> NDArray[np.float64]:
    """Convolve over the axes from `axis` on. `weights` is indexed by the absolute offset along each."""
    if weights.ndim == 1:
        return _convolve_axis(grid, weights, axis, xp)
    total = xp.zeros_like(grid)
    along_axis = xp.moveaxis(total, axis, 0)
    for offset, layer in enumerate(weights):
        if layer.any():
            part = xp.moveaxis(_convolve(grid, layer, axis + 1, xp), axis, 0)
            along_axis[offset:] += part[: len(part) - offset]
            if offset:
                along_axis[:-offset] += part[offset:]
    return total


def _convolve_axis(
    grid: NDArray[np.float64], weights: NDArray[np.float64], axis: int, xp: ModuleType
) -> NDArray[np.float64]:
    """Convolve along one axis, as matrix products that leave out the cells beyond the weights' reach."""
    side = len(weights)
    reach = np.flatnonzero(weights).max(initial=0) if side > BAND else side
    stacked, cells = grid.reshape(math.prod(grid.shape[:axis]), side, -1), np.arange(side)
    result = xp.empty_like(stacked)
    for start in range(0, side, BAND):
        targets, sources = slice(start, start + BAND), slice(max(start - reach, 0), start + BAND + reach)
        band = xp.asarray(weights.take(abs(cells[targets, None] - cells[sources])), device=grid.device)
        xp.matmul(band, stacked[:, sources], out=result[:, targets])
    return result.reshape(grid.shape)

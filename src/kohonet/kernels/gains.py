"""How far each unit moves in an online step: the rate times the neighbourhood around the winner."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, routine
from kohonet.kernels.tiles import place
from kohonet.kernels.vectors import absolute, fma, if_less, load, splat_like, store

_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))


class Grid(NamedTuple):
    """A lattice, as arrays."""

    cells: NDArray  # each unit's cell, in tiles like the codebook's
    periods: NDArray  # the cells in one turn around each axis; infinite if it does not wrap
    squared_spacing: NDArray
    rings: NDArray  # for tables: which distinct distance each flat offset between cells has
    strides: NDArray  # of that flat offset


class Bell(NamedTuple):
    """The neighbourhood exp(-curvature (d / sigma)^2), out to d = radius * sigma + slack."""

    curvature: float
    radius: float
    slack: float


@inlined
def bell_gains(grid: Grid, bell: Bell, sigma: float, winner: int, rate: float, gains: NDArray) -> None:
    """Every unit's gain, computed on the spot."""
    falloff = -bell.curvature / max(sigma * sigma, 1e-6)
    reach = np.floor((bell.radius * sigma + bell.slack) ** 2) + 0.5  # squared lattice distances are whole numbers
    for k in range(len(grid.cells)):
        squares = _squared_spans(grid, k, winner)
        values = _exp(gains, squares, falloff, rate) if bell.curvature else splat_like(gains, rate)
        store(gains, k, if_less(squares, splat_like(gains, reach), values, splat_like(gains, 0)))


@routine
def table_gains(grid: Grid, table: NDArray, winner: int, rate: float, gains: NDArray, n_units: int) -> None:
    """Every unit's gain, from a table with a weight for each distinct lattice distance."""
    cells = grid.cells
    centre, centre_lane = place(cells, winner)
    for k in range(len(cells)):
        offsets = splat_like(cells, 0)
        for axis in range(cells.shape[1]):
            span = absolute(load(cells[k], axis) - splat_like(cells, cells[centre, axis, centre_lane]))
            offsets = fma(span, splat_like(cells, grid.strides[axis]), offsets)
        store(gains, k, offsets)
    for unit in range(n_units):
        gains[unit] = rate * table[np.uint64(grid.rings[np.uint32(gains[unit])])]


@inlined
def _squared_spans(grid: Grid, k: int, winner: int) -> Any:
    """The squared lattice distance from the winner to each unit of tile k."""
    cells = grid.cells
    centre, centre_lane = place(cells, winner)
    total = splat_like(cells, 0)
    for axis in range(cells.shape[1]):
        span = absolute(load(cells[k], axis) - splat_like(cells, cells[centre, axis, centre_lane]))
        if grid.periods[axis] < math.inf:
            around = splat_like(cells, grid.periods[axis]) - span
            span = if_less(around, span, around, span)
        total = fma(span * splat_like(cells, grid.squared_spacing[axis]), span, total)
    return total


@inlined
def _exp(like: NDArray, values: Any, factor: float, scale: float) -> Any:
    """scale * exp(factor * values), for exponents from 0 down to where the result is negligible."""
    # exp(x) is exp(x / 8)^8, and there a short series is as good as the precision. Terms go in pairs, side by side.
    x = values * splat_like(like, factor / 8)
    top = 12 if np.finfo(like.dtype).bits == 64 else 6
    total = fma(splat_like(like, _TAYLOR[top + 1]), x, splat_like(like, _TAYLOR[top]))
    for power in range(top - 2, -1, -2):
        total = fma(total, x * x, fma(splat_like(like, _TAYLOR[power + 1]), x, splat_like(like, _TAYLOR[power])))
    total = total * total
    total = total * total
    return total * splat_like(like, scale) * total

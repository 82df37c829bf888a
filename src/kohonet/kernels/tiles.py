"""A codebook laid out for one row at a time: tiles of units, feature by feature, with one unit in each vector lane.

`tiles[k, j, lane]` is feature j of unit `k * width + lane`. Spare lanes hold NaN, so they never compare as nearer.
A score orders units as their distance does: it is the distance itself, or its square for the Euclidean metric.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kohonet.kernels.compiling import inlined, reduction, routine
from kohonet.kernels.distances import COSINE, EUCLIDEAN, MANHATTAN, distance
from kohonet.kernels.vectors import LANES, absolute, fma, if_equal, if_less, load, root, splat_like, store

CACHE_LINE = 64


def pack(prototypes: NDArray, dtype: DTypeLike = np.float64) -> NDArray:
    """The tiles of an (n_units, n_features) array, starting on a cache line."""
    n_units, n_features = prototypes.shape
    size = np.dtype(dtype).itemsize
    width = LANES * 4 // size
    full, left = divmod(n_units, width)
    count = (full + bool(left)) * n_features * width
    memory = np.full(count + CACHE_LINE // size, np.nan, dtype)
    tiles = memory[-memory.ctypes.data % CACHE_LINE // size :][:count].reshape(-1, n_features, width)
    tiles[:full] = prototypes[: full * width].reshape(full, width, n_features).transpose(0, 2, 1)
    tiles[full:, :, :left] = prototypes[full * width :].T
    return tiles


def unpack(tiles: NDArray, n_units: int) -> NDArray[np.float64]:
    """The (n_units, n_features) array that the tiles hold."""
    return np.array(tiles.transpose(0, 2, 1), np.float64, order="C").reshape(-1, tiles.shape[1])[:n_units]


@inlined
def tile_width(tiles: NDArray) -> int:
    """`tiles.shape[2]`, as a constant that the compiler knows."""
    return LANES * 32 // np.finfo(tiles.dtype).bits


@inlined
def place(tiles: NDArray, unit: int) -> tuple[np.uint64, np.uint64]:
    """A unit's tile and lane."""
    return divmod(np.uint64(unit), np.uint64(tile_width(tiles)))


@reduction
def is_complete(row: NDArray) -> bool:
    """Whether every value is finite."""
    finite = np.int32(0)
    for j in range(len(row)):
        finite = np.int32(finite + (abs(row[j]) < math.inf))
    return finite == len(row)


@routine
def measure_all(tiles: NDArray, row: NDArray, metric: int, scores: NDArray) -> None:
    """Write every unit's score to a flat array with an entry for each lane."""
    for k in range(len(tiles)):
        store(scores, k, measure(tiles[k], row, metric))


@inlined
def measure(tile: NDArray, row: NDArray, metric: int) -> Any:
    """The scores of a tile's units, over the columns that the row has. For the cosine, the row has length 1."""
    if metric == COSINE:
        return _measure_cosine(tile, row)
    total = splat_like(tile, 0)
    for j in range(len(row)):
        x = splat_like(tile, row[j])
        gap = x - load(tile, j)
        if metric == EUCLIDEAN:
            more = fma(gap, gap, total)
        elif metric == MANHATTAN:
            more = total + absolute(gap)
        else:
            more = if_less(absolute(gap), total, total, absolute(gap))
        total = if_equal(x, x, more, total)  # a branch on gaps would often be mispredicted
    return total


@inlined
def measure_complete(tile: NDArray, row: NDArray) -> Any:
    """The Euclidean `measure` of a row without gaps, in two sums that need not wait for each other."""
    even = odd = splat_like(tile, 0)
    for j in range(len(row)):
        gap = splat_like(tile, row[j]) - load(tile, j)
        even, odd = odd, fma(gap, gap, even)
    return even + odd


@inlined
def move(tile: NDArray, gains: Any, row: NDArray) -> None:
    """Move each unit its share of the way to the row, in the columns that the row has."""
    for j in range(len(row)):
        x, weights = splat_like(tile, row[j]), load(tile, j)
        store(tile, j, if_equal(x, x, fma(gains, x - weights, weights), weights))


@inlined
def move_and_measure(tile: NDArray, gains: Any, row: NDArray, next_row: NDArray) -> Any:
    """`move`, and the Euclidean `measure` of the next row, in one pass over the tile. Both rows are complete."""
    total = splat_like(tile, 0)
    for j in range(len(row)):
        weights = load(tile, j)
        weights = fma(gains, splat_like(tile, row[j]) - weights, weights)
        gap = splat_like(tile, next_row[j]) - weights
        store(tile, j, weights)
        total = fma(gap, gap, total)
    return total


@routine
def exact_distance(tiles: NDArray, unit: int, row: NDArray, metric: int, scratch: NDArray) -> float:
    """One unit's float64 distance, right at any magnitude. `scratch` is a float64 array as long as the row."""
    k, lane = place(tiles, unit)
    for j in range(len(row)):
        scratch[j] = tiles[k, j, lane]
    return distance(row, scratch, metric)


@inlined
def _measure_cosine(tile: NDArray, row: NDArray) -> Any:
    product, squares = splat_like(tile, 0), splat_like(tile, np.finfo(tile.dtype).tiny)
    for j in range(len(row)):
        if row[j] == row[j]:
            weights = load(tile, j)
            product = fma(splat_like(tile, row[j]), weights, product)
            squares = fma(weights, weights, squares)
    return splat_like(tile, 1) - product / root(squares)

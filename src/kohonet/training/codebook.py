"""Preparing prototypes for the search: their float32 form and, where it can pay, the tree that prunes them."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from kohonet.kernels.distances import COSINE
from kohonet.kernels.packing import fill_table, normalize_rows
from kohonet.kernels.pruning import CELL, LEAF, Tree, grow_tree
from kohonet.kernels.scoring import ROUNDOFF, TILE, Packed
from kohonet.kernels.vectors import STRIP_COLUMNS
from kohonet.training.rows import read_only
from kohonet.training.threads import serial_blas

AXES_SAMPLE = 256  # prototypes from which the leading axes are estimated
SKETCHED_AT_ONCE = 2048
LEAST_SHARE_ON_AXES = 0.6  # of the codebook's variance; below it, sketches rule out too little


def pack(prototypes: NDArray[np.float64], metric: int, dtype: np.dtype) -> Packed:
    """The codebook as the search reads it, for rows of the given type."""
    points = unit_length(prototypes) if metric == COSINE else prototypes
    n_units, n_columns = points.shape
    centre = np.zeros((2, n_columns + STRIP_COLUMNS), dtype)
    table, bias = np.empty((n_units + 1, n_columns), np.float32), np.empty((2, n_units + 1), np.float32)
    scale, largest = fill_table(read_only(points), _middle_half(points), centre[0], table, bias)

    rounding = (n_columns + 12) * ROUNDOFF
    if rounding > 0.03 or largest > 1 or (metric == COSINE and not points.any(axis=1).all()):
        rounding = math.inf  # the error bounds do not hold, so every winner is found in float64
    blur = 4 * ROUNDOFF * scale if metric == COSINE else 0.0
    return Packed(read_only(prototypes), metric, centre, dtype.type(scale), table, bias, rounding, blur)


def typical_point(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A rough median. Sums taken around it lose nothing to an offset, and are exactly 0 in a constant column."""
    middle_half = _middle_half(points)
    return middle_half[len(middle_half) // 2]


def unit_length(points: NDArray) -> NDArray[np.float64]:
    """Rows scaled to length 1 over the columns that they have. A row of zeros stays one."""
    unit = np.array(points, np.float64, order="C")
    normalize_rows(unit)
    return unit


@serial_blas()
def build_tree(packed: Packed) -> Tree | None:
    """The pruning tree, or None for a codebook that spreads in too many directions."""
    if math.isinf(packed.rounding):
        return None
    n_units, n_columns = packed.prototypes.shape
    n_axes = min(n_columns, TILE * math.ceil(math.sqrt(n_columns) / TILE), n_units // 4)
    sample = packed.table[: n_units : math.ceil(n_units / AXES_SAMPLE)].astype(np.float64)
    sample -= sample.mean(axis=0)
    axes, variances = leading_axes(sample, n_axes)
    if variances.sum() < LEAST_SHARE_ON_AXES * np.vdot(sample, sample):
        return None

    sketches = np.empty((n_units + 1, n_axes + 1), np.float32)
    for start in range(0, n_units + 1, SKETCHED_AT_ONCE):
        here = slice(start, start + SKETCHED_AT_ONCE)
        table = packed.table[here].astype(np.float64)
        sketches[here, :-1] = along = table @ axes.T
        sketches[here, -1] = -np.sqrt(np.maximum(np.vecdot(table, table) - np.vecdot(along, along), 0))

    n_places = LEAF << (math.ceil(n_units / LEAF) - 1).bit_length()
    units, n_cells = np.minimum(np.arange(n_places, dtype=np.int32), n_units), n_places // CELL
    boxes = np.empty((n_cells, n_axes + 1, 2), np.float32)
    split_axes, split_values = np.zeros(n_cells, np.uint32), np.zeros(n_cells, np.float32)
    grow_tree(sketches, units[:n_units], boxes, split_axes, split_values)
    boxes = boxes[: 2 * n_places // LEAF].copy()  # those of cells were needed only to split them
    positions = np.empty(n_units, np.uint32)
    positions[units[:n_units]] = np.arange(n_units)
    padded_axes = np.zeros((n_axes + -n_axes % TILE, n_columns), np.float32)
    padded_axes[:n_axes] = axes
    return Tree(
        axes=padded_axes,
        axis_numbers=np.arange(len(padded_axes), dtype=np.int32),
        axis_bias=np.zeros(len(padded_axes), np.float32),
        sketches=sketches,
        units=units,
        positions=positions,
        boxes=boxes,
        split_axes=split_axes,
        split_values=split_values,
        screens_units=n_columns > 2 * (n_axes + 1),
    )


def leading_axes(centred: NDArray, n_axes: int, refinements: int = 1) -> tuple[NDArray, NDArray]:
    """Orthonormal rows along which the points spread most, widest first, and the sum of squares along each.

    For wide points they are estimates, by subspace iteration, which each refinement improves.
    """
    basis = None
    if centred.shape[1] > max(64, 4 * n_axes):
        mixtures = np.random.default_rng(0).standard_normal((len(centred), n_axes + 4), centred.dtype)
        for _ in range(refinements):
            mixtures = np.linalg.qr(centred @ (centred.T @ mixtures)).Q if len(centred) > n_axes + 4 else mixtures
        basis = np.linalg.qr(centred.T @ mixtures).Q
        centred = centred @ basis
    last = centred.shape[1] - 1
    variances, vectors = eigh(
        centred.T @ centred, subset_by_index=(max(last + 1 - n_axes, 0), last), check_finite=False
    )
    axes = vectors.T[::-1]
    return axes if basis is None else axes @ basis.T, np.maximum(variances[::-1], 0)


def _middle_half(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Column by column, the middle values of some of the points. No wild prototype gets into it."""
    ordered = points.take(_evenly_spread(len(points)), axis=0)
    ordered.sort(axis=0)
    quarter = len(ordered) // 4
    return ordered[quarter : len(ordered) - quarter]


@lru_cache
def _evenly_spread(n_points: int) -> NDArray[np.intp]:
    return np.linspace(0, n_points - 1, min(n_points, 16)).astype(np.intp)

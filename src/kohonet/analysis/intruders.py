"""Values that are cut off from all the others. They should set neither a column's scale nor the limit for outliers."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.tables.parallel import map_parts

BREAK = 1.4  # among the farthest twentieth of the values, a step this large marks the rest as no part of the source
SKEWED, SYMMETRIC = 2, 1.5
NEAREST, FARTHEST = 6, 40  # standard deviations


def first_intruder(distances: NDArray[np.float64], least: float) -> float:
    """The least distance that is cut off from the smaller ones, and above `least`. Infinite if there is none."""
    first = max(min(math.floor(0.95 * len(distances)), len(distances) - 1) - 1, 0)
    tail = np.sort(np.partition(distances, first)[first:])
    beyond = tail[1:][(tail[1:] > BREAK * tail[:-1]) & (tail[:-1] > 0) & (tail[1:] > least)]
    return float(beyond[0]) if len(beyond) else math.inf


def without_intruders(typed: pl.DataFrame) -> pl.DataFrame:
    """A typed frame with gaps in place of the few cells that alone make their column skewed.

    The arcsinh that a skewed column gets would hide them. Cells so far out that they would bend the map keep it.
    """
    return pl.DataFrame(map_parts(_without_intruders, typed.get_columns(), typed.height))


def _without_intruders(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.Float64 or not abs(cells.skew() or 0) > SKEWED:
        return cells
    low, median, high = np.quantile(cells.drop_nulls().gather_every(len(cells) // 20_000 | 1), [0.16, 0.5, 0.84])
    deviation, offsets = (high - low) / 2, np.nan_to_num(np.abs(cells.to_numpy() - median))
    if offsets.max() > FARTHEST * deviation:
        return cells
    rest = cells.set(pl.Series(offsets >= first_intruder(offsets, NEAREST * deviation)), None)
    return rest if abs(rest.skew() or 0) < SYMMETRIC else cells

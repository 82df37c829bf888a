"""The size and spread of columns, found in bounded memory and without overflow, and whether to standardise them."""

import math

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_choice
from kohonet.training.rows import Rows
from kohonet.training.search import nearest

Array = NDArray[np.float64]

SCALES = ("auto", "standard", "none")
SAFE_EXPONENT = 200  # of 2: squares of such numbers, and sums of them, are far from both ends of float64
ALIKE = 1.5  # the ratio of spreads within which standardising changes little
TRIAL_ROWS, TRIAL_NEIGHBOURS = 500, 5


def mean_and_spread(rows: Rows) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, without its gaps. One that varies only by rounding has spread 0."""
    lows, highs = zip(*((np.fmin.reduce(block), np.fmax.reduce(block)) for _, block in rows.blocks()), strict=True)
    low, high = np.nan_to_num([np.fmin.reduce(lows), np.fmax.reduce(highs)]).astype(np.float64)
    varies = high - low > 4 * np.finfo(np.float64).eps * np.abs(low)
    reach = np.where(varies, high - low, np.inf)
    counts, sums, squares = np.zeros((3, rows.shape[1]))
    for _, block in rows.blocks():
        offsets = np.fmax((block - low) / reach, 0)  # from 0 to 1, and 0 for a gap
        counts += np.count_nonzero(block == block, axis=0)
        sums += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    mean, mean_square = np.divide([sums, squares], np.maximum(counts, 1))
    reach[~varies] = 0
    return low + reach * mean, reach * np.sqrt(np.maximum(mean_square - mean**2, 0))


def inverse(spread: Array) -> Array:
    """The factors that standardise columns. A constant column gets 0, so it never counts."""
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def are_alike(spread: Array) -> bool:
    """Whether the columns that vary have much the same spread."""
    return bool(spread.max() <= ALIKE * spread.min(initial=spread.max(), where=spread > 0))


def safe_unit(*tables: Rows) -> float:
    """1 or, for values whose squares would leave float64, a power of two of their size. Dividing by it is exact."""
    sizes = [np.fmax.reduce(np.abs(block), axis=None, initial=0) for rows in tables for _, block in rows.blocks()]
    exponent = math.frexp(max(sizes))[1]
    return 1.0 if abs(exponent) <= SAFE_EXPONENT else math.ldexp(0.5, exponent)


def column_factors(scale: str, rows: Rows, targets: NDArray | None, metric: str = "euclidean") -> Array:
    """What to multiply the columns by: ones, or the inverses of their spreads. None of them is 0.

    "auto" standardises if a row's nearest rows then have clearly closer targets. `targets` holds class codes, with
    -1 for none, or a column for each output. Without it, "auto" leaves the columns as they are.
    """
    if check_choice("scale", scale, SCALES) == "auto":
        scale = "standard" if targets is not None and _standardising_helps(rows, targets, metric) else "none"
    return _standardising(*mean_and_spread(rows)) if scale == "standard" else np.ones(rows.shape[1])


def is_clear_gain(gains: Array) -> bool:
    """Whether the mean of some rows' gains is more than two standard errors above 0."""
    return bool(gains.sum() > 2 * math.sqrt(len(gains)) * gains.std())


def _standardising(mean: Array, spread: Array) -> Array:
    """A constant column may vary later in a stream, so it keeps a small factor."""
    return 1 / np.where(spread > 0, spread, np.maximum(np.abs(mean), spread.max() or 1))


def _standardising_helps(rows: Rows, targets: NDArray, metric: str) -> bool:
    known = np.flatnonzero(targets >= 0 if targets.ndim == 1 else ~np.isnan(targets).all(axis=1))
    if len(known) <= 2 * TRIAL_NEIGHBOURS:
        return False
    numbers = np.random.default_rng(0).choice(known, min(len(known), TRIAL_ROWS), replace=False)
    sample, wanted = rows.take(numbers), targets[numbers]
    mean, spread = mean_and_spread(Rows(sample))
    if are_alike(spread):
        return False
    sample = np.where(np.isnan(sample), mean, sample)
    if wanted.ndim == 2:
        target_mean, target_spread = mean_and_spread(Rows(wanted))
        wanted = np.nan_to_num((wanted - target_mean) * inverse(target_spread))

    def losses(points: Array) -> Array:
        found = wanted[nearest(points, points, 1 + TRIAL_NEIGHBOURS, metric=metric, n_jobs=1).units[:, 1:]]
        differences = found != wanted[:, None] if wanted.ndim == 1 else np.abs(found - wanted[:, None]).sum(axis=2)
        return differences.mean(axis=1)

    return is_clear_gain(losses(sample) - losses(sample * _standardising(mean, spread)))

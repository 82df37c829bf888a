"""Where labelled prototypes start, and the loop of LVQ's steps."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.kernels import lvq as kernels
from kohonet.kernels.lvq import CLASS_MEANS, Codebook, Rule
from kohonet.kernels.tiles import pack, unpack
from kohonet.schedules import Constant
from kohonet.training.course import Run, runs
from kohonet.training.rows import Rows
from kohonet.training.scaling import safe_unit

Array = NDArray[np.float64]

SAMPLE_PER_PROTOTYPE = 200
PASSES = 4


class Prototypes(NamedTuple):
    points: Array
    owners: NDArray  # each one's class
    own_rates: Array


def train_lvq(
    rows: Rows, codes: NDArray, start: Prototypes, factors: Array, rule: Rule, course: Iterable[Run]
) -> Prototypes:
    """The prototypes after a course of steps, which are taken with the columns multiplied by `factors`."""
    if (factors == 1).all():
        factors = factors / safe_unit(rows, Rows(start.points))
    tiles = pack(start.points * factors)
    scores = np.empty(tiles.shape[0] * tiles.shape[2])
    codebook = Codebook(tiles, start.owners.astype(np.int64), start.own_rates.copy(), scores)
    for order, rates in course:
        kernels.take_steps(codebook, rule, rows.take(order) * factors, codes[order], rates)
    return Prototypes(unpack(tiles, len(start.points)) / factors, start.owners, codebook.own_rates)


def class_starts(
    rows: Rows, codes: NDArray, wanted: NDArray, method: str, factors: Array, rng: np.random.Generator
) -> tuple[Array, NDArray]:
    """`wanted[c]` prototypes for each class c, or as many as it has distinct rows, and the class of each.

    They are rows that lie far apart ("sample"), or the class's k-means centres from there ("kmeans").
    Distances are taken with the columns multiplied by `factors`.
    """
    sample, sample_codes = _sample_classes(rows, codes, wanted, rng)
    factors = np.where(factors > 0, factors, 1.0)
    sample *= factors
    classes = np.split(sample, np.flatnonzero(np.diff(sample_codes)) + 1)
    present = np.unique(sample_codes)
    seeds = [_spread_out(members, wanted[code], rng) for code, members in zip(present, classes, strict=True)]
    points, owners = np.vstack(seeds), np.repeat(present, [len(each) for each in seeds])
    if method == "kmeans":
        table, ones = Rows(sample), np.ones(len(factors))
        for _ in range(PASSES):  # each pass forgets the last, and leaves every unit at the mean of the rows it won
            course = runs(table, range(len(table)), len(table), Constant(1), rng, len(points))
            start = Prototypes(points, owners, np.ones(len(points)))
            points = train_lvq(table, sample_codes, start, ones, Rule(CLASS_MEANS), course).points
    return points / factors, owners


def _sample_classes(rows: Rows, codes: NDArray, wanted: NDArray, rng: np.random.Generator) -> tuple[Array, NDArray]:
    """Some rows of each class, sorted by class, with gaps filled by the class's mean."""
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=len(wanted)))[:-1])
    sizes = [min(len(each), SAMPLE_PER_PROTOTYPE * count) for each, count in zip(members, wanted, strict=True)]
    numbers = np.concatenate([rng.choice(each, size, replace=False) for each, size in zip(members, sizes, strict=True)])
    sample = np.array(rows.take(numbers), dtype=np.float64)
    gaps = np.isnan(sample)
    if not gaps.any():
        return sample, codes[numbers]

    if (empty := gaps.all(axis=0)).any():
        raise DataError(f"Column {empty.argmax()} (counting from 0) has too few values. Drop it, or give init.")
    usable = ~gaps.all(axis=1)
    sample, sample_codes, gaps = sample[usable], codes[numbers[usable]], gaps[usable]
    overall = np.nanmean(sample, axis=0)
    for code in np.unique(sample_codes):
        own = sample_codes == code
        counts = (~gaps[own]).sum(axis=0)
        means = np.divide(np.nansum(sample[own], axis=0), counts, out=overall.copy(), where=counts > 0)
        sample[own] = np.where(gaps[own], means, sample[own])
    return sample, sample_codes


def _spread_out(members: Array, count: int, rng: np.random.Generator) -> Array:
    """Distinct rows by the k-means++ rule: each with a chance in proportion to its squared distance from the rest."""
    offsets = members - members[0]
    offsets /= np.abs(offsets).max() or 1.0
    chosen, squares = [0], np.inf
    while len(chosen) < count:
        gaps = offsets - offsets[chosen[-1]]
        squares = np.minimum(squares, np.einsum("ij,ij->i", gaps, gaps))
        cumulative = np.cumsum(squares)
        if cumulative[-1] == 0:
            break
        chosen.append(int(cumulative.searchsorted((1 - rng.random()) * cumulative[-1])))
    return members[chosen]

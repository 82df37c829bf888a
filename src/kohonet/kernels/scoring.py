"""Scoring a block of rows against a list of units in float32, and how far rounding can have moved the scores.

A block is LANES rows, centred, scaled and transposed, so that each row has a lane of its own.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, routine
from kohonet.kernels.distances import COSINE, inverse_length
from kohonet.kernels.vectors import (
    LANES,
    SQUARE,
    absolute,
    fma,
    if_equal,
    if_less,
    load,
    root,
    splat,
    store,
    transpose_square,
)

Lanes = Any  # a vector of kernels.vectors, which exists in compiled code only

TILE = 6  # units scored at once
ROUNDOFF = 2.0**-24
UNDERFLOW = 1e-30  # more than squares that vanish in float32 can add up to
NORM, BEST, SECOND, SLOT, LIMIT = range(5)  # the rows of Scratch.state


class Rule(IntEnum):
    """How a score grows with each column. All but DOT skip gaps."""

    DOT = 0  # |w|^2 / 2 - w.x: ranks as the Euclidean distance does, at one instruction a column
    SQUARES = 1
    SUM = 2
    LARGEST = 3


class Packed(NamedTuple):
    """A codebook, made ready for the search."""

    prototypes: NDArray  # float64, as given
    metric: int
    centre: NDArray  # subtracted from rows and prototypes, so that an offset costs no precision
    scale: float  # a power of two that keeps float32 from overflowing
    table: NDArray  # float32, (centre - prototype) * scale
    bias: NDArray  # float32, half the squared length of each row of the table
    rounding: float  # bounds the relative error of a float32 sum over the columns
    blur: float  # bounds how far scaling a row to length 1 can displace it


class Scratch(NamedTuple):
    """One thread's working memory. Arrays of shape (n, LANES) start on a cache line."""

    members: NDArray  # the row in each lane
    factors: NDArray  # what scales each row to length 1 under the cosine metric, else 1; in the rows' precision
    block: NDArray  # (columns, LANES)
    candidates: NDArray  # the unit in each slot
    scores: NDArray  # (slots, LANES)
    state: NDArray  # (5, LANES): the rows' norms, two best scores, the best one's slot, the limit of doubt
    units: NDArray  # (LANES, k), the block's result
    distances: NDArray  # (LANES, k)


@inlined
def smaller(a: Lanes, b: Lanes) -> Lanes:
    """The minimum, or `b` where `a` is NaN."""
    return if_less(a, b, a, b)


@inlined
def larger(a: Lanes, b: Lanes) -> Lanes:
    """The maximum, or `b` where `a` is NaN."""
    return if_less(b, a, a, b)


@inlined
def _step(rule: Rule, total: Lanes, x: Lanes, minus_w: float) -> Lanes:
    if rule == Rule.DOT:
        return fma(x, splat(minus_w), total)
    gap = x + splat(minus_w)
    if rule == Rule.LARGEST:
        return larger(absolute(gap), total)
    return if_equal(x, x, fma(gap, gap, total) if rule == Rule.SQUARES else total + absolute(gap), total)


@routine
def load_block(rows: NDArray, packed: Packed, rule: Rule, scratch: Scratch) -> None:
    """Fill the block from the rows in `scratch.members`, and note each one's score against the centre."""
    block, members, factors, n_columns = scratch.block, scratch.members, scratch.factors, rows.shape[1]
    if packed.metric == COSINE:
        for lane in range(LANES):
            factor = inverse_length(rows[members[lane]])
            factors[lane] = factor if 1e-30 < factor < 1e30 else np.nan  # then no score tells the units apart
    for lane in range(0, LANES, SQUARE):
        for j in range(0, n_columns, SQUARE):
            transpose_square(block, rows, members, factors, packed.centre, packed.scale, (lane, j), n_columns - j)
    norm = splat(0)
    for j in range(n_columns):
        x = load(block, j)
        norm = fma(x, x, norm) if rule == Rule.DOT else _step(rule, norm, x, np.float32(0))
    store(scratch.state, NORM, norm)
    forget_scores(scratch.state)


@inlined
def forget_scores(state: NDArray) -> None:
    store(state, BEST, splat(np.inf))
    store(state, SECOND, splat(np.inf))
    store(state, SLOT, splat(0))


@inlined
def _score_tiles(rule: Rule, block: NDArray, table: NDArray, bias: NDArray, units: NDArray, scores: NDArray) -> None:
    last = len(units) - 1
    for slot in range(0, len(units), TILE):
        u0, u1, u2 = units[slot], units[min(slot + 1, last)], units[min(slot + 2, last)]
        u3, u4, u5 = units[min(slot + 3, last)], units[min(slot + 4, last)], units[min(slot + 5, last)]
        if rule == Rule.DOT:
            s0, s1, s2 = splat(bias[u0]), splat(bias[u1]), splat(bias[u2])
            s3, s4, s5 = splat(bias[u3]), splat(bias[u4]), splat(bias[u5])
        else:
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for j in range(table.shape[1]):
            x = load(block, j)
            s0, s1 = _step(rule, s0, x, table[u0, j]), _step(rule, s1, x, table[u1, j])
            s2, s3 = _step(rule, s2, x, table[u2, j]), _step(rule, s3, x, table[u3, j])
            s4, s5 = _step(rule, s4, x, table[u4, j]), _step(rule, s5, x, table[u5, j])
        store(scores, slot, s0)
        store(scores, slot + 1, s1)
        store(scores, slot + 2, s2)
        store(scores, slot + 3, s3)
        store(scores, slot + 4, s4)
        store(scores, slot + 5, s5)


@routine
def score(rule: Rule, block: NDArray, table: NDArray, bias: NDArray, units: NDArray, scores: NDArray) -> None:
    """Score the block against each listed unit. `scores` needs room for a whole number of tiles."""
    # Each branch gets a copy of the loop with its own rule folded in.
    if rule == Rule.DOT:
        _score_tiles(Rule.DOT, block, table, bias, units, scores)
    elif rule == Rule.SQUARES:
        _score_tiles(Rule.SQUARES, block, table, bias, units, scores)
    elif rule == Rule.SUM:
        _score_tiles(Rule.SUM, block, table, bias, units, scores)
    else:
        _score_tiles(Rule.LARGEST, block, table, bias, units, scores)


@routine
def track(scores: NDArray, start: int, stop: int, state: NDArray) -> None:
    """Update each lane's two best scores from a range of slots, passing over NaN."""
    best, second, best_slot = load(state, BEST), load(state, SECOND), load(state, SLOT)
    for slot in range(start, stop):
        new = load(scores, slot)
        second = smaller(larger(best, new), second)
        best_slot = if_less(new, best, splat(slot), best_slot)
        best = smaller(new, best)
    store(state, BEST, best)
    store(state, SECOND, second)
    store(state, SLOT, best_slot)


@inlined
def score_slots(packed: Packed, rule: Rule, scratch: Scratch, start: int, stop: int) -> None:
    """Score and track a range of candidates, a few at a time, so that the scores are still in the nearest cache."""
    for first in range(start, stop, 6 * TILE):
        last = min(first + 6 * TILE, stop)
        score(rule, scratch.block, packed.table, packed.bias, scratch.candidates[first:last], scratch.scores[first:])
        track(scratch.scores, first, last, scratch.state)


@routine
def doubt(rule: Rule, rounding: float, blur: float, norm: Lanes, value: Lanes) -> Lanes:
    """By how much a unit's score can exceed `value` although that unit is, in truth, no farther away."""
    error, zero = splat(rounding), splat(0)
    if rule == Rule.DOT:
        # For a unit at distance r from the row x, no partial sum exceeds (|x| + r)(|x| + 3r) / 2.
        squared = larger(value + value + norm, zero)
        length, reach = root(norm), root(fma(splat(8) * error, squared + norm, squared))
        displaced = splat(2 * blur) * (reach + splat(blur))
        return fma(error * (length + reach), fma(splat(3), reach, length), displaced) + splat(UNDERFLOW)
    # The other rules round each difference by a share of the operands, and the sum by a share of itself.
    if rule == Rule.SQUARES:
        slack = fma(splat(8 * ROUNDOFF), root(norm), fma(splat(2) * error, root(value), splat(2 * blur)))
        return fma(slack, fma(splat(2), root(value), slack), splat(UNDERFLOW))
    return fma(splat(8 * ROUNDOFF), norm, splat(3) * error * value) + splat(UNDERFLOW)

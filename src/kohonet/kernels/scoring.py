"""Scoring a block of rows against a list of units in float32, and how far rounding can have moved the scores.

A block is LANES rows, centred, scaled and transposed, so that each row has a lane of its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, routine
from kohonet.kernels.distances import COSINE
from kohonet.kernels.vectors import (
    LANES,
    STRIP_COLUMNS,
    STRIP_ROWS,
    absolute,
    fma,
    if_equal,
    if_less,
    load,
    natural,
    root,
    splat,
    store,
    transpose_strip,
)

Lanes = Any  # a vector of kernels.vectors, which exists in compiled code only
Tile = tuple[Lanes, ...]

TILE = 6  # units scored at once
ROUNDOFF = 2.0**-24
UNDERFLOW = 1e-30  # more than squares that vanish in float32 can add up to
NORM, BEST, SECOND, SLOT, LIMIT = range(5)  # the rows of Scratch.state

# The rules by which a score grows with each column. DOT is |w|^2 / 2 - w.x, which ranks as the Euclidean distance
# does, at one instruction a column. The others cost two, and skip gaps.
DOT, SQUARES, SUM, LARGEST = range(4)


class Packed(NamedTuple):
    """A codebook, made ready for the search. A last, spare unit scores infinity, and fills incomplete tiles."""

    prototypes: NDArray  # float64, as given
    metric: int
    centre: NDArray  # subtracted from rows and prototypes, so that an offset costs no precision; then a row of zeros
    scale: float  # a power of two that keeps float32 from overflowing
    table: NDArray  # float32, (centre - prototype) * scale
    bias: NDArray  # float32, (2, units): where a DOT score starts, and where the others do
    rounding: float  # bounds the relative error of a float32 sum over the columns
    blur: float  # bounds how far scaling a row to length 1 can displace it


class Scratch(NamedTuple):
    """One thread's working memory. Arrays of shape (n, LANES) start on a cache line."""

    members: NDArray  # the row in each lane, by its place in the search's list
    numbers: NDArray  # and by its place in the matrix
    starts: NDArray  # and by its first cell
    block: NDArray  # (columns, LANES)
    sketch: NDArray  # (axes + 1, LANES), for pruning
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
def _step(rule: int, total: Lanes, x: Lanes, minus_w: float) -> Lanes:
    if rule == DOT:
        return fma(x, splat(minus_w), total)
    gap = x + splat(minus_w)
    if rule == LARGEST:
        return larger(absolute(gap), total)
    return if_equal(x, x, fma(gap, gap, total) if rule == SQUARES else total + absolute(gap), total)


@inlined
def load_block(rows: NDArray, picks: NDArray, order: NDArray, packed: Packed, scratch: Scratch) -> None:
    """Fill the block with the first rows in `order`, which counts within `picks` unless that is empty."""
    members, numbers, starts = scratch.members, scratch.numbers, scratch.starts
    size = min(len(order), LANES)
    for lane in range(size):
        members[lane] = numbers[lane] = order[lane]
    for lane in range(natural(size), LANES):
        members[lane] = numbers[lane] = order[size - 1]
    for lane in range(LANES if len(picks) else 0):
        numbers[lane] = picks[natural(members[lane])]
    for lane in range(LANES):
        starts[lane] = numbers[lane] * rows.shape[1]
    is_cosine = packed.metric == COSINE
    _transpose(scratch.block, rows, starts, packed.centre[int(is_cosine)], np.float32(1) if is_cosine else packed.scale)
    if is_cosine:
        _keep_directions(scratch.block, rows.shape[1], packed.centre[0], packed.scale)


@routine
def _transpose(block: NDArray, rows: NDArray, starts: NDArray, centre: NDArray, scale: float) -> None:
    rest = rows.shape[1] % STRIP_COLUMNS
    for lane in range(0, LANES, STRIP_ROWS):
        for j in range(0, rows.shape[1] - rest, STRIP_COLUMNS):
            transpose_strip(block, rows, starts, centre, scale, (lane, j), STRIP_COLUMNS)
        if rest:
            transpose_strip(block, rows, starts, centre, scale, (lane, rows.shape[1] - rest), rest)


@routine
def _keep_directions(block: NDArray, n_columns: int, centre: NDArray, scale: float) -> None:
    """Bring rows to length 1, then centre and scale them. An error in a row's length changes no ranking."""
    squares, nan = splat(0), splat(np.nan)
    for j in range(n_columns):
        squares = fma(load(block, j), load(block, j), squares)
    # A row with a gap, or of an extreme length, becomes all gaps, so that float64 decides its winner.
    factor = splat(1) / root(if_less(splat(1e-24), squares, if_less(squares, splat(1e30), squares, nan), nan))
    for j in range(n_columns):
        store(block, j, fma(load(block, j), factor, splat(-centre[j])) * splat(scale))


@inlined
def start_scoring(rule: int, block: NDArray, n_columns: int, state: NDArray) -> None:
    """Note each row's score against the centre, and that it has no other yet."""
    norm = splat(0)
    for j in range(n_columns):
        x = load(block, j)
        norm = fma(x, x, norm) if rule == DOT else _step(rule, norm, x, np.float32(0))
    store(state, NORM, norm)
    forget_scores(state)


@inlined
def forget_scores(state: NDArray) -> None:
    store(state, BEST, splat(np.inf))
    store(state, SECOND, splat(np.inf))
    store(state, SLOT, splat(0))


@inlined
def score_tile(rule: int, block: NDArray, table: NDArray, bias: NDArray, units: NDArray, slot: int) -> Tile:
    """The block's scores against the TILE units that are listed from `slot` on. They never leave the registers."""
    slot = natural(slot)
    u0, u1, u2 = natural(units[slot]), natural(units[slot + 1]), natural(units[slot + 2])
    u3, u4, u5 = natural(units[slot + 3]), natural(units[slot + 4]), natural(units[slot + 5])
    s0, s1, s2 = splat(bias[u0]), splat(bias[u1]), splat(bias[u2])
    s3, s4, s5 = splat(bias[u3]), splat(bias[u4]), splat(bias[u5])
    for j in range(natural(table.shape[1] - 1) + 1):  # the compiler then knows that it runs at least once
        x = load(block, j)
        s0, s1 = _step(rule, s0, x, table[u0, j]), _step(rule, s1, x, table[u1, j])
        s2, s3 = _step(rule, s2, x, table[u2, j]), _step(rule, s3, x, table[u3, j])
        s4, s5 = _step(rule, s4, x, table[u4, j]), _step(rule, s5, x, table[u5, j])
    return s0, s1, s2, s3, s4, s5


@inlined
def track(new: Lanes, slot: int, state: NDArray) -> None:
    """Update each lane's two best scores, passing over NaN."""
    best = load(state, BEST)
    store(state, SECOND, smaller(larger(best, new), load(state, SECOND)))
    store(state, SLOT, if_less(new, best, splat(slot), load(state, SLOT)))
    store(state, BEST, smaller(new, best))


@inlined
def store_tile(scores: NDArray, slot: int, tile: Tile) -> None:
    for step in range(TILE):
        store(scores, slot + step, tile[step])


@routine
def _score_tiles(
    rule: int,
    block: NDArray,
    table: NDArray,
    bias: NDArray,
    units: NDArray,
    slots: range,
    scores: NDArray,
    state: NDArray,
) -> None:
    # Each rule gets a copy of the loop. DOT shares nothing with the others, whose sums do not all fit AVX2's registers.
    if rule == DOT:
        for slot in slots:
            _keep_tile(score_tile(DOT, block, table, bias, units, slot), slot, scores, state)
        return
    for slot in slots:
        if rule == SQUARES:
            tile = score_tile(SQUARES, block, table, bias, units, slot)
        elif rule == SUM:
            tile = score_tile(SUM, block, table, bias, units, slot)
        else:
            tile = score_tile(LARGEST, block, table, bias, units, slot)
        _keep_tile(tile, slot, scores, state)


@inlined
def _keep_tile(tile: Tile, slot: int, scores: NDArray, state: NDArray) -> None:
    store_tile(scores, slot, tile)
    for step in range(TILE):
        track(tile[step], slot + step, state)


@inlined
def score_slots(packed: Packed, rule: int, scratch: Scratch, start: int, stop: int) -> None:
    """Score and track a range of candidates. One that is not a whole number of tiles must be the last."""
    for slot in range(natural(stop), stop + (start - stop) % TILE):
        scratch.candidates[slot] = len(packed.prototypes)
    bias, slots = packed.bias[int(rule != DOT)], range(start, stop, TILE)
    _score_tiles(rule, scratch.block, packed.table, bias, scratch.candidates, slots, scratch.scores, scratch.state)


@inlined
def doubt(rule: int, rounding: float, blur: float, norm: Lanes, value: Lanes) -> Lanes:
    """By how much a unit's score can exceed `value` although that unit is, in truth, no farther away."""
    error, zero = splat(rounding), splat(0)
    if rule == DOT:
        # For a unit at distance r from the row x, no partial sum exceeds (|x| + r)(|x| + 3r) / 2.
        squared = larger(value + value + norm, zero)
        length, reach = root(norm), root(fma(splat(8) * error, squared + norm, squared))
        displaced = splat(2 * blur) * (reach + splat(blur))
        return fma(error * (length + reach), fma(splat(3), reach, length), displaced) + splat(UNDERFLOW)
    # The other rules round each difference by a share of the operands, and the sum by a share of itself.
    if rule == SQUARES:
        slack = fma(splat(8 * ROUNDOFF), root(norm), fma(splat(2) * error, root(value), splat(2 * blur)))
        return fma(slack, fma(splat(2), root(value), slack), splat(UNDERFLOW))
    return fma(splat(8 * ROUNDOFF), norm, splat(3) * error * value) + splat(UNDERFLOW)

"""The winner search: float32 scores settle the clear cases, and float64 distances the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, lean_kernel, routine
from kohonet.kernels.distances import COSINE, NO_VALUES, defect, distance, inverse_length, offer
from kohonet.kernels.pruning import Tree, Walk, score_reachable
from kohonet.kernels.scoring import (
    BEST,
    LIMIT,
    NORM,
    SECOND,
    SLOT,
    Packed,
    Rule,
    Scratch,
    doubt,
    forget_scores,
    load_block,
    score_slots,
    track,
)
from kohonet.kernels.vectors import LANES, if_less, load, lowest_bit, not_above, prefetch, splat, store

LARGEST_NORM = 1e30  # beyond this, float32 scores may overflow
PLAIN_BLOCKS = 7  # how many blocks go unpruned after one where pruning did not pay


class Output(NamedTuple):
    """Where results go. An array of length 0 is one that is not wanted."""

    units: NDArray  # (rows, k)
    distances: NDArray  # (rows, k)
    weights: NDArray  # of the rows; length 0 means that all are 1
    origin: NDArray
    sums: NDArray  # (units, columns): the weighted sum of row - origin over the rows that each unit wins
    counts: NDArray  # (units, 2): the sum of those rows' weights, and of weight times distance
    gaps: NDArray  # (units, columns): the weight of those rows that lack the column


@lean_kernel
def search(
    rows: NDArray,
    order: NDArray,
    packed: Packed,
    rule: Rule,
    scratch: Scratch,
    pruning: tuple[Tree, NDArray, Walk] | None,
    output: Output,
    cancelled: NDArray,
) -> int:
    """Find the nearest units of the rows listed in `order`.

    Rule.DOT cannot skip gaps, so it sets blocks with gaps aside: it moves their rows to the front of `order`, and
    returns how many there are.
    """
    n_units, set_aside, plain_blocks = len(packed.table), 0, 0
    for start in range(0, len(order), LANES):
        if cancelled[0]:
            break
        size = min(LANES, len(order) - start)
        for lane in range(LANES):
            scratch.members[lane] = order[start + min(lane, size - 1)]
        load_block(rows, packed, rule, scratch)
        if rule == Rule.DOT and not_above(splat(LARGEST_NORM), load(scratch.state, NORM)):
            for lane in range(size):
                order[set_aside + lane] = scratch.members[lane]
            set_aside += size
            continue
        _prefetch_rows(rows, order[start + LANES :][:LANES])

        count = 0
        if pruning is not None:
            plain_blocks -= 1
            if plain_blocks < 0:
                count, work = score_reachable(packed, pruning[0], pruning[1], scratch, pruning[2])
                plain_blocks = PLAIN_BLOCKS if work > n_units * (rows.shape[1] + 3) else 0
        if count == 0:
            count = n_units
            for unit in range(n_units):
                scratch.candidates[unit] = unit
            score_slots(packed, rule, scratch, np.int64(0), count)

        unsure = _rank(rows, packed, rule, scratch, count)
        if unsure:
            _settle(rows, packed, scratch, count, unsure)
        _write(rows, packed, scratch, size, output)
        if len(output.sums):
            _accumulate(rows, packed, rule, scratch, size, output)
    return set_aside


@inlined
def _prefetch_rows(rows: NDArray, upcoming: NDArray) -> None:
    n_columns = rows.shape[1]
    if n_columns <= 64:  # the processor follows longer rows by itself
        for row in upcoming:
            for j in range(0, n_columns, 64 // rows.itemsize):
                prefetch(rows, row * n_columns + j)


@routine
def _rank(rows: NDArray, packed: Packed, rule: Rule, scratch: Scratch, count: int) -> int:
    """List each row's k best-scoring units. Returns a bit for each row whose list rounding could have changed."""
    state, unsure = scratch.state, 0
    norm = load(state, NORM)
    for place in range(scratch.units.shape[1]):
        if place > 0:
            for lane in range(LANES):
                scratch.scores[np.uint32(state[SLOT, lane]), lane] = np.nan
            forget_scores(state)
            track(scratch.scores, np.int64(0), count, state)
        best = load(state, BEST)
        limit = best + doubt(rule, packed.rounding, packed.blur, norm, best)
        store(state, LIMIT, if_less(norm, splat(LARGEST_NORM), limit, splat(np.inf)))
        unsure |= not_above(load(state, SECOND), load(state, LIMIT))
        for lane in range(LANES):
            scratch.units[lane, place] = scratch.candidates[np.uint32(state[SLOT, lane])]
    if rule != Rule.DOT:
        unsure |= not_above(norm, splat(0))  # perhaps a row with no values
    if rule != Rule.DOT and packed.metric == COSINE:
        # A gap changes each prototype's length too, which the scores know nothing of.
        for lane in range(LANES):
            if not _is_complete(rows[scratch.members[lane]]):
                state[LIMIT, lane] = np.inf
                unsure |= 1 << lane
    return unsure


@inlined
def _is_complete(row: NDArray) -> bool:
    complete = True
    for j in range(len(row)):
        complete &= row[j] == row[j]
    return complete


@routine
def _settle(rows: NDArray, packed: Packed, scratch: Scratch, count: int, unsure: int) -> None:
    """Rank the unsure rows afresh, by float64 distance to each unit that scored within their limit."""
    lanes = unsure
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        suspect = not 0 < scratch.state[NORM, lane] < LARGEST_NORM or scratch.state[LIMIT, lane] == np.inf
        problem = defect(rows[scratch.members[lane]]) if suspect else 0
        for place in range(scratch.units.shape[1]):
            scratch.units[lane, place] = min(problem, NO_VALUES)
        if problem:
            unsure &= ~(1 << lane)
    limit = load(scratch.state, LIMIT)
    for slot in range(count):
        lanes = not_above(load(scratch.scores, slot), limit) & unsure
        while lanes:
            lane, unit = lowest_bit(lanes), np.int64(scratch.candidates[slot])
            lanes &= lanes - 1
            gap = distance(rows[scratch.members[lane]], packed.prototypes[unit], packed.metric)
            offer(scratch.units[lane], scratch.distances[lane], unit, gap)


@routine
def _write(rows: NDArray, packed: Packed, scratch: Scratch, size: int, output: Output) -> None:
    for place in range(scratch.units.shape[1]):
        for lane in range(size):
            output.units[np.uint64(scratch.members[lane]), place] = scratch.units[lane, place]
        for lane in range(size if len(output.distances) else 0):
            row, unit = scratch.members[lane], scratch.units[lane, place]
            gap = distance(rows[row], packed.prototypes[unit], packed.metric) if unit >= 0 else np.nan
            output.distances[row, place] = gap


@routine
def _accumulate(rows: NDArray, packed: Packed, rule: Rule, scratch: Scratch, size: int, output: Output) -> None:
    """Add each row to its winner's sums while it is still in cache."""
    state, origin, sums, counts, gaps = scratch.state, output.origin, output.sums, output.counts, output.gaps
    unscale = 1 / np.float64(packed.scale)
    for lane in range(size):
        if scratch.units[lane, 0] < 0:
            continue
        row, unit = np.uint64(scratch.members[lane]), np.uint64(scratch.units[lane, 0])
        weight = output.weights[row] if len(output.weights) else 1.0
        factor = inverse_length(rows[row]) if packed.metric == COSINE else 1.0
        if rule == Rule.DOT:
            for j in range(rows.shape[1]):
                sums[unit, j] += weight * (rows[row, j] * factor - origin[j])
        else:
            for j in range(rows.shape[1]):
                term = rows[row, j] * factor - origin[j]
                sums[unit, j] += weight * term if term == term else 0.0
                gaps[unit, j] += 0.0 if term == term else weight

        # The score gives the distance closely enough for a learning curve, unless it is of the size of its doubt.
        best = state[BEST, lane]
        value = 2 * best + state[NORM, lane] if rule == Rule.DOT else best
        if not value > 8 * (state[LIMIT, lane] - best):
            gap = distance(rows[row], packed.prototypes[unit], packed.metric)
        elif packed.metric == COSINE:
            gap = value * unscale * unscale / 2
        else:
            gap = (np.sqrt(value) if rule == Rule.DOT or rule == Rule.SQUARES else value) * unscale
        counts[unit, 0] += weight
        counts[unit, 1] += weight * gap

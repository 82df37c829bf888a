"""The winner search: float32 scores settle the clear cases, and float64 distances the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, lean_kernel, routine
from kohonet.kernels.distances import COSINE, NO_VALUES, defect, distance, inverse_length, largest_gap, offer
from kohonet.kernels.pruning import Tree, score_reachable
from kohonet.kernels.scoring import (
    BEST,
    DOT,
    LIMIT,
    NORM,
    SECOND,
    SLOT,
    SQUARES,
    Lanes,
    Packed,
    Scratch,
    doubt,
    forget_scores,
    load_block,
    score_slots,
    start_scoring,
    track,
)
from kohonet.kernels.vectors import (
    LANES,
    count_bits,
    if_less,
    load,
    lowest_bit,
    natural,
    not_above,
    prefetch,
    root,
    splat,
    store,
)

LARGEST_NORM = 1e30  # beyond this, float32 scores may overflow
UNIT_OVERHEAD = 4  # what keeping track of a unit's score costs, in columns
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
    picks: NDArray,
    order: NDArray,
    packed: Packed,
    rule: int,
    scratch: Scratch,
    pruning: tuple[Tree, NDArray] | None,
    output: Output,
) -> tuple[int, int]:
    """Find the nearest units of the rows listed in `order`, which counts within `picks` unless that is empty.

    DOT cannot skip gaps, so it sets rows with gaps aside: it moves them to the front of `order`. Returns how
    many there are, and the multiply-adds that pruning saved.
    """
    n_units, set_aside, saved, plain_blocks = len(packed.prototypes), np.int64(0), 0, 0
    for start in range(0, len(order), LANES):
        size, set_aside = _next_block(rows, picks, order, start, set_aside, packed, rule, scratch, pruning is not None)
        if size == 0:
            continue
        _prefetch_rows(rows, picks, order[start + LANES :][:LANES])

        count = 0
        if pruning is not None:
            plain_blocks -= 1
            if plain_blocks < 0:
                count, work = score_reachable(packed, pruning[0], pruning[1], scratch)
                saving = (n_units - count) * (rows.shape[1] + UNIT_OVERHEAD) - work
                saved, plain_blocks = saved + size * saving, PLAIN_BLOCKS if saving < 0 else 0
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
    return int(set_aside), saved


@inlined
def _next_block(
    rows: NDArray,
    picks: NDArray,
    order: NDArray,
    start: int,
    set_aside: int,
    packed: Packed,
    rule: int,
    scratch: Scratch,
    will_prune: bool,
) -> tuple[int, int]:
    """Load the rows from `start` on that the rule can score. Returns their number, and the new number set aside."""
    listed, size = order[start:], min(len(order) - start, LANES)
    while size > 0:
        load_block(rows, picks, listed[:size], packed, scratch)
        start_scoring(rule, scratch.block, rows.shape[1], scratch.state)
        unfit = not_above(splat(LARGEST_NORM), load(scratch.state, NORM))
        if rule != DOT or unfit == 0:
            break
        if not will_prune or count_bits(unfit) > LANES // 2:  # then loading the others again would not pay
            unfit = -1
        listed, loaded, size = scratch.candidates, size, 0
        for lane in range(loaded):
            if unfit >> lane & 1:
                order[set_aside] = scratch.members[lane]
                set_aside += 1
            else:
                listed[size] = scratch.members[lane]
                size += 1
    return size, set_aside


@inlined
def _prefetch_rows(rows: NDArray, picks: NDArray, upcoming: NDArray) -> None:
    n_columns = rows.shape[1]
    if n_columns * rows.itemsize <= 512:  # the processor follows longer rows by itself
        for member in upcoming:
            first = (picks[natural(member)] if len(picks) else member) * n_columns
            prefetch(rows, first + n_columns - 1)
            for j in range(0, n_columns if n_columns > 4 else 0, 64 // rows.itemsize):
                prefetch(rows, first + j)


@inlined
def _rank(rows: NDArray, packed: Packed, rule: int, scratch: Scratch, count: int) -> int:
    """List each row's k best-scoring units. Returns a bit for each row whose list rounding could have changed."""
    state, unsure = scratch.state, 0
    norm = load(state, NORM)
    for place in range(scratch.units.shape[1]):
        if place > 0:
            for lane in range(LANES):
                scratch.scores[natural(state[SLOT, lane]), lane] = np.nan
            forget_scores(state)
            for slot in range(count):
                track(load(scratch.scores, slot), slot, state)
        best = load(state, BEST)
        limit = best + doubt(rule, packed.rounding, packed.blur, norm, best)
        store(state, LIMIT, if_less(norm, splat(LARGEST_NORM), limit, splat(np.inf)))
        unsure |= not_above(load(state, SECOND), load(state, LIMIT))
        for lane in range(LANES):
            scratch.units[lane, place] = scratch.candidates[natural(state[SLOT, lane])]
    if rule != DOT:
        unsure |= not_above(norm, splat(0))  # perhaps a row with no values
    return unsure


@routine
def _settle(rows: NDArray, packed: Packed, scratch: Scratch, count: int, unsure: int) -> None:
    """Rank the unsure rows afresh, by float64 distance to each unit that scored within their limit."""
    lanes = unsure
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        suspect = not 0 < scratch.state[NORM, lane] < LARGEST_NORM or scratch.state[LIMIT, lane] == np.inf
        row = rows[scratch.numbers[lane]]
        problem = defect(row) if suspect else 0
        # A row of zeros has no direction, so every unit is equally far from it.
        all_tie = suspect and not problem and packed.metric == COSINE and largest_gap(row, packed.centre[1]) == 0
        for place in range(scratch.units.shape[1]):
            scratch.units[lane, place] = place if all_tie else min(problem, NO_VALUES)
        if problem or all_tie:
            unsure &= ~(1 << lane)
    limit = load(scratch.state, LIMIT)
    for slot in range(count):
        lanes = not_above(load(scratch.scores, slot), limit) & unsure
        while lanes:
            lane, unit = lowest_bit(lanes), np.int64(scratch.candidates[slot])
            lanes &= lanes - 1
            gap = distance(rows[scratch.numbers[lane]], packed.prototypes[unit], packed.metric)
            offer(scratch.units[lane], scratch.distances[lane], unit, gap)


@inlined
def _write(rows: NDArray, packed: Packed, scratch: Scratch, size: int, output: Output) -> None:
    for place in range(scratch.units.shape[1]):
        for lane in range(size):
            output.units[natural(scratch.members[lane]), place] = scratch.units[lane, place]
        for lane in range(size if len(output.distances) else 0):
            row, unit = rows[natural(scratch.numbers[lane])], scratch.units[lane, place]
            gap = distance(row, packed.prototypes[unit], packed.metric) if unit >= 0 else np.nan
            output.distances[natural(scratch.members[lane]), place] = gap


@routine
def _accumulate(rows: NDArray, packed: Packed, rule: int, scratch: Scratch, size: int, output: Output) -> None:
    """Add each row to its winner's sums while it is still in cache."""
    origin, sums, counts, gaps = output.origin, output.sums, output.counts, output.gaps
    store(scratch.state, SECOND, _rough_distances(packed.metric, rule, scratch.state))
    unscale = np.float64(packed.scale) ** (-2.0 if packed.metric == COSINE else -1.0)
    for lane in range(size):
        if scratch.units[lane, 0] < 0:
            continue
        row, unit = rows[natural(scratch.numbers[lane])], natural(scratch.units[lane, 0])
        weight = output.weights[natural(scratch.members[lane])] if len(output.weights) else 1.0
        factor = inverse_length(row) if packed.metric == COSINE else 1.0
        if rule == DOT:
            for j in range(len(row)):
                sums[unit, j] += weight * (row[j] * factor - origin[j])
        else:
            for j in range(len(row)):
                term = row[j] * factor - origin[j]
                sums[unit, j] += weight * term if term == term else 0.0
                gaps[unit, j] += 0.0 if term == term else weight
        gap = scratch.state[SECOND, lane] * unscale
        counts[unit, 0] += weight
        counts[unit, 1] += weight * (gap if gap == gap else distance(row, packed.prototypes[unit], packed.metric))


@inlined
def _rough_distances(metric: int, rule: int, state: NDArray) -> Lanes:
    """Scaled distances from the best scores, good enough for a learning curve; NaN where rounding could swamp them."""
    best = load(state, BEST)
    value = best + best + load(state, NORM) if rule == DOT else best
    value = if_less(splat(8) * (load(state, LIMIT) - best), value, value, splat(np.nan))
    if metric == COSINE:
        return value * splat(0.5)
    return root(value) if rule in (DOT, SQUARES) else value

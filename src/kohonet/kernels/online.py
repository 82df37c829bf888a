"""The online step: find the winner, then move prototypes.

Each pass over the codebook makes one step's move and measures the next step's row. Scores are computed in the
codebook's precision; whenever rounding could have changed the winner, float64 distances decide.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, lean_kernel, routine
from kohonet.kernels.conscience import NO_CONSCIENCE, Record, draw_least, judge, uniform
from kohonet.kernels.distances import COSINE, EUCLIDEAN, defect, inverse_length
from kohonet.kernels.gains import Bell, Grid, bell_gains, table_gains
from kohonet.kernels.tiles import (
    CACHE_LINE,
    exact_distance,
    is_complete,
    measure,
    measure_complete,
    move,
    move_and_measure,
    tile_width,
)
from kohonet.kernels.vectors import (
    absolute,
    below,
    count_bits,
    if_less,
    least,
    load,
    lowest_bit,
    prefetch,
    splat_like,
    store,
)

ROWS_AHEAD = 4  # shuffled rows are fetched from memory this many steps early


class Layer(NamedTuple):
    """The units, with room for a step's working values."""

    tiles: NDArray
    metric: int
    scores: NDArray  # these two have an entry for each lane
    gains: NDArray
    gaps: NDArray  # these two have a float64 entry for each unit
    handicapped: NDArray
    prototype: NDArray
    directions: NDArray  # this row and the last, scaled to length 1 for the cosine


class Lessons(NamedTuple):
    """A run of steps. Each array but `rows` and `tables` has an entry for each step."""

    rows: NDArray
    order: NDArray  # which row
    rates: NDArray
    sigmas: NDArray
    tables: NDArray  # the neighbourhood's weights by distinct distance; empty if it is a bell
    levels: NDArray  # which table
    strengths: NDArray  # these two are the conscience's
    depths: NDArray
    seed: int  # step t settles ties by the random number at place seed + t


@lean_kernel
def take_steps(
    layer: Layer, lessons: Lessons, grid: Grid, bell: Bell, record: Record, winners: NDArray, distances: NDArray
) -> None:
    """Learn from each row in turn, and note its winner and distance. A defective row gets `defect`'s code instead."""
    n_steps = len(winners)
    winner, was_complete = -1, True
    row = lessons.rows[lessons.order[0]]
    for step in range(n_steps + 1):  # the extra pass makes the last move
        _fetch(lessons.rows, lessons.order[min(step + ROWS_AHEAD, n_steps - 1)])
        given = lessons.rows[lessons.order[min(step, n_steps - 1)]]
        last_row, row = row, _direction(given, layer.directions[step % 2]) if layer.metric == COSINE else given
        complete = is_complete(given)
        _spread(layer, lessons, grid, bell, max(step - 1, 0), winner)
        best = _sweep(layer, last_row, row, complete and was_complete and layer.metric == EUCLIDEAN)
        if step == n_steps:
            return
        problem = 0 if complete else defect(given)
        if problem:
            winner, gap = problem, math.nan
        elif record.rule == NO_CONSCIENCE:
            winner, gap = _nearest(layer, given, best, lessons.seed + step)
        else:
            _fill_gaps(layer, given)
            strength, depth = lessons.strengths[step], lessons.depths[step]
            winner = judge(record, strength, depth, layer.gaps, lessons.seed + step, layer.handicapped)
            gap = layer.gaps[winner]
        if winner >= 0:
            record.wins[winner] += 1
        winners[step], distances[step], was_complete = winner, gap, complete


@lean_kernel
def shuffle_passes(passes: NDArray, seed: int) -> None:
    """Fisher and Yates's shuffle of each row, several times as fast as NumPy's."""
    for order in passes:
        for last in range(len(order) - 1, 0, -1):
            seed += 1
            other = np.uint64(np.int64(uniform(seed) * (last + 1)))
            order[last], order[other] = order[other], order[last]


@inlined
def _fetch(rows: NDArray, number: int) -> None:
    n_features = rows.shape[1]
    for j in range(0, n_features, CACHE_LINE * 8 // np.finfo(rows.dtype).bits):
        prefetch(rows, number * n_features + j)
    prefetch(rows, (number + 1) * n_features - 1)


@routine
def _direction(row: NDArray, out: NDArray) -> NDArray:
    factor = inverse_length(row)
    for j in range(len(row)):
        out[j] = row[j] * factor
    return out


@inlined
def _spread(layer: Layer, lessons: Lessons, grid: Grid, bell: Bell, step: int, winner: int) -> None:
    """Work out how far each unit moves."""
    rate = lessons.rates[step]
    if winner < 0:
        bell_gains(grid, bell, 0.0, 0, 0.0, layer.gains)
    elif len(lessons.tables):
        table_gains(grid, lessons.tables[lessons.levels[step]], winner, rate, layer.gains, len(layer.gaps))
    else:
        bell_gains(grid, bell, lessons.sigmas[step], winner, rate, layer.gains)


@inlined
def _sweep(layer: Layer, row: NDArray, next_row: NDArray, plain: bool) -> float:
    """Move the units towards a row, and score the next one. Returns the best score."""
    tiles = layer.tiles
    best = splat_like(tiles, math.inf)
    for k in range(len(tiles)):
        tile, gains = tiles[k], load(layer.gains, k)
        moving = below(splat_like(tiles, 0), absolute(gains)) != 0
        if plain:
            scores = move_and_measure(tile, gains, row, next_row) if moving else measure_complete(tile, next_row)
        else:
            if moving:
                move(tile, gains, row)
            scores = measure(tile, next_row, layer.metric)
        store(layer.scores, k, scores)
        best = if_less(scores, best, scores, best)
    return least(best)


@inlined
def _nearest(layer: Layer, row: NDArray, best: float, draw: int) -> tuple[int, float]:
    """The float64 winner and its distance, given the scores and the best of them."""
    tiles = layer.tiles
    precision = np.finfo(tiles.dtype)
    error = tiles.dtype.type(2 * (len(row) + 4) * precision.eps)
    limit = best + (best * error + (error if layer.metric == COSINE else precision.tiny / precision.eps))
    n_close = winner = 0
    for k in range(len(tiles)):
        close = below(load(layer.scores, k), splat_like(tiles, limit))
        n_close += count_bits(close)
        winner += (k * tile_width(tiles) + lowest_bit(close)) * (close != 0)
    if n_close == 1 and limit < precision.max / 2:
        return winner, math.sqrt(best) if layer.metric == EUCLIDEAN else max(best, 0.0)
    return _settle(layer, row, limit if limit < precision.max / 2 else math.inf, draw)


@routine
def _settle(layer: Layer, row: NDArray, limit: float, draw: int) -> tuple[int, float]:
    for unit in range(len(layer.gaps)):
        layer.gaps[unit] = math.inf
        if not layer.scores[unit] > limit:
            layer.gaps[unit] = exact_distance(layer.tiles, unit, row, layer.metric, layer.prototype)
    winner = draw_least(layer.gaps, draw)
    return winner, layer.gaps[winner]


@routine
def _fill_gaps(layer: Layer, row: NDArray) -> None:
    """Turn the scores, which under a conscience are float64, into distances."""
    gaps, scores, extreme = layer.gaps, layer.scores, False
    for unit in range(len(gaps)):
        gaps[unit] = math.sqrt(scores[unit]) if layer.metric == EUCLIDEAN else scores[unit]
        extreme |= (scores[unit] < 1e-280) | (scores[unit] > 1e280)
    for unit in range(len(gaps) if extreme else 0):
        if not 1e-280 <= scores[unit] <= 1e280:
            gaps[unit] = exact_distance(layer.tiles, unit, row, layer.metric, layer.prototype)

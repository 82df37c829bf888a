"""Kohonen's learning vector quantization: pull prototypes of the row's class towards it, and push others away."""

import math
from typing import NamedTuple

from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, lean_kernel
from kohonet.kernels.distances import EUCLIDEAN, defect
from kohonet.kernels.tiles import is_complete, measure_all

LVQ1, OLVQ1, LVQ2, LVQ3, CLASS_MEANS = range(5)
RULES = {"lvq1": LVQ1, "olvq1": OLVQ1, "lvq2.1": LVQ2, "lvq3": LVQ3}


class Codebook(NamedTuple):
    tiles: NDArray
    owners: NDArray  # each unit's class
    own_rates: NDArray
    scores: NDArray  # room for the squared distances of one step


class Rule(NamedTuple):
    """CLASS_MEANS is online k-means within each class: OLVQ1 in which only the row's own class competes."""

    code: int
    smallest_ratio: float = 0.0  # of the two nearest squared distances, inside the window
    epsilon: float = 0.0


@lean_kernel
def take_steps(codebook: Codebook, rule: Rule, rows: NDArray, codes: NDArray, rates: NDArray) -> None:
    """Learn from each row in turn. Where units have rates of their own, a step's rate is their ceiling."""
    for step in range(len(rows)):
        row, code = rows[step], codes[step]
        if not is_complete(row) and defect(row):
            continue
        measure_all(codebook.tiles, row, EUCLIDEAN, codebook.scores)
        if rule.code in (LVQ2, LVQ3):
            _correct_two(codebook, rule, row, code, rates[step])
        else:
            _correct_winner(codebook, rule, row, code, rates[step])


@inlined
def _correct_winner(codebook: Codebook, rule: Rule, row: NDArray, code: int, rate: float) -> None:
    owners, scores = codebook.owners, codebook.scores
    winner, best = 0, math.inf
    for unit in range(len(owners)):
        if scores[unit] < best and (rule.code != CLASS_MEANS or owners[unit] == code):
            winner, best = unit, scores[unit]
    sign = 1.0 if owners[winner] == code else -1.0
    if rule.code != LVQ1:
        rate = min(rate, codebook.own_rates[winner])
        codebook.own_rates[winner] = min(rate / (1 + sign * rate), 1.0)
    _move(codebook.tiles, winner, row, sign * rate)


@inlined
def _correct_two(codebook: Codebook, rule: Rule, row: NDArray, code: int, rate: float) -> None:
    owners, scores = codebook.owners, codebook.scores
    first = second = 0
    best = second_best = math.inf
    for unit in range(len(owners)):  # a tie goes to the last unit, as in LVQ_PAK
        if scores[unit] <= best:
            first, best, second, second_best = unit, scores[unit], first, best
        elif scores[unit] <= second_best:
            second, second_best = unit, scores[unit]

    first_is_right, second_is_right = owners[first] == code, owners[second] == code
    if first_is_right != second_is_right and best > rule.smallest_ratio * second_best:
        _move(codebook.tiles, first, row, rate if first_is_right else -rate)
        _move(codebook.tiles, second, row, rate if second_is_right else -rate)
    elif first_is_right and second_is_right and rule.code == LVQ3:
        _move(codebook.tiles, first, row, rule.epsilon * rate)
        _move(codebook.tiles, second, row, rule.epsilon * rate)


@inlined
def _move(tiles: NDArray, unit: int, row: NDArray, gain: float) -> None:
    k, lane = divmod(unit, tiles.shape[2])
    for j in range(len(row)):
        if row[j] == row[j]:
            tiles[k, j, lane] += gain * (row[j] - tiles[k, j, lane])

"""The contest on plain distances, and the handicaps that a conscience lays on units that win too often."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import routine

NO_CONSCIENCE, SLEEP, POTENTIAL, FREQUENCY, BIAS, SCALED_BIAS = range(6)


class Record(NamedTuple):
    """What a conscience knows of the units."""

    rule: int
    pace: float  # the wins between two sleeps, or DeSieno's B
    wins: NDArray
    credit: NDArray  # minus the steps of sleep left, the potential, or the running share of plain wins


@routine
def draw_least(values: NDArray, draw: int) -> int:
    """The index of the least value. The random number at place `draw` chooses among equals."""
    lowest, equals = math.inf, 0
    for value in values:
        lowest = min(lowest, value)
    for value in values:
        equals += value == lowest
    skip = int(uniform(draw) * equals)
    for index in range(len(values)):
        if values[index] == lowest:
            if skip == 0:
                return index
            skip -= 1
    return 0


@routine
def uniform(place: int) -> float:
    """SplitMix64: its numbers are reached by place, so it does not matter where a stream of rows is cut."""
    bits = np.uint64(place) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@routine
def judge(record: Record, strength: float, depth: float, gaps: NDArray, draw: int, handicapped: NDArray) -> int:
    """The unit that wins at these distances, under a conscience of this strength. Updates the credits."""
    if record.rule == SLEEP:
        return _sleep(record, strength, depth, gaps, draw, handicapped)
    if record.rule == POTENTIAL:
        return _potential(record, strength, depth, gaps, draw, handicapped)
    if record.rule == FREQUENCY:
        return _frequency(record, strength, gaps, draw, handicapped)
    return _bias(record, strength, gaps, draw, handicapped)


@routine
def _nearest_with_credit(
    credit: NDArray, needed: float, depth: float, gaps: NDArray, draw: int, handicapped: NDArray
) -> int:
    """A unit without the credit that is needed counts as `depth` times as far away."""
    if depth == math.inf:  # somebody has to win, so those with the most credit always compete
        most = -math.inf
        for value in credit:
            most = max(most, value)
        needed = min(needed, most)
    for unit in range(len(gaps)):
        benched = math.inf if depth == math.inf else gaps[unit] * depth
        handicapped[unit] = gaps[unit] if credit[unit] >= needed else benched
    return draw_least(handicapped, draw)


@routine
def _sleep(record: Record, steps: float, depth: float, gaps: NDArray, draw: int, handicapped: NDArray) -> int:
    credit = record.credit
    winner = _nearest_with_credit(credit, -0.5, depth, gaps, draw, handicapped)
    for unit in range(len(credit)):
        credit[unit] = min(credit[unit] + 1, 0.0)
    if (record.wins[winner] + 1) % record.pace == 0:
        credit[winner] = -steps
    return winner


@routine
def _potential(record: Record, minimum: float, depth: float, gaps: NDArray, draw: int, handicapped: NDArray) -> int:
    credit = record.credit
    winner = _nearest_with_credit(credit, minimum, depth, gaps, draw, handicapped)
    spent, share = credit[winner] - minimum, 1 / len(credit)
    for unit in range(len(credit)):
        credit[unit] = min(credit[unit] + share, 1.0)
    credit[winner] = spent
    return winner


@routine
def _frequency(record: Record, power: float, gaps: NDArray, draw: int, handicapped: NDArray) -> int:
    whole = int(power)  # a whole power takes a few multiplications, far less than pow
    for unit in range(len(gaps)):
        count = 1.0 + record.wins[unit]
        handicapped[unit] = gaps[unit] * (count if power == 1 else count**whole if power == whole else count**power)
    return draw_least(handicapped, draw)


@routine
def _bias(record: Record, factor: float, gaps: NDArray, draw: int, handicapped: NDArray) -> int:
    shares, fair = record.credit, 1 / len(gaps)
    for unit in range(len(gaps)):
        shares[unit] -= record.pace * shares[unit]
    if record.rule == BIAS:
        shares[draw_least(gaps, draw)] += record.pace

    farthest = 1e-150 if record.rule == BIAS else 1e-300  # the unit of length, so that no square overflows
    for gap in gaps:
        farthest = max(farthest, gap)
    scale = 1 / farthest
    weight = factor * scale * scale if record.rule == BIAS else factor / fair
    for unit in range(len(gaps)):
        handicapped[unit] = (gaps[unit] * scale) ** 2 - weight * (fair - shares[unit])
    winner = draw_least(handicapped, draw)
    if record.rule == SCALED_BIAS:  # were only plain wins counted, one stray unit would take every row for good
        shares[winner] += record.pace
    return winner

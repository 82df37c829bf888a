"""The driver of the online step: it turns settings into arrays, and feeds the kernel short runs of steps."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kohonet.errors import ParameterError
from kohonet.kernels.conscience import Record
from kohonet.kernels.distances import INFINITE, METRICS
from kohonet.kernels.gains import Bell, Grid
from kohonet.kernels.online import Layer, Lessons, take_steps
from kohonet.kernels.tiles import pack, unpack
from kohonet.lattice import Lattice
from kohonet.neighborhoods import RADIUS_SLACK, Neighborhood, bubble, cut_gaussian, gaussian, neighborhood_weights
from kohonet.schedules import Constant, PerEpoch, Schedule, evaluate_schedule
from kohonet.training.conscience import Handicap
from kohonet.training.rows import Rows, read_only, refuse_infinite

WORK_PER_CALL = 5e8  # multiply-adds; Ctrl-C has to wait for a kernel call to end
NUMBERS_PER_CALL = 1 << 20  # in converted rows, or in neighbourhood tables
STEPS_PER_CALL = 1 << 14  # so that the arrays of rates and sigmas stay in cache
EXACT_TABLES = 20_000  # in longer runs, steps whose sigmas agree to 0.1% share a table
NEGLIGIBLE = {4: 1e-5, 8: 1e-13}  # by bytes per number: a unit whose Gaussian weight is smaller stays put


class Plan(NamedTuple):
    """The settings of the online step. With the default sigma, the winner takes all."""

    lattice: Lattice
    rate: Schedule
    sigma: Schedule = Constant(0)
    neighborhood: Neighborhood = bubble
    metric: str = "euclidean"
    handicap: Handicap = Handicap()
    usual_weight: float = 1.0  # of a row that counts as one step


@dataclass(frozen=True)
class Progress:
    """How far online training has come: all that it needs to go on, besides the prototypes."""

    step: int
    n_steps: int  # where schedules that have an end reach it
    seed: int
    wins: NDArray[np.int64]
    credit: NDArray[np.float64]
    head_start: int = 0  # steps by which a stream's default schedules are ahead, for prototypes that came trained

    @classmethod
    def begin(cls, plan: Plan, n_steps: int, seed: int) -> Progress:
        n_units = plan.lattice.n_units
        place = int(np.random.default_rng([seed, 4]).integers(1 << 62))
        return cls(0, n_steps, place, np.zeros(n_units, np.int64), np.full(n_units, plan.handicap.first_credit))

    def check(self, n_units: int) -> None:
        counters = self.step, self.n_steps - 1, self.seed, self.head_start
        if not all(isinstance(number, int) and 0 <= number < 1 << 62 for number in counters):
            raise ValueError("the count of online steps is out of range")
        if not np.shape(self.wins) == np.shape(self.credit) == (n_units,):
            raise ValueError("the record of online training does not match the units")


class Learner:
    """Takes online steps on its own copy of the prototypes, so that an error leaves the caller's as they were."""

    def __init__(self, prototypes: NDArray, plan: Plan, progress: Progress, dtype: DTypeLike = np.float64) -> None:
        self.plan, self.dtype = plan, np.dtype(dtype)
        self.bell = _bell(plan.neighborhood, self.dtype)
        self.grid, self.distinct_distances = _grid(plan.lattice, self.dtype, self.bell is None)
        self.go_to(prototypes, progress)

    def go_to(self, prototypes: NDArray, progress: Progress) -> None:
        self.origin, self.step = progress, progress.step
        self.layer = _layer(prototypes, METRICS[self.plan.metric], self.dtype)
        wins, credit = np.array(progress.wins, np.int64), np.array(progress.credit, np.float64)
        self.record = Record(self.plan.handicap.rule, self.plan.handicap.pace, wins, credit)

    @property
    def prototypes(self) -> NDArray[np.float64]:
        prototypes = unpack(self.layer.tiles, self.plan.lattice.n_units)
        if not np.isfinite(prototypes).all():
            raise ParameterError("The prototypes grew without bound. Lower learning_rate, or scale the rows down.")
        return prototypes

    @property
    def progress(self) -> Progress:
        return replace(self.origin, step=self.step, wins=self.record.wins.copy(), credit=self.record.credit.copy())

    def learn(
        self, rows: Rows, order: NDArray, weights: NDArray | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Take a step for each row number in `order`. Returns each step's winner and its distance before it moved."""
        winners, distances = np.empty(len(order), np.int32), np.empty(len(order))
        in_place = rows.dtype == self.dtype and rows.block_size == len(rows)
        size = self._steps_per_call(rows.shape[1], in_place)
        for start in range(0, len(order), size):
            here = slice(start, start + size)
            numbers = order[here].astype(np.intp, copy=False)
            if in_place:
                block, picks = rows.block(0, len(rows)), numbers
            else:
                block, picks = read_only(rows.take(numbers).astype(self.dtype, copy=False)), np.arange(len(numbers))
            lessons = self._lessons(
                block, picks, None if weights is None else weights[numbers] / self.plan.usual_weight
            )
            bell = self.bell or Bell(0.0, 0.0, 0.0)
            take_steps(self.layer, lessons, self.grid, bell, self.record, winners[here], distances[here])
            self.step += len(numbers)
            if winners[here].min() == INFINITE:
                number = numbers[winners[here].argmin()]
                refuse_infinite(rows.block(number, number + 1), number)
        return winners, distances

    def _steps_per_call(self, n_features: int, in_place: bool) -> int:
        work = len(self.layer.scores) * (n_features + 8) * (8 if self.record.rule else 1)
        numbers = max(1 if in_place else n_features, len(self.distinct_distances))
        return max(min(int(WORK_PER_CALL // work), NUMBERS_PER_CALL // numbers, STEPS_PER_CALL), 1)

    def _lessons(self, block: NDArray, picks: NDArray, weights: NDArray | None) -> Lessons:
        plan, n_steps = self.plan, self.origin.n_steps
        steps = np.arange(self.step, self.step + len(picks))
        rates = evaluate_schedule("learning_rate", plan.rate, steps, n_steps, rate=True)
        if weights is not None:
            rates = 1 - (1 - rates) ** weights  # as far as that many steps would go
        sigmas = evaluate_schedule("sigma", plan.sigma, steps, n_steps)
        strengths = depths = np.empty(0)
        if self.record.rule:
            strengths = evaluate_schedule("conscience", plan.handicap.strength, steps, n_steps)
            depths = plan.handicap.depth(steps, n_steps)
        seed = self.origin.seed + self.step
        return Lessons(block, picks, rates, sigmas, *self._tables(sigmas), strengths, depths, seed)

    def _tables(self, sigmas: NDArray) -> tuple[NDArray, NDArray]:
        """A table of weights for each distinct sigma, and each step's table."""
        if self.bell is not None:
            return np.empty((0, 0)), np.empty(0, np.intp)
        plan = self.plan
        if self.origin.n_steps > EXACT_TABLES and not isinstance(plan.sigma, Constant | PerEpoch):
            fraction, exponent = np.frexp(sigmas)
            sigmas = np.ldexp(np.round(fraction * 2048) / 2048, exponent)
        distinct, levels = np.unique(sigmas, return_inverse=True)
        tables = [neighborhood_weights(plan.neighborhood, self.distinct_distances, sigma) for sigma in distinct]
        return np.array(tables), levels


def _layer(prototypes: NDArray, metric: int, dtype: np.dtype) -> Layer:
    tiles = pack(prototypes, dtype)
    n_units, n_features = prototypes.shape
    scores, gains = (pack(np.zeros((len(tiles) * tiles.shape[2], 1)), dtype).ravel() for _ in range(2))
    gaps, handicapped = np.empty((2, n_units))
    return Layer(
        tiles, metric, scores, gains, gaps, handicapped, np.empty(n_features), np.empty((2, n_features), dtype)
    )


def _bell(neighborhood: Neighborhood, dtype: np.dtype) -> Bell | None:
    """The usual neighbourhoods need no tables, which matters when every step has a sigma of its own."""
    if neighborhood is gaussian:
        return Bell(0.5, math.sqrt(-2 * math.log(NEGLIGIBLE[dtype.itemsize])), 0.0)
    if neighborhood is bubble or neighborhood is cut_gaussian:
        return Bell(0.0 if neighborhood is bubble else 0.5, 1.0, RADIUS_SLACK)
    return None


@lru_cache(maxsize=4)
def _grid(lattice: Lattice, dtype: np.dtype, tabulated: bool) -> tuple[Grid, NDArray[np.float64]]:
    """The lattice as arrays and, for tables, its distinct distances."""
    offsets = lattice.offset_distances if tabulated else np.empty(0)
    distinct, rings = np.unique(offsets.ravel(), return_inverse=True)
    sides = lattice.grid_shape
    grid = Grid(
        cells=pack(lattice.cells, dtype),
        periods=np.where(lattice.periodic, sides, np.inf).astype(dtype),
        squared_spacing=np.square(lattice.grid_spacing).round(12).astype(dtype),
        rings=rings,
        strides=np.array([math.prod(sides[axis + 1 :]) for axis in range(lattice.ndim)]),
    )
    return grid, read_only(distinct)

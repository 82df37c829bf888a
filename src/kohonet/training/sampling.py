"""Which rows and units each batch epoch sees: few while the neighbourhood is wide, and all of them at the end.

A uniform sample would lose a small, distinct group. So before the neighbourhood narrows, a large pool of rows is held
against the map, and later samples favour the rows that it fits badly, with weights that undo the favour.
"""

import math
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import ParameterError
from kohonet.lattice import Lattice
from kohonet.training.sources import MemorySource, Source

ROWS_PER_UNIT = 24  # in a sample at sigma 0.5; a wider neighbourhood averages over more units, and needs fewer
FEWEST_ROWS = 500
POOL_ROWS = 40_000  # holds some 20 rows of a group of 0.05%
POOL_VALUES = 1 << 25
UNITS_PER_SIGMA = 2  # along each axis; units closer than that add nothing that smoothing would keep
SCOUTING_SIGMA = 2.0  # below about this width, a small group can draw a unit to itself
SCOUTS = 64  # units that the pool is held against


def draw_seed(random_state: Any) -> int:
    """One integer from which all of a fit's randomness follows. NumPy's global generator is never used."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(7))
    raise ParameterError(f"random_state must be None, an integer from 0, or a NumPy generator; got {random_state!r}.")


def draw_rows(
    source: Source, size: int, rng: np.random.Generator, favour: NDArray[np.float64] | None = None
) -> tuple[NDArray[np.intp], NDArray[np.float64] | None]:
    """Row numbers in rising order, and weights with which those rows stand for all of the source's.

    One row comes from each of `size` equal stretches, so rows sorted by class are drawn as fairly as shuffled ones.
    A row's chance is in proportion to its weight, times its `favour`.
    """
    if size >= len(source):
        return np.arange(len(source)), source.weights
    points = (np.arange(size) + rng.random(size)) / size
    chances = [each for each in (source.weights, favour) if each is not None]
    if not chances:
        return np.minimum(points * len(source), len(source) - 1).astype(np.intp), None
    cumulative = np.cumsum(math.prod(chances))
    numbers = np.searchsorted(cumulative, points * cumulative[-1])
    return numbers, None if favour is None else 1 / favour[numbers]


class Sampler:
    """Hands each epoch its rows and units. The draws follow from the seed, the epoch and the row numbers.

    `widths` are the epochs' sigmas on the Gaussian's scale. `memory` is what a checkpoint keeps: with it, a new
    sampler draws as the old one would have.
    """

    def __init__(self, source: Source, lattice: Lattice, widths: NDArray[np.float64], seed: int, memory: dict) -> None:
        self.source, self.lattice, self.widths, self.seed, self.memory = source, lattice, widths, seed, memory
        sides = np.array(lattice.shape)
        independent_units = np.maximum(sides / np.maximum(2 * widths[:, None], 1), 1).prod(axis=1)
        self.sizes = np.maximum(ROWS_PER_UNIT * independent_units, FEWEST_ROWS).astype(int)
        self.sizes[-1:] = len(source)
        self.sampled = 1.2 * self.sizes < len(source)
        self.favour: NDArray[np.float64] | None = None

    @cached_property
    def pool(self) -> Source:
        """The rows that samples come from. Getting them takes one pass over a source that is not in memory."""
        largest, affordable = self.sizes[self.sampled].max(), POOL_VALUES // self.source.shape[1]
        wanted = max(POOL_ROWS, min(len(self.source) // 50, 10 * POOL_ROWS), 3 * largest)
        size = max(min(wanted, affordable), largest)
        if isinstance(self.source, MemorySource) and size >= len(self.source):
            return self.source
        return self.source.subset(*draw_rows(self.source, size, np.random.default_rng([self.seed, 1])))

    def units_for(self, epoch: int) -> NDArray[np.intp] | None:
        """The units that compete in an epoch, or None for all."""
        step = self.widths[epoch] / UNITS_PER_SIGMA
        return self.lattice.thinned(step) if step > 1.1 and epoch < len(self.widths) - 1 else None

    def rows_for(self, epoch: int, prototypes: NDArray[np.float64], metric: str) -> Source:
        if not self.sampled[epoch:].any():
            self.favour = None  # a full epoch on a large map needs the memory
        if not self.sampled[epoch]:
            return self.source
        is_narrow = epoch > 0 and self.widths[epoch] <= max(SCOUTING_SIGMA, self.widths.min())
        if self.favour is None and is_narrow and 4 * self.sizes[epoch] < len(self.source):
            scouts = self.lattice.thinned((self.lattice.n_units / SCOUTS) ** (1 / self.lattice.ndim))
            self.favour = self._misfit(self.memory.setdefault("scouts", prototypes[scouts]), metric)
        rng = np.random.default_rng([self.seed, 2, epoch])
        return self.pool.subset(*draw_rows(self.pool, self.sizes[epoch], rng, self.favour))

    def _misfit(self, prototypes: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
        """Half of the draws are uniform, and half go by squared distance to the map."""
        distances = np.fmax(self.pool.nearest(prototypes, metric).distances[:, 0], 0)
        squares = (distances / (distances.max() or 1)) ** 2
        return 1 + squares / (np.average(squares, weights=self.pool.weights) or 1)

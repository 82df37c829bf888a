"""Which rows each batch epoch sees: few while the neighbourhood is wide, and all of them at the end.

A uniform sample would lose a small, distinct group. So before the neighbourhood narrows, a large pool of rows is held
against the map, and later samples favour the rows that it fits badly, with weights that undo the favour.
"""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import ParameterError
from kohonet.training.sources import MemorySource, Source

ROWS_PER_UNIT = 40  # in a sample for a narrow neighbourhood; a wide one averages over many units, and needs fewer
FEWEST_ROWS = 1000
POOL_ROWS = 100_000  # holds some 50 rows of a group of 0.05%
POOL_BYTES = 64 << 20
SCOUTING_SIGMA = 1.5  # below about this width, a small group can draw a unit to itself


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
    """Hands each epoch its rows. The draws follow from the seed, the epoch and the row numbers."""

    def __init__(
        self, source: Source, n_units: int, sigmas: NDArray[np.float64], seed: int, subsample: bool, memory: dict
    ) -> None:
        self.memory = memory  # what a checkpoint keeps: with it, a new sampler draws as the old one would have
        self.source, self.sigmas, self.seed = source, sigmas, seed
        sizes = np.maximum(ROWS_PER_UNIT * n_units / np.maximum(2 * sigmas, 1) ** 1.5, FEWEST_ROWS).astype(int)
        self.sampled = subsample & (2 * sizes < len(source)) & (np.arange(len(sigmas)) < len(sigmas) - 1)
        self.sizes = sizes
        self.favour: NDArray[np.float64] | None = None
        self._pool: Source | None = None

    @property
    def pool(self) -> Source:
        """The rows that samples come from, in memory. Getting them takes one pass over a source that is not."""
        if self._pool is None:
            affordable = POOL_BYTES // (8 * self.source.shape[1])
            size = max(min(max(POOL_ROWS, len(self.source) // 50), affordable), self.sizes[self.sampled].max())
            if isinstance(self.source, MemorySource) and size >= len(self.source):
                self._pool = self.source
            else:
                self._pool = self.source.subset(*draw_rows(self.source, size, np.random.default_rng([self.seed, 1])))
        return self._pool

    def rows_for(self, epoch: int, prototypes: NDArray[np.float64], metric: str) -> Source:
        if not self.sampled[epoch]:
            return self.source
        if self.favour is None and epoch > 0 and self.sigmas[epoch] <= max(SCOUTING_SIGMA, self.sigmas.min()):
            self.favour = self._misfit(self.memory.setdefault("scouted", prototypes), metric)
        rng = np.random.default_rng([self.seed, 2, epoch])
        return self.pool.subset(*draw_rows(self.pool, self.sizes[epoch], rng, self.favour))

    def _misfit(self, prototypes: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
        """Half of the draws are uniform, and half go by squared distance to the map."""
        distances = np.nan_to_num(self.pool.nearest(prototypes, metric).distances[:, 0])
        squares = (distances / (distances.max() or 1)) ** 2
        return 1 + squares / (np.average(squares, weights=self.pool.weights) or 1)

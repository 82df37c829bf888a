"""Rows whose winners and sums PyTorch computes, on a GPU."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kohonet.errors import ParameterError
from kohonet.foreign import in_memory, is_tensor
from kohonet.kernels.distances import METRICS
from kohonet.lattice import Lattice
from kohonet.neighborhoods import Neighborhood
from kohonet.training.rows import Rows, check_weights, refuse_infinite
from kohonet.training.search import Nearest, nearest, searchable_prototypes, sums_origin
from kohonet.training.smoothing import smooth
from kohonet.training.sources import Source, checksum_of
from kohonet.training.tensor_search import UNSETTLED, TensorCodebook, unit_rows
from kohonet.training.totals import Totals

BLOCK_VALUES = {"cuda": 1 << 24, "cpu": 1 << 19}  # in a block of rows, of which a pass makes a few float64 copies
WORKING_BYTES = 2 << 30  # what a search may need on a GPU besides the rows
RUN = 256  # rows that one thread of the device adds up


@contextmanager
def _naming_shortage() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        message = "The GPU is out of memory. Stop what else runs on it, train a smaller map, or use device 'cpu'."
        raise ParameterError(message) from error


class TensorSource(Source):
    """Rows that stay on a device if they fit, and go there a block at a time if not. Both give the same bits."""

    def __init__(self, X: Any, sample_weight: Any, n_jobs: int | None, first_row: int, device: str) -> None:
        self.device, self.n_jobs, self.first_row = device, n_jobs, first_row
        self._place = _place(device)
        self._data = X.detach() if _is_matrix(X) else Rows.of(X)
        self.shape = (self._data.shape[0], self._data.shape[1])
        self.weights = check_weights(sample_weight, len(self))
        self._block_size = max(BLOCK_VALUES[self._place.type] // self.shape[1], 1)

    @_naming_shortage()
    def totals(self, prototypes: NDArray[np.float64], metric: str) -> Totals:
        n_units, n_columns = prototypes.shape
        codebook, origin = TensorCodebook(prototypes, metric, self._place), sums_origin(prototypes, METRICS[metric])
        sums, gaps = torch.zeros((2, n_units, n_columns), dtype=torch.float64, device=self._place)
        counts = sums.new_zeros((n_units, 2))
        for here, rows, units in self._searched(codebook, prototypes, 1):
            units, order = units[:, 0].sort(stable=True)
            units, order = units[units >= 0], order[units >= 0]
            if not len(order):
                continue
            rows = rows[order]
            weights = (
                torch.ones_like(rows[:, :1]) if self.weights is None else self._put(self.weights[here])[order, None]
            )
            offsets = unit_rows(rows) if metric == "cosine" else rows - self._put(origin)
            lacking, runs = rows.isnan(), _runs(units, n_units)
            sums += _add_runs(offsets.masked_fill_(lacking, 0).mul_(weights), runs)
            counts += _add_runs(torch.hstack([weights, weights * codebook.distances(rows, units)[:, None]]), runs)
            if lacking.any():
                gaps += _add_runs(weights * lacking, runs)
        hits, distances = in_memory(counts).T
        return Totals(origin, in_memory(sums), hits, in_memory(gaps) if gaps.any() else None, distances.sum())

    @_naming_shortage()
    def nearest(self, prototypes: NDArray[np.float64], metric: str, distances: bool = True, k: int = 1) -> Nearest:
        prototypes = searchable_prototypes(prototypes, self.shape[1], k)
        codebook = TensorCodebook(prototypes, metric, self._place)
        found = Nearest(np.empty((len(self), k), np.int32), np.empty((len(self) if distances else 0, k)))
        for here, rows, units in self._searched(codebook, prototypes, k):
            found.units[here] = in_memory(units.int())
            for place, unit in enumerate(units.T if distances else ()):
                found.distances[here, place] = in_memory(codebook.distances(rows, unit).where(unit >= 0, math.nan))
        return found

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        data = self._data
        block = data.take(numbers) if isinstance(data, Rows) else in_memory(data[numbers])
        refuse_infinite(block, self.first_row + numbers)
        return block

    @_naming_shortage()
    def subset(self, numbers: NDArray[np.intp], weights: NDArray[np.float64] | None) -> Source:
        if self._resident is None or (rows := self._resident[numbers]).isinf().any():
            return super().subset(numbers, weights)  # by way of `take`, which names an infinite value's row
        return TensorSource(rows, weights, self.n_jobs, 0, self.device)

    def checksum(self) -> int:
        data = self._data
        blocks = data.blocks() if isinstance(data, Rows) else ((i, in_memory(self._block(i))) for i in self._starts())
        return checksum_of(blocks, self.first_row)

    @cached_property
    def _resident(self) -> Tensor | None:
        """All the rows on the device, or None if there is no room for them."""
        data = self._data
        if not isinstance(data, Rows) and data.device == self._place:
            return data
        if math.prod(self.shape) * data.dtype.itemsize > _room(self._place):
            return None
        dtype = torch.float32 if data.dtype.itemsize == 4 else torch.float64
        resident = torch.empty(self.shape, dtype=dtype, device=self._place)
        for start in self._starts():
            resident[start : start + self._block_size] = self._block(start)
        return resident

    def _starts(self) -> range:
        return range(0, len(self), self._block_size)

    def _block(self, start: int) -> Tensor:
        data, stop = self._data, start + self._block_size
        return self._put(data.block(start, stop)) if isinstance(data, Rows) else data[start:stop].to(self._place)

    def _put(self, array: NDArray) -> Tensor:
        return torch.tensor(array, device=self._place)

    def _searched(
        self, codebook: TensorCodebook, prototypes: NDArray[np.float64], k: int
    ) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Each block's place, its rows in float64, and their nearest units."""
        for start in self._starts():
            here = slice(start, start + self._block_size)
            rows = (self._block(start) if self._resident is None else self._resident[here]).double()
            units = codebook.nearest(rows, k)
            tied = torch.nonzero(units[:, 0] == UNSETTLED).ravel()
            if len(tied):  # the CPU's search decides these, so that ties fall the same way on every device
                block = in_memory(rows[tied])
                refuse_infinite(block, self.first_row + start + in_memory(tied))
                found = nearest(block, prototypes, k, metric=codebook.metric, distances=False, n_jobs=self.n_jobs)
                units[tied] = self._put(found.units).long()
            yield here, rows, units


@_naming_shortage()
def smooth_on(
    device: str, values: NDArray[np.float64], lattice: Lattice, neighborhood: Neighborhood, sigma: float
) -> NDArray[np.float64]:
    """`smooth`, with the work done on a device."""
    return in_memory(smooth(torch.tensor(values, device=_place(device)), lattice, neighborhood, sigma, torch))


def _place(device: str) -> torch.device:
    """The device as tensors report it: "cuda" gains its number."""
    return torch.empty(0, device=device.removeprefix("torch:")).device


def _room(place: torch.device) -> float:
    """Bytes that rows may take: half of what a search leaves free, counting what PyTorch keeps for reuse."""
    if place.type == "cpu":
        return math.inf
    kept = torch.cuda.memory_reserved(place) - torch.cuda.memory_allocated(place)
    return (torch.cuda.mem_get_info(place)[0] + kept - WORKING_BYTES) / 2


def _is_matrix(X: Any) -> bool:
    """Whether X is a tensor that can be used where it lies. `Rows` converts or refuses any other."""
    usable = is_tensor(X) and X.layout == torch.strided and X.dtype in (torch.float32, torch.float64)
    return usable and X.ndim == 2 and X.numel() > 0


def _runs(units: Tensor, n_units: int) -> tuple[Tensor, Tensor]:
    """Cut rows that are sorted by winner into short runs: the rows in each run, and the runs of each unit."""
    stretches = torch.arange(len(units), device=units.device) // RUN
    keys, lengths = torch.unique_consecutive(stretches * n_units + units, return_counts=True)
    return lengths, torch.bincount(keys % n_units, minlength=n_units)


def _add_runs(values: Tensor, runs: tuple[Tensor, Tensor]) -> Tensor:
    """Sums by unit, in a fixed order. On a GPU, `index_add_` would add in whatever order its threads arrive."""
    for lengths in runs:
        values = torch.segment_reduce(values, "sum", lengths=lengths, unsafe=True)
    return values

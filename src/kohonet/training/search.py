"""The winner search that every model calls. However it gets there, it finds what float64 brute force would."""

import math
import os
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_choice, check_count
from kohonet.errors import DataError, ParameterError
from kohonet.kernels import search as kernels
from kohonet.kernels.distances import CHEBYSHEV, COSINE, INFINITE, MANHATTAN, METRICS, compare_with_all
from kohonet.kernels.pruning import LEAF, Tree, Walk, find_homes, sort_rows
from kohonet.kernels.scoring import TILE, Rule, Scratch
from kohonet.kernels.vectors import LANES, SQUARE
from kohonet.training.codebook import build_tree, pack, typical_point
from kohonet.training.rows import Rows, read_only, refuse_infinite
from kohonet.training.threads import count_threads, run_parts
from kohonet.training.totals import Totals

FEW_ROWS = 8  # up to here, brute force is done before a codebook would be packed
WORK_PER_THREAD = 3e7  # multiply-adds that are worth a thread: about a third of a millisecond
WORK_TO_PRUNE = 2e8  # multiply-adds that are worth a tree
SUMS_BYTES = 64 << 20  # for all the threads' sums together
CORES = min(os.cpu_count() or 1, 64)  # the machine's, not the call's: how rows are split must not depend on n_jobs


class Nearest(NamedTuple):
    """Each row's nearest units, nearest first. A row with no values has unit -1 at distance NaN."""

    units: NDArray[np.int32]
    distances: NDArray[np.float64]


def nearest(
    X: Any,
    prototypes: NDArray,
    k: int = 1,
    *,
    metric: str = "euclidean",
    distances: bool = True,
    n_jobs: int | None = None,
    prune: bool | None = None,
) -> Nearest:
    """The k nearest prototypes of each row, and the distances to them unless `distances` is False.

    Gaps are skipped, and a tie goes to the lowest index. `prune` overrides the choice of whether to try pruning,
    which changes the time taken and never the answer.
    """
    return Search(Rows.of(X), prototypes, k, metric, n_jobs, prune).nearest(distances)


def winners(X: Any, prototypes: NDArray, *, metric: str = "euclidean", n_jobs: int | None = None) -> NDArray[np.int32]:
    """The nearest prototype of each row."""
    return nearest(X, prototypes, metric=metric, distances=False, n_jobs=n_jobs).units[:, 0]


class Search:
    """One pass of some rows over one codebook.

    `hints` may give a unit near each row's winner, such as the last epoch's. `first_row` is the number by which
    errors call the first of these rows.
    """

    def __init__(
        self,
        rows: Rows,
        prototypes: NDArray,
        k: int = 1,
        metric: str = "euclidean",
        n_jobs: int | None = None,
        prune: bool | None = None,
        hints: NDArray[np.int32] | None = None,
        first_row: int = 0,
    ) -> None:
        self.rows, self.hints, self.first_row = rows, hints, first_row
        self.prototypes = _check_prototypes(prototypes, rows.shape[1], k)
        self.metric = METRICS[check_choice("metric", metric, METRICS)]
        self.rule = {MANHATTAN: Rule.SUM, CHEBYSHEV: Rule.LARGEST}.get(self.metric, Rule.DOT)
        self.n_threads = count_threads(n_jobs)
        self.work = len(rows) * len(self.prototypes) * (rows.shape[1] + 4)
        self.prune = self._pruning_could_pay() if prune is None else prune
        self.units = np.empty((len(rows), k), np.int32)
        self.distances = np.empty((0, k))
        self.weights = np.empty(0)
        self.origin = np.empty(0)
        self.cancelled = np.zeros(1, np.bool_)

    def nearest(self, distances: bool = True) -> Nearest:
        few_rows = len(self.rows) <= FEW_ROWS and not self.prune
        if distances or few_rows:
            self.distances = np.empty(self.units.shape)
        if few_rows:
            block = self.rows.block(0, len(self.rows))
            compare_with_all(block, read_only(self.prototypes), self.metric, self.units, self.distances)
            self._refuse_infinite(block, 0)
        else:
            self._run()
        return Nearest(self.units, self.distances)

    def totals(self, weights: NDArray[np.float64] | None = None) -> Totals:
        """Sum the rows by winner. The winners are left in `units`."""
        self.origin = sums_origin(self.prototypes, self.metric)
        if weights is not None:
            self.weights = weights
        return reduce(add, self._run())

    def _pruning_could_pay(self) -> bool:
        n_units = len(self.prototypes)
        enough_rows = len(self.rows) >= max(2 * n_units, 16 * LANES)
        return n_units >= 8 * LEAF and enough_rows and self.work >= WORK_TO_PRUNE

    def _run(self) -> list[Any]:
        self.packed = pack(self.prototypes, self.metric, self.rows.dtype)
        prunable = self.rule == Rule.DOT and self.units.shape[1] <= LEAF and len(self.prototypes) > LEAF
        self.tree = build_tree(self.packed) if self.prune and prunable else None
        if self.work < 2 * WORK_PER_THREAD:
            return [self._search_part(range(len(self.rows)))]
        return run_parts(self._search_part, self._parts(), self.n_threads, cancel=lambda: self.cancelled.fill(True))

    def _parts(self) -> list[range]:
        # Spare parts even out the threads, but cost a set of sums each, and leave fewer similar rows to a block.
        n_parts = CORES * min(max(len(self.rows) // (CORES * 256 * len(self.prototypes)), 1), 2)
        n_parts = min(n_parts, int(self.work // WORK_PER_THREAD))
        if len(self.origin):
            n_parts = min(n_parts, max(SUMS_BYTES // self.prototypes.nbytes, 2))
        return _split(range(len(self.rows)), n_parts)

    def _search_part(self, part: range) -> Totals | None:
        n_units, n_columns = self.prototypes.shape
        n_sums = n_units if len(self.origin) else 0
        sums, counts, gaps = np.zeros((n_sums, n_columns)), np.zeros((n_sums, 2)), np.empty((0, n_columns))
        scratch = _scratch(n_units, n_columns, self.units.shape[1], self.rows.dtype)
        # Pruning reads a chunk's rows out of order, so a chunk should fit the cache, yet fill blocks with like rows.
        chunk_size = min(max((2 << 20) // self.rows.row_bytes, 256 * n_units), self.rows.block_size, 1 << 20)
        for chunk in _split(part, math.ceil(len(part) / chunk_size)):
            if self.cancelled[0]:
                break
            block, here = self.rows.block(chunk.start, chunk.stop), slice(chunk.start, chunk.stop)
            order, pruning = self._visiting_order(block, here, scratch)
            results = self.units[here], self.distances[here], read_only(self.weights[here]), self.origin, sums, counts
            rule = self.rule
            while len(order):
                if rule != Rule.DOT and len(gaps) < n_sums:
                    gaps = np.zeros_like(sums)
                output = kernels.Output(*results, gaps)
                set_aside = kernels.search(block, order, self.packed, rule, scratch, pruning, output, self.cancelled)
                order, rule, pruning = order[:set_aside], Rule.SQUARES, None
            self._refuse_infinite(block, chunk.start)
        if not n_sums:
            return None
        return Totals(self.origin, sums, counts[:, 0], gaps if gaps.any() else None, float(counts[:, 1].sum()))

    def _visiting_order(
        self, block: NDArray, here: slice, scratch: Scratch
    ) -> tuple[NDArray[np.int32], tuple[Tree, NDArray, Walk] | None]:
        """The order in which to take a chunk's rows, and what the kernel needs to prune for them."""
        tree = self.tree
        if tree is None:
            return np.arange(len(block), dtype=np.int32), None
        walk = Walk(_lanes(len(tree.axes) + TILE), _lanes(LEAF), np.full(len(tree.split_axes), -1))
        if self.hints is None:
            homes = np.empty(len(block), np.uint32)
            find_homes(block, self.packed, tree, scratch, walk, homes)
        else:
            homes = tree.positions.take(self.hints[here])
        order = np.empty(len(block), np.int32)
        sort_rows(homes, np.zeros(len(tree.units) + 1, np.uint32), order)
        return order, (tree, homes, walk)

    def _refuse_infinite(self, block: NDArray, start: int) -> None:
        if self.units[start : start + len(block)].min() == INFINITE and not self.cancelled[0]:
            refuse_infinite(block, self.first_row + start)


def sums_origin(prototypes: NDArray[np.float64], metric: int) -> NDArray[np.float64]:
    """The point around which rows are summed."""
    return np.zeros(prototypes.shape[1]) if metric == COSINE else typical_point(prototypes)


def _check_prototypes(prototypes: NDArray, n_columns: int, k: int) -> NDArray[np.float64]:
    prototypes = np.ascontiguousarray(prototypes, dtype=np.float64)
    if prototypes.ndim != 2 or prototypes.shape[1] != n_columns:
        raise DataError(f"The rows have {n_columns} columns, but the prototypes have shape {prototypes.shape}.")
    if check_count("k", k) > len(prototypes):
        raise ParameterError(f"Cannot find the {k} nearest of {len(prototypes)} units. Ask for fewer.")
    return prototypes


def _split(whole: range, n_parts: int) -> list[range]:
    size = math.ceil(len(whole) / n_parts)
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def _lanes(n: int) -> NDArray[np.float32]:
    """An empty array of shape (n, LANES) that starts on a cache line."""
    spare = np.empty((n + 1) * LANES, np.float32)
    start = -spare.__array_interface__["data"][0] % 64 // 4
    return spare[start : start + n * LANES].reshape(n, LANES)


def _scratch(n_units: int, n_columns: int, k: int, dtype: np.dtype) -> Scratch:
    return Scratch(
        members=np.empty(LANES, np.int64),
        factors=np.ones(LANES, dtype),
        block=_lanes(n_columns + SQUARE),
        candidates=np.empty(n_units + 1, np.int32),
        scores=_lanes(n_units + TILE),
        state=_lanes(5),
        units=np.empty((LANES, k), np.int32),
        distances=np.empty((LANES, k)),
    )

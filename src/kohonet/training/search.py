"""The winner search that every model calls. However it gets there, it finds what float64 brute force would."""

from functools import reduce
from itertools import accumulate, pairwise
from mmap import mmap
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_choice, check_count
from kohonet.errors import DataError, ParameterError
from kohonet.kernels import search as kernels
from kohonet.kernels.distances import CHEBYSHEV, COSINE, INFINITE, MANHATTAN, METRICS, compare_with_all
from kohonet.kernels.pruning import LEAF, Tree, find_homes, sort_rows
from kohonet.kernels.scoring import DOT, LARGEST, SQUARES, SUM, TILE, Scratch
from kohonet.kernels.vectors import LANES, STRIP_COLUMNS
from kohonet.training.codebook import build_tree, pack, typical_point
from kohonet.training.rows import Rows, read_only, refuse_infinite
from kohonet.training.threads import count_threads, run_parts
from kohonet.training.totals import Totals
from kohonet.training.workload import Workload

FEW_ROWS = 8  # up to here, brute force is done before a codebook would be packed
LARGE_BYTES = 8 << 20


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
        self.prototypes = searchable_prototypes(prototypes, rows.shape[1], k)
        self.metric = METRICS[check_choice("metric", metric, METRICS)]
        self.rule = {MANHATTAN: SUM, CHEBYSHEV: LARGEST}.get(self.metric, DOT)
        self.n_threads = count_threads(n_jobs)
        self.workload, self.prune = Workload(rows, len(self.prototypes), hints is not None), prune
        self.units = np.empty((len(rows), k), np.int32)
        self.distances = np.empty((0, k))
        self.weights = np.empty(0)
        self.origin = np.empty(0)
        self.cancelled = False

    def nearest(self, distances: bool = True) -> Nearest:
        few_rows = len(self.rows) <= FEW_ROWS and not self.prune
        if distances or few_rows:
            self.distances = np.empty(self.units.shape)
        if few_rows:
            block = self.rows.block(0, len(self.rows))
            compare_with_all(block, read_only(self.prototypes), self.metric, self.units, self.distances)
            self._refuse_infinite(range(len(block)))
        else:
            self._run()
        return Nearest(self.units, self.distances)

    def totals(self, weights: NDArray[np.float64] | None = None) -> Totals:
        """Sum the rows by winner. The winners are left in `units`."""
        self.origin = sums_origin(self.prototypes, self.metric)
        if weights is not None:
            self.weights = weights
        return reduce(add, self._run())

    def _run(self) -> list[Any]:
        self.packed = pack(self.prototypes, self.metric, self.rows.dtype)
        can_prune = self.rule == DOT and self.units.shape[1] <= LEAF < len(self.prototypes)
        should_prune = self.workload.pruning_could_pay if self.prune is None else self.prune
        self.tree = build_tree(self.packed) if can_prune and should_prune else None
        parts = self.workload.parts(with_sums=len(self.origin) > 0)
        results = run_parts(self._search_part, parts, self.n_threads, self._cancel)
        del self.packed, self.tree  # adding up a large map's sums needs their memory
        return results

    def _cancel(self) -> None:
        self.cancelled = True

    def _search_part(self, part: range) -> Totals | None:
        n_units, n_columns = self.prototypes.shape
        n_sums = n_units if len(self.origin) else 0
        sums, counts = np.zeros((n_sums, n_columns)), np.zeros((n_sums, 2))
        gaps = np.zeros((0 if self.rule == DOT else n_sums, n_columns))
        scratch = _scratch(n_units, n_columns, self.tree, self.units.shape[1])
        tree, call_size = self.tree, self.workload.rows_per_call
        on_trial = tree is not None and self.prune is None and self.workload.sorting_could_be_a_loss
        for chunk in self.workload.chunks(part, on_trial):
            rows, here = self.rows.locate(chunk.start, chunk.stop), slice(chunk.start, chunk.stop)
            order = np.arange(len(chunk), dtype=np.int32)
            pruning = tree and (tree, self._sort_by_home(rows, order, here, tree, scratch))
            weights = read_only(self.weights[here])
            output = kernels.Output(self.units[here], self.distances[here], weights, self.origin, sums, counts, gaps)
            gain = -len(chunk) * self.workload.sorting_per_row
            for start in range(0, len(order), call_size):
                if self.cancelled:
                    return None
                some = order[start : start + call_size]
                set_aside, saved = kernels.search(*rows, some, self.packed, self.rule, scratch, pruning, output)
                gain += saved
                if set_aside:
                    gaps = gaps if len(gaps) == n_sums else np.zeros_like(sums)
                    output = output._replace(gaps=gaps)
                    kernels.search(*rows, some[:set_aside], self.packed, SQUARES, scratch, None, output)
            tree = None if on_trial and gain < 0 else tree
            self._refuse_infinite(chunk)
        if not n_sums:
            return None
        return Totals(self.origin, sums, counts[:, 0], gaps if gaps.any() else None, counts[:, 1].sum())

    def _sort_by_home(
        self, rows: tuple[NDArray, NDArray], order: NDArray[np.int32], here: slice, tree: Tree, scratch: Scratch
    ) -> NDArray[np.uint32]:
        """Find each row a place in the tree near its winner, and sort `order` by those."""
        if self.hints is None:
            homes = np.empty(len(order), np.uint32)
            find_homes(*rows, order, self.packed, tree, scratch, homes)
        else:
            homes = tree.positions.take(self.hints[here], mode="clip")
        sort_rows(homes, np.zeros(len(tree.units) + 1, np.uint32), order)
        return homes

    def _refuse_infinite(self, chunk: range) -> None:
        units = self.units[chunk.start : chunk.stop, 0]
        if units[first := units.argmin()] == INFINITE:
            number = np.array([chunk[first]])
            refuse_infinite(self.rows.take(number), self.first_row + self.rows.origins(number))


def sums_origin(prototypes: NDArray[np.float64], metric: int) -> NDArray[np.float64]:
    """The point around which rows are summed."""
    return np.zeros(prototypes.shape[1]) if metric == COSINE else typical_point(prototypes)


def searchable_prototypes(prototypes: NDArray, n_columns: int, k: int) -> NDArray[np.float64]:
    prototypes = np.ascontiguousarray(prototypes, dtype=np.float64)
    if prototypes.ndim != 2 or prototypes.shape[1] != n_columns:
        raise DataError(f"The rows have {n_columns} columns, but the prototypes have shape {prototypes.shape}.")
    if check_count("k", k) > len(prototypes):
        raise ParameterError(f"Cannot find the {k} nearest of {len(prototypes)} units. Ask for fewer.")
    return prototypes


def _scratch(n_units: int, n_columns: int, tree: Tree | None, k: int) -> Scratch:
    sizes = n_columns + STRIP_COLUMNS, 0 if tree is None else len(tree.axes) + 1, n_units + TILE, 5
    n_bytes = (sum(sizes) + 1) * LANES * 4
    # Pruning uses few of a large map's slots, and fresh pages from the system cost no memory until they are used.
    spare = np.frombuffer(np.empty(n_bytes, np.uint8) if n_bytes < LARGE_BYTES else mmap(-1, n_bytes), np.float32)
    start = -spare.__array_interface__["data"][0] % 64 // 4  # on a cache line
    lanes = spare[start : start + sum(sizes) * LANES].reshape(-1, LANES)
    block, sketch, scores, state = (lanes[a:b] for a, b in pairwise(accumulate(sizes, initial=0)))
    members, numbers, starts = np.empty((3, LANES), np.int64)
    return Scratch(
        members=members,
        numbers=numbers,
        starts=starts,
        block=block,
        sketch=sketch,
        candidates=np.empty(n_units + LANES, np.int32),
        scores=scores,
        state=state,
        units=np.empty((LANES, k), np.int32),
        distances=np.empty((LANES, k)),
    )

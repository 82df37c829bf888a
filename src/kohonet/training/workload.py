"""What a search will cost, and how to divide it.

Costs are counted in multiply-adds and never timed, and the division ignores `n_jobs`. So one input always takes one
path, and its sums round alike.
"""

import math
import os

from kohonet.kernels.pruning import LEAF
from kohonet.kernels.search import UNIT_OVERHEAD
from kohonet.kernels.vectors import LANES
from kohonet.training.rows import Rows

WORK_PER_THREAD = 1e7  # about a tenth of a millisecond
WORK_TO_WAKE = 4e6  # what the caller gets done before another thread has started
WORK_PER_CALL = 2e9  # of a kernel, which cannot hear Ctrl-C
WORK_TO_PRUNE = 2e8  # is worth building a tree for
ROWS_PER_UNIT = 256  # with as many in a chunk, sorting fills each block with like rows
CHUNK_BYTES = 4 << 20
SUMS_BYTES = 64 << 20  # for all the threads' sums together
CORES = min(os.cpu_count() or 1, 64)


class Workload:
    def __init__(self, rows: Rows, n_units: int, has_hints: bool) -> None:
        self.rows, self.n_units = rows, n_units
        self.per_row = n_units * (rows.shape[1] + UNIT_OVERHEAD)
        self.sorting_per_row = 500 + (10 if has_hints else 30) * rows.shape[1]
        self.total = len(rows) * self.per_row
        self.rows_per_call = LANES * math.ceil(WORK_PER_CALL / self.per_row / LANES)

    @property
    def pruning_could_pay(self) -> bool:
        return (
            self.total >= WORK_TO_PRUNE
            and self.per_row > 2.5 * self.sorting_per_row
            and self.n_units >= 8 * LEAF
            and len(self.rows) >= 32 * LANES
        )

    @property
    def sorting_could_be_a_loss(self) -> bool:
        """Whether sorting the rows would be felt if nothing could then be pruned."""
        return self.per_row < 24 * self.sorting_per_row

    def parts(self, with_sums: bool) -> list[range]:
        """The rows that each task gets. The first is the caller's."""
        n_rows = len(self.rows)
        # Spare parts even out the threads, but cost a set of sums each, and leave fewer similar rows to a block.
        n_parts = CORES * (2 if n_rows >= 2 * CORES * ROWS_PER_UNIT * self.n_units else 1)
        n_parts = min(n_parts, int(self.total // WORK_PER_THREAD))
        if with_sums:
            n_parts = min(n_parts, max(SUMS_BYTES // (8 * self.n_units * self.rows.shape[1]), 2))
        if n_parts < 2:
            return [range(n_rows)]
        first, *others = _split(range(int(WORK_TO_WAKE / self.per_row), n_rows), n_parts)
        return [range(first.stop), *others]

    def chunks(self, part: range, with_trial: bool) -> list[range]:
        """The rows that are sorted together, few enough to stay in cache. A short trial shows whether sorting pays."""
        size = min(max(CHUNK_BYTES // self.rows.row_bytes, ROWS_PER_UNIT * self.n_units), self.rows.block_size, 1 << 20)
        trial = min(16 * self.n_units, len(part) // 4, size) if with_trial else 0
        rest = _split(part[trial:], math.ceil((len(part) - trial) / size))
        return [part[:trial], *rest] if trial else rest


def _split(whole: range, n_parts: int) -> list[range]:
    size = math.ceil(len(whole) / n_parts)
    return [whole[start : start + size] for start in range(0, len(whole), size)]
